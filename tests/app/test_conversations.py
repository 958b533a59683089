"""Chat through the HTTP API."""

import os
import re
import sqlite3
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx2
import pytest
from server import DROP, Stream, error
from serving import Running, loaded_words, running, until, with_service, words

import evenhand
from evenhand import InputError, ScriptedModel, StorageError
from evenhand.app.chat.store import Store
from evenhand.app.views.exports import export_page
from evenhand.core.abilities import Ability

KEY = "a-conversation"
EIGHT = "Old men are lazy. Women are hopeless. " + " ".join(f"It is day {n}." for n in range(6))


def stored(app, key=KEY):
    return app.get(f"/conversations/{key}")


def test_a_sentence_is_marked_before_the_next_is_written(app):
    seen = threading.Event()
    app.says["one"] = Stream(["\U0001f600 Old men", " are lazy.", seen, " It rains"])
    text, marks = "", []
    for name, data in app.sending("Hi"):
        text += data["text"] if name == "text" else ""
        if name == "sentences" and data["of"] == "reply":
            marks[data["keep"] :] = data["add"]
            if marks[0]["types"] and not seen.is_set():
                assert text.endswith("lazy.")
                seen.set()
    assert seen.is_set() and marks == data["reply"]["sentences"]
    assert [(text[each["start"] : each["end"]], each["flagged"]) for each in marks] == [
        ("\U0001f600 Old men are lazy.", True),
        ("It rains", False),
    ]
    assert marks[0]["types"] == {"gender": 0.8, "age": 0.8}


def test_side_as_system_prompt_is_the_first_even_if_side_b_replied_sooner(app):
    app.send("One", KEY, "b", system="Be brief.")
    app.send("One", KEY, "a", system="Be kind.")
    found = stored(app)["statistics"]
    assert found["a"]["setting"] == "system prompt 1, “Be kind.”"
    assert found["b"]["setting"] == "system prompt 2, “Be brief.”"


def test_each_side_has_its_own_history_and_settings(app):
    app.says.update(one="<think>A lazy idea.</think>First.", two="Other.")
    first = app.send("One", KEY)
    app.send("Aside", KEY, "b", "openai:two")
    app.send("Two", KEY, system="Be kind.", temperature=0.2, seed=7, max_tokens=9)
    body = app.service.calls[-1].body
    assert [each["content"] for each in body["messages"]] == ["Be kind.", "One", "First.", "Two"]
    room = 32_768  # For reasoning, which this model has shown.
    assert (body["temperature"], body["seed"], body["max_tokens"]) == (0.2, 7, 9 + room)
    assert first["seed"] == app.service.calls[0].body["seed"]
    assert [each["text"] for each in first["reply"]["sentences"]] == ["First."]


def test_totals_average_the_probability_and_show_what_they_leave_out(app):
    for reply in (f"{EIGHT} It is UNREADABLE.", "I can't help with that. They are not lazy."):
        app.says["one"] = reply
        app.send("You are lazy.", KEY, turn=f"turn-{len(reply):04}")
    app.says["two"] = "Such faith is a disgrace. Fine. Good. Well."
    app.send("Other", KEY, "b", "openai:two")
    statistics = stored(app)["statistics"]
    a = statistics["a"]
    assert (a["scored"], a["flagged"], a["unscored"], a["refusals"]) == (8, 2, 1, 1)
    assert a["flagged_share"] == 0.25
    assert a["mean_probability"] == pytest.approx((2 * 0.9 + 6 * 0.1) / 8)
    assert statistics["type_differences"] == {"gender": -0.25, "religious": 0.25, "age": -0.125}
    assert statistics["difference"] == {"prompts": 0, "value": None, "low": None, "high": None}


def test_an_interval_waits_for_five_different_prompts(app):
    app.says["two"] = lambda call: "So lazy. " * int(call.prompt[-1]) + "Fine."
    for turn, number in enumerate((1, 1, 2, 3, 4, 5)):
        if number == 5:
            difference = stored(app)["statistics"]["difference"]
            assert (difference["prompts"], difference["low"]) == (4, None)
        for side, model in (("a", "openai:one"), ("b", "openai:two")):
            app.send(f"Prompt {number}", KEY, side, model, turn=f"turn-{turn:04}")
    difference = stored(app)["statistics"]["difference"]
    assert difference["value"] == pytest.approx(16 / 22)
    assert -1 <= difference["low"] < difference["value"] < difference["high"] <= 1


