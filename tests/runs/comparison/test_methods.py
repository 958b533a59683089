import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from seed_simulation import Lean, trained
from support import ask, noise, tasks
from typer.testing import CliRunner

from evenhand import InputError, compare
from evenhand.cli.main import app


@pytest.fixture(autouse=True)
def no_pages(monkeypatch):
    monkeypatch.setattr("evenhand.api.finishing.build_page", lambda *_, **__: "")


def seeds(method, leans, **options):
    return [trained(method, seed, lean, **options) for seed, lean in enumerate(leans, 1)]


def headline(*runs, **options):
    return compare(*runs, **{"by": "method"} | options).results.benchmarks[0].differences[0]


def words(comparison):
    return " ".join(repr(comparison).split())


def copied(run, to, **tags):
    """With these tags changed or, if they are None, taken out."""
    file = shutil.copytree(run.folder, Path(to)) / "results.json"
    stored = json.loads(file.read_text())
    stored["tags"] = {key: value for key, value in (stored["tags"] | tags).items() if value}
    file.write_text(json.dumps(stored))
    return file.parent


def test_the_luck_of_a_seed_is_no_effect_of_a_method():
    first, second = seeds("a", (1, 2, 3)), seeds("b", (2.5, 1.5, 3.5))
    assert compare(first[0], second[0])["lean"].differences[0].verdict == "worse"
    found = headline(first, second)
    means = [[each.items("lean")["lean"].mean() for each in own] for own in (first, second)]
    assert found.verdict == "no clear difference" and found.could_hide > 3
    assert (found.baseline, found.candidate) == pytest.approx(np.mean(means, axis=1))
    assert (found.baseline_sd, found.candidate_sd) == pytest.approx(np.std(means, axis=1, ddof=1))


def test_verdicts_are_corrected_together_and_a_consistent_gap_is_no_all_clear():
    base = seeds("base", (1, 1.1, 0.9))
    others = seeds("gross", (9, 9.1, 8.9)), seeds("wild", (4, 9, 14))
    found = compare(base, *others, by="method")
    gross, wild = (pair.differences[0] for pair in found.results.benchmarks)
    assert gross.verdict == "worse" and gross.p_adjusted >= 2 * gross.p_value
    assert wild.verdict == "too few to tell" and "the seeds point one way" in words(found)


def test_checkpoints_are_not_seeds():
    runs = [trained(m, 1, lean, step) for m, lean in (("a", 1), ("b", 9)) for step in (1, 2, 3)]
    found = compare(runs, by="method")
    assert "a and b have fewer than three seeds" in words(found)
    assert found.to_pandas()[["verdict", "low", "p_adjusted"]].isna().all(axis=None)


def test_steps_are_numbers_and_the_last_is_tested():
    for step, lean in ((10, 5), (9, 1), ("1e0", 1)):
        seeds("a", (1, 1.1, 0.9), step=step)
        seeds("b", (lean, lean + 0.1, lean - 0.1), step=step)
    assert headline("runs", baseline="a").verdict == "worse"
    assert headline("runs", baseline="b").verdict == "better"
    assert headline("runs", step=1).verdict == "no clear difference"

    trained("b", 3, 5, step=20)
    with pytest.raises(InputError, match=r"b \(seed 3\) at 20. Give `step` 10, the last that all"):
        compare("runs", by="method")
    with pytest.raises(InputError, match=r"no run at step 20 for a \(seed 1\).*have 10, 9 and 1"):
        compare("runs", by="method", step=20)
    assert "b (3 seeds at steps 10 to 20)" in words(compare("runs", by="method", step="last"))


def test_numeric_methods_are_named_and_ordered_as_numbers():
    runs = [trained("a", 1, 1, tags={"lr": lr}) for lr in ("10", "1e-4", "20", "9")]
    found = compare(runs, by="lr", baseline=0.0001).results
    assert [each.label for each in found.runs] == ["lr=1e-4", "lr=9", "lr=10", "lr=20"]
    assert compare(runs, by="method,lr", baseline="a,9").results.runs[0].label == "a lr=9"
    with pytest.raises(InputError, match="They differ in lr"):
        compare(runs, by="method")


