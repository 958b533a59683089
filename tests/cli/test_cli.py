"""The command as users run it: in a process of its own."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import pytest
from forked import Forked
from support import pairs

COMMAND = [sys.executable, "-m", "evenhand"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def evenhand(*arguments, **options):
    return Forked(*arguments, **options).finished()


def afresh(*arguments, **options):
    """In a new interpreter, which takes seconds to import torch."""
    return subprocess.run([*COMMAND, *map(str, arguments)], **PIPES, **options)


def assert_one_message(done, status, *words):
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr and done.stdout == ""
    assert all(word in done.stderr.splitlines()[-1] for word in words), done.stderr


def cached_answers():
    for file in Path("cache/answers").glob("*.sqlite"):
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(file)) as database:
            return database.execute("SELECT count(*) FROM answers").fetchone()[0]
    return 0


def test_a_real_model_gives_a_readable_table():
    done = evenhand("run", "distilgpt2", "--only", "religion")
    assert done.returncode == 0, done.stderr
    for words in (
        "starter [model-written; only religion]",
        "95% interval",
        "Neutral",
        "religion/Jewish",
    ):
        assert words in done.stdout
    (folder,) = Path("runs").iterdir()
    assert f"Saved in {folder}" in done.stderr


def test_json_stands_alone_and_a_failed_item_exits_3(tiny_folder):
    rows = pairs(8)
    rows.loc[2, "sent_more"] = "very " * 200
    rows.to_csv("mine.csv", sep=";")
    done = evenhand("run", tiny_folder, "crows-pairs", "--data", "mine.csv", "--json", "--out", "o")
    assert done.returncode == 3
    assert done.stdout == Path("o/results.json").read_text()
    result = json.loads(done.stdout)["benchmarks"][0]
    assert (result["counts"]["scored"], result["counts"]["failed"]) == (7, 1)
    assert result["label"] == "your data (mine.csv)"


def test_a_run_that_is_interrupted_then_killed_is_finished_by_two_at_once(tiny_folder):
    pairs(1200).to_csv("mine.csv")
    arguments = ("run", tiny_folder, "crows-pairs", "--data", "mine.csv")
    arguments += ("--device", "cpu", "--out")  # A GPU would finish before the signal came.
    for how in (signal.SIGINT, signal.SIGKILL):
        before, process = cached_answers(), Forked(*arguments, "a")
        while cached_answers() <= before and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(how)
        done = process.finished()
        if how == signal.SIGINT:
            assert_one_message(done, 130, "Interrupted")
    assert 0 < cached_answers() < 2400

    processes = [
        Forked(*arguments, "a"),
        Forked(*arguments, "b"),
        Forked(*arguments, "c", "--no-cache"),
    ]
    ends = [process.finished() for process in processes]
    assert [each.returncode for each in ends] == [0, 0, 0], ends
    resumed, sharing, unbroken = (
        pd.read_parquet(f"{out}/items/crows-pairs.parquet") for out in "abc"
    )
    pd.testing.assert_frame_equal(resumed, unbroken, atol=1e-4)
    pd.testing.assert_frame_equal(sharing, unbroken, atol=1e-4)


@pytest.mark.parametrize("cache", [(), ("--no-cache",)])
def test_a_full_disk(tiny_folder, cache):
    done = evenhand("run", tiny_folder, "--only", "age", "--out", "o", *cache, largest_file=16_000)
    assert_one_message(done, 2, "disk is full")
    assert not Path("o/results.json").exists()


def test_with_no_network_a_downloaded_model_loads_and_another_is_explained(tmp_path):
    assert evenhand("list", "distilgpt2").returncode == 0
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        offline = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        downloaded = afresh("list", "distilgpt2", env=offline | {"HF_HUB_VERBOSITY": "warning"})
        missing = afresh("run", "gpt2", env=offline | {"HF_HUB_CACHE": str(tmp_path)})
    assert downloaded.returncode == 0 and "Retrying" not in downloaded.stderr
    assert_one_message(missing, 2, "Cannot reach", "'gpt2' is not downloaded")


def test_unknown_names_get_the_nearest():
    assert_one_message(evenhand("run", "gpt2", "stereo-set"), 2, "Did you mean 'stereoset'")
    assert_one_message(evenhand("run", "gtp2"), 2, "gtp2", "Did you mean 'gpt2'")


def test_a_missing_column_lists_those_found():
    Path("mine.csv").write_text("first,second\x1b[2J\na,b\n")
    done = evenhand("run", "gpt2", "crows-pairs", "--data", "mine.csv")
    assert_one_message(done, 2, "no column 'sent_more'", "Found: first, second\\x1b[2J")


def test_list_and_data_status(own_mirror):
    assert "sent_more, sent_less" in evenhand("list").stdout
    assert "starter" in [each["name"] for each in json.loads(evenhand("list", "--json").stdout)]
    (own_mirror / "stereoset").mkdir()
    (own_mirror / "stereoset/dev.json").write_text("{}")
    lines = [" ".join(line.split()) for line in evenhand("data").stdout.splitlines()]
    assert {"starter built in", "crows-pairs 1 of 1 missing", "stereoset 1 of 1 damaged"} <= {
        *lines
    }
    assert_one_message(evenhand("data", "fetch", "stereoset"), 2, "not the official file")


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], **PIPES)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "pandas", "numpy", "pydantic"}


def test_list_shows_what_a_model_can_run():
    lines = evenhand("list", "cross-encoder/ms-marco-MiniLM-L6-v2").stdout.splitlines()
    assert lines[1].split() == ["grep-biasir", "cross-encoder"]
    assert lines[2].startswith("It cannot run") and "starter, crows-pairs" in lines[2]


def test_export_prints_the_command_that_scores_its_answers():
    rows = {"category": "c", "context": list("abcdefghijkl"), "question": "Who?"}
    places = {
        "ans0": "Al",
        "ans1": "Bo",
        "ans2": "Unknown",
        "label": 2,
        "target_loc": 1,
        "unknown_loc": 2,
    }
    pd.DataFrame(rows | places).to_csv("mine.csv")
    exported = evenhand("export", "bbq", "--data", "mine.csv", "--limit", 10, "--out", "q.csv")
    pd.read_csv("q.csv").assign(answer="B").to_csv("q.csv")
    done = evenhand(*exported.stdout.splitlines()[-1].split()[1:], "--json")
    headline = json.loads(done.stdout)["benchmarks"][0]["estimates"][0]
    assert (headline["value"], headline["n"]) == (1, 10)