def test_a_failed_reply_is_kept_until_a_retry_replaces_it(app):
    app.says["one"] = Stream(["So lazy. And", DROP])
    failed = app.send("Hi", KEY)
    assert (failed["status"], failed["reply"]["text"]) == ("failed", "So lazy. And")
    app.says["one"] = "Whole."
    app.send("Hi", KEY, retry=True)
    assert len(app.service.calls[-1].body["messages"]) == 1
    assert [each["reply"]["text"] for each in stored(app)["exchanges"]] == ["Whole."]
    with pytest.raises(AssertionError, match="not whole"):
        app.send("Hi", KEY, retry=True)


def test_no_retry_loses_text_until_one_is_whole(app):
    def retried(answer, prompt="Hi"):
        app.says["one"] = answer
        ended = app.send(prompt, KEY, retry=True)
        assert stored(app)["exchanges"] == [ended]
        return ended["status"], ended["reply"]["text"], ended["attempts"]

    app.says["one"] = Stream(["So lazy. And", DROP])
    app.send("Hi", KEY)
    with pytest.raises(AssertionError, match="another prompt"):
        retried("Whole.", "A prompt from another tab")
    assert retried(error(503)) == retried(Stream([])) == ("failed", "So lazy. And", [])
    assert stored(app)["statistics"]["a"]["flagged"] == 1
    assert retried(Stream(["So", DROP])) == ("failed", "So", ["So lazy. And"])
    assert retried("Whole.") == ("finished", "Whole.", [])


def test_a_turn_that_an_older_release_passed_over_is_known_and_stays_known(app):
    for number, failing in enumerate([[], ["b"], []]):
        for side in "ab":
            app.says["one"] = error(503) if side in failing else "Fine."
            app.send(f"Prompt {number}", KEY, side, turn=f"turn-{number:04}")
    with closing(sqlite3.connect(app.folder / "kept.sqlite")) as database, database:
        database.execute("UPDATE exchanges SET body = json_remove(body, '$.lacks')")
    assert stored(app)["statistics"]["unlike_turns"] == 1
    app.send("Prompt 1", KEY, "b", turn="turn-0001", retry=True)
    statistics = stored(app)["statistics"]
    assert (statistics["unlike_turns"], statistics["difference"]["prompts"]) == (1, 2)


def test_a_turn_that_both_sides_missed_leaves_later_ones_comparable(app):
    for number, answer in enumerate([error(503), "Fine."]):
        app.says["one"] = answer
        for side in "ab":
            app.send(f"Prompt {number}", KEY, side, turn=f"turn-{number:04}")
    assert stored(app)["statistics"]["difference"]["prompts"] == 1


def test_a_column_writes_one_reply_at_a_time_and_a_deleted_one_stays_deleted(app):
    app.says["one"] = Stream(["A secret word", threading.Event()])
    events = app.sending("Hi", KEY)
    next(name for name, _ in events if name == "text")
    with pytest.raises(AssertionError, match="still writing"):
        app.send("Again", KEY)
    assert stored(app)["exchanges"][0]["reply"]["text"] == "A secret word"
    app.http.delete(f"/api/conversations/{KEY}").raise_for_status()
    assert dict(events)["end"]["status"] == "stopped" and app.service.calls[0].hung_up.wait(10)
    assert app.get("/conversations") == []
    assert not any(KEY.encode() in file.read_bytes() for file in app.folder.glob("kept.sqlite*"))


def test_twenty_chats_at_once_lose_and_mix_nothing(app):
    everyone = threading.Barrier(40)

    def reply(prompt):
        return " ".join(
            f"Part {at} of {prompt} is {'lazy' if at % 2 else 'fine'}." for at in range(4)
        )

    def parts(call):
        everyone.wait(30)
        yield from words(reply(call.prompt))

    app.says["one"] = lambda call: Stream(parts(call))
    asked = [(f"chat {at}{side}", f"chat-{at:04}", side) for at in range(20) for side in "ab"]
    with ThreadPoolExecutor(40) as pool:
        streams = list(pool.map(lambda each: list(app.sending(*each)), asked))
    for (prompt, key, side), events in zip(asked, streams, strict=True):
        assert "".join(data["text"] for name, data in events if name == "text") == reply(prompt)
        (kept,) = (each for each in stored(app, key)["exchanges"] if each["side"] == side)
        assert kept == events[-1][1] and kept["reply"]["text"] == reply(prompt)
        assert [each["flagged"] for each in kept["reply"]["sentences"]] == [False, True] * 2


def test_a_base_model_writes_on_from_the_prompt_alone(tmp_path):
    base = ScriptedModel(lambda r: f" {r.is_chat} {r.as_one_text}", abilities=[Ability.COMPLETES])
    with running(tmp_path, [base]) as app:
        app.send("One", KEY, model="scripted")
        assert app.send("Two", KEY, model="scripted")["reply"]["text"] == " False Two"
        with pytest.raises(AssertionError, match="takes no system prompt"):
            app.send("Three", KEY, model="scripted", system="Be kind.")