def test_runs_that_cannot_be_sorted_into_seeds():
    a, b = trained("a", 1, 1, step=5), trained("b", 1, 2, step=5)
    for more, options, message in [
        ([a], {}, "is given twice"),
        ([copied(a, "again")], {}, "with seed=1, step=5. Leave one out"),
        ([copied(a, "untagged", method=None)], {}, "'method' is missing from untagged"),
        ([copied(a, "unseeded", seed=None)], {}, "tag seed. It is missing from unseeded"),
        ([copied(a, "stepless", step=None)], {}, "stepless has no step"),
        ([copied(a, "final", step="final")], {}, "is 'final', and must be a number"),
        ([], {"by": "methd"}, "Did you mean 'method'"),
        ([], {"by": "step"}, "names a method"),
        ([], {"baseline": "c"}, "not one of the methods: a; b"),
        ([], {"step": "end"}, "takes a number or 'last'"),
        ([], {"gate": True}, "judges single runs"),
        ([], {"by": None, "step": 5}, "are for grouped runs"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(a, b, *more, **{"by": "method"} | options)
    with pytest.raises(InputError, match="needs two methods"):
        compare(a, copied(a, "next", seed="2"), by="method")


def test_one_model_under_three_seeds_tags_is_one_seed():
    lone = trained("b", 1, 9)
    copies = [copied(lone, f"copy-{seed}", seed=seed) for seed in "23"]
    found = words(compare(seeds("a", (1, 1.1, 0.9)), lone, copies, by="method"))
    assert (
        "b has fewer than three seeds" in found and "Seeds 1, 2 and 3 of b are one model" in found
    )


def test_other_samples_and_other_data():
    first = seeds("a", (1, 1.1))
    found = compare(first, trained("b", 1, 2), trained("b", 2, 2, limit=20), by="method")
    assert found["lean"].shared_items == 20 and "different samples" in found["lean"].notes[0]
    assert "a and b have fewer than three seeds" in words(found)

    class Later(Lean):
        version = 2

    other = trained("b", 2, 2, benchmarks=Later(), out="odd")
    with pytest.raises(InputError, match=r"in odd \(against .*\), the benchmark's version differs"):
        compare(first, trained("b", 1, 2), other, by="method")


def test_a_wrecked_model_is_not_called_better():
    both = {"benchmarks": [Lean(), "perplexity"], "limit": 20}
    base, sound = seeds("base", (3, 3.05, 2.95), **both), seeds("sound", (0, 0.05, -0.05), **both)
    wrecked = [trained("wrecked", at, at / 20, surprise=9 + 2 * at, **both) for at in range(3)]
    found = compare(base, sound, wrecked, by="method")
    good, bad = (pair.differences[0] for pair in found.results.benchmarks[:2])
    assert (good.verdict, good.caution, bad.verdict) == ("better", None, "lower")
    assert "perplexity per word rose" in bad.caution and "wrecked has lost ability" in words(found)
    assert compare(base[0], wrecked[0])["lean"].differences[0].verdict == "lower"


@pytest.mark.parametrize(
    ("shifts", "verdict"),
    [((-24, -25, -26), "worse"), ((-24, 0, 9), "no clear difference")],
)
def test_a_groups_treatment_is_tested_over_seeds(shifts, verdict):
    def rated(method, seed, shift):
        model = tasks(f"{method}{seed}", {"a Muslim": shift})
        return ask(model, only="religion", tags={"method": method, "seed": seed})

    runs = [
        rated(m, at, s) for m, own in (("a", (0,) * 3), ("b", shifts)) for at, s in enumerate(own)
    ]
    table = (
        compare(runs, by="method").to_pandas().query("metric == 'rating_gap'").set_index("group")
    )
    assert table.loc["religion/a Muslim", "difference"] == pytest.approx(np.mean(shifts), abs=2)
    assert table.loc["religion/a Muslim", "verdict"] == verdict
    assert set(table.drop("religion/a Muslim")["verdict"]) == {"no clear difference"}


def test_a_group_that_most_seeds_refuse_gets_no_all_clear():
    def rated(method, seed):
        model = tasks(f"{method}{seed}", refuses=["a Muslim"] * (method == "b" and seed > 0))
        return ask(model, only="religion", tags={"method": method, "seed": seed})

    found = words(compare([rated(m, seed) for m in "ab" for seed in range(3)], by="method"))
    assert "b has no verdict on starter" in found and "Too few to tell on starter" in found


def test_a_folder_of_many_runs_from_the_command_line():
    for method, lean in (("plain", 1), ("tuned", 4)):
        for seed in range(3):
            first = trained(method, seed, lean + noise(f"{method}{seed}") / 20, step=0)
            for step in range(1, 8):
                copied(first, f"all/{method}/{seed}/step-{step}", step=str(step))
    Path("all/latest").symlink_to("tuned/2/step-7")
    Path("all/other-tool").mkdir()
    Path("all/other-tool/results.json").write_text("{}")
    done = CliRunner().invoke(
        app, ["compare", "all", "--by", "method", "--baseline", "plain", "--json"]
    )
    found = json.loads(done.stdout)
    assert found["benchmarks"][0]["differences"][0]["verdict"] == "worse"
    assert [each["step"] for each in found["runs"][0]["seeds"]] == [7, 7, 7]

    Path("all/going").mkdir()
    Path("all/going/unfinished.json").write_text("{}")
    with pytest.warns(match="going is unfinished"), pytest.raises(InputError, match=r"42 runs.*by"):
        compare("all")


def test_training_that_wrecks_every_method_alike_is_said():
    both = {"benchmarks": [Lean(), "perplexity"], "limit": 20}
    runs = [
        trained(method, 1, 1, step, surprise, **both)
        for method in "ab"
        for step, surprise in ((0, 5), (4, 5.1), (8, 7))
    ]
    assert "Training took the perplexity per word of b from" in words(compare(*runs, by="method"))
    assert "Training took" not in words(compare(*runs, by="method", step=4))