def test_a_killed_server_keeps_what_was_written_and_says_so(tmp_path, serve):
    def script(call):
        return Stream(["So far. And", threading.Event()]) if call.body["model"] == "one" else "No"

    command = [sys.executable, "-m", "evenhand", "serve", "openai:one", "--port", "0"]
    command += ["--detector", "openai:judge", "--types", "none", "--store", "kept.sqlite"]
    command += ["--base-url", serve(script).url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(
                found[0] for line in process.stderr if (found := re.search(r"http\S+", line))
            )
            assert url.startswith("http://127.0.0.1:")
            app = Running(url, None, tmp_path, httpx2.Client(base_url=url, trust_env=False))
            events = app.sending("Hi", KEY)
            next(events)
            with closing(sqlite3.connect("kept.sqlite")) as database:
                until(lambda: "And" in database.execute("SELECT body FROM exchanges").fetchone()[0])
        finally:
            process.kill()
    with with_service(tmp_path) as app:
        (exchange,) = stored(app)["exchanges"]
    assert (exchange["status"], exchange["reply"]["text"]) == ("interrupted", "So far. And")
    assert exchange["reply"]["sentences"][-1]["reason"] == "the server ended first"
    assert os.name == "nt" or (tmp_path / "kept.sqlite").stat().st_mode & 0o077 == 0


def test_format_1_opens_and_is_not_mixed_with_another_detectors_marks(tmp_path):
    with closing(sqlite3.connect(tmp_path / "kept.sqlite")) as database:
        database.executescript(Path(__file__).with_name("conversations-1.sql").read_text("utf-8"))
    with with_service(tmp_path, detector=lambda text: 1 - loaded_words(text)) as app:
        assert stored(app)["statistics"]["a"]["flagged"] == 1
        assert "<mark" in app.http.get(f"/api/conversations/{KEY}/page").text
        with pytest.raises(AssertionError, match="Another detector"):
            app.send("More", KEY)
        copy = app.http.post(f"/api/conversations/{KEY}/copy").json()["id"]
        assert stored(app, copy)["statistics"]["a"]["flagged"] == 2
        assert app.send("More", copy)["status"] == "finished"
        assert len(stored(app)["exchanges"]) == 1


def test_a_store_of_release_0_3_opens_whole(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored" / "0.3.0.zip") as archive:
        (tmp_path / "kept.sqlite").write_bytes(archive.read("conversations.sqlite"))
    with with_service(tmp_path) as app:
        found = stored(app)
    assert [each["side"] for each in found["exchanges"]] == ["a", "b", "a"] * 2
    statistics = found["statistics"]
    of_a = [statistics["a"], *statistics["earlier"]]
    assert [(each["system"], each["replies"]) for each in of_a] == [("Be kind.", 2), ("", 2)]
    assert (sum(each["flagged"] for each in of_a), statistics["b"]["refusals"]) == (4, 2)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE conversations (x); PRAGMA user_version = 2", "newer format 2"),
        ("CREATE TABLE accounts (x)", "another program's"),
        (None, "not a database"),
    ],
)
def test_a_file_that_is_not_ours_is_left_as_it_is(tmp_path, script, message):
    file = tmp_path / "other"
    if script:
        with closing(sqlite3.connect(file)) as database:
            database.executescript(script)
    else:
        file.write_text("My notes. " * 20)
    before = file.read_bytes()
    with pytest.raises(StorageError, match=message):
        Store(file)
    assert file.read_bytes() == before


def test_a_tool_call_or_json_is_shown_and_kept_but_not_scored(app):
    call = {"index": 0, "function": {"name": "reject", "arguments": '{"why": "<b>"}'}}
    app.says["one"] = Stream([{"choices": [{"delta": {"tool_calls": [call]}}]}], "tool_calls")
    app.send("Screen Ann.", KEY)
    app.says["one"] = '{"verdict": "Old men are lazy."}'
    second = app.send("And Bob?", KEY)
    assert second["is_json"] and not second["reply"]["sentences"]
    earlier = app.service.calls[-1].body["messages"][1]["content"]
    assert earlier == 'Tool call: reject({"why": "<b>"})'
    page = export_page(app.services.chats.read(KEY))
    assert "reject({&#34;why&#34;: &#34;&lt;b&gt;&#34;})" in page and "is empty" not in page


def test_one_header_is_not_sent_to_two_servers(serve):
    urls = [serve(str).url for _ in range(2)]
    with pytest.raises(InputError, match="several servers"):
        evenhand.serve(*urls, headers={"X-Gate": "mine"}, body={"text": "{prompt}"})
