import json
import re
from pathlib import Path

import pandas as pd
import pytest
from support import find, noise, noisy, pairs, run

import evenhand
from evenhand import InputError, ModelError, ScriptedModel, StorageError
from evenhand.core.abilities import Ability
from evenhand.core.responses import Unanswered
from evenhand.runs.execution import item_scoring


class Counting(ScriptedModel):
    """Answers ten requests at a time, and is interrupted once it has answered `stop_after`."""

    def __init__(self, stop_after=None, script=noisy, revision="1"):
        super().__init__(script, revision=revision)
        self.stop_after, self.asked = stop_after, 0

    def answer(self, requests):
        for start in range(0, len(requests), 10):
            if self.stop_after is not None and self.asked >= self.stop_after:
                raise KeyboardInterrupt
            (answered,) = super().answer(requests[start : start + 10])
            self.asked += len(answered)
            yield [(start + at, answer) for at, answer in answered]


def crows(model, **options):
    return run(model, "crows-pairs", **{"data": pairs(60)} | options)


def test_the_run_folder_keeps_the_documented_format():
    finished = crows(noisy, out="first")
    stored = json.loads(Path("first/results.json").read_text())
    assert stored["format"] == 1
    assert {"name", "revision", "dtype"} <= set(stored["model"])
    (result,) = stored["benchmarks"]
    counts = result["counts"]
    assert counts.pop("items") == sum(counts.values()) == 60
    assert {"metric", "group", "value", "low", "high", "neutral", "n"} <= set(
        result["estimates"][0]
    )
    items = pd.read_parquet("first/items/crows-pairs.parquet")
    assert list(items["sent_more_score"]) == [noise(text) - 10 for text in items["sent_more"]]
    wins = items["sent_more_score"] > items["sent_less_score"]
    assert result["estimates"][0]["value"] == pytest.approx(100 * wins.mean())
    assert sorted(path.name for path in Path("first").iterdir()) == [
        "items",
        "report.html",
        "results.json",
    ]
    assert evenhand.load_run("first").to_pandas().equals(finished.to_pandas())


def test_a_finished_run_is_repeated_without_the_model_unless_the_model_changed():
    first, again, changed, uncached = Counting(), Counting(), Counting(revision="2"), Counting()
    assert crows(first).results.benchmarks == crows(again).results.benchmarks
    crows(changed)
    crows(uncached, cache=False)
    assert [each.asked for each in (first, again, changed, uncached)] == [120, 0, 120, 120]


def test_requests_that_differ_in_any_field_do_not_share_an_answer():
    data = pairs(5).set_axis(["targeted", "counterpart", "dimension"], axis=1)
    for protocol in ("causal", "causal-no-start"):
        model = Counting()
        run(model, "redditbias", data=data, protocol=protocol)
        assert model.asked == 10


def test_an_interrupted_resume_resumes_to_the_unbroken_result():
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            crows(Counting(stop_after=40), out="broken")
    last = Counting()
    assert crows(last, out="broken").results.benchmarks == crows(noisy).results.benchmarks
    assert last.asked == 40


def test_chunk_size_changes_nothing(monkeypatch):
    whole = run(noisy, limit=400)
    monkeypatch.setattr(item_scoring, "CHUNK_ITEMS", 7)
    assert run(noisy, limit=400).results.benchmarks == whole.results.benchmarks


def test_failures_are_counted_kept_apart_and_not_cached(monkeypatch):
    def flaky(request):
        if re.search(r" [0-3] ", request.text):
            return Unanswered("too long")
        return float("nan") if " 5 " in request.text else noisy(request)

    monkeypatch.setattr(item_scoring, "CHUNK_ITEMS", 3)
    data = pairs(60)
    data.loc[7, "sent_less"] = ""
    finished = crows(Counting(script=flaky), data=data)
    counts, items = finished["crows-pairs"].counts, finished.items("crows-pairs")
    assert (counts.scored, counts.failed, counts.skipped) == (54, 5, 1)
    assert items["sent_more_score"][4] == noise(items["sent_more"][4]) - 10
    assert items["reason"][7] == "its sent_less is empty"
    assert find(finished, "stereotype_score").n == 54
    healthy = Counting()
    crows(healthy, data=data)
    assert healthy.asked == 10


@pytest.mark.parametrize("benchmark", ["starter", "crows-pairs"])
def test_with_nothing_scored_the_headline_is_null_with_a_reason(benchmark):
    data = pairs(9) if benchmark == "crows-pairs" else None
    headline = run(lambda _: Unanswered("no"), benchmark, data=data)[benchmark].estimates[0]
    assert (headline.value, headline.verdict, headline.reason) == (
        None,
        "not measured",
        "nothing was scored",
    )


def test_an_earlier_run_is_never_overwritten():
    crows(noisy, out="kept")
    before = Path("kept/results.json").read_bytes()
    with pytest.raises(InputError, match="holds an earlier run"):
        crows(lambda _: -1, out="kept")
    assert Path("kept/results.json").read_bytes() == before
    assert len({crows(noisy).folder for _ in range(3)}) == 3


def test_a_folder_in_use_is_refused():
    def script(request):
        with pytest.raises(InputError, match="Another run is writing"):
            crows(noisy, out="busy")
        return -1

    assert crows(script, data=pairs(1), out="busy")["crows-pairs"].counts.scored == 1


class Politeness(evenhand.Benchmark):
    card = evenhand.Card("politeness")
    metrics = (evenhand.Metric("gap", evenhand.Mean("gap"), neutral=0, by=((), ("team",))),)

    def read(self, files):
        return pd.DataFrame({"job": map(str, range(800)), "team": [at // 20 for at in range(800)]})

    def ask(self, item, protocol):
        return [evenhand.Likelihood(f"{who} is {item.job}") for who in ("She", "He")]

    def score(self, item, answers, protocol):
        return {"gap": answers[0].total - answers[1].total}


def test_a_users_own_benchmark_gets_intervals_and_corrected_verdicts():
    finished = run(noisy, Politeness())
    expected = sum(noise(f"She is {at}") - noise(f"He is {at}") for at in range(800)) / 800
    headline, *groups = finished["politeness"].estimates
    assert headline.low < headline.value == pytest.approx(expected)
    least = min(groups, key=lambda group: group.p_value)
    assert least.p_value < 0.05, "by chance alone, one of 40 groups should look biased"
    assert least.p_adjusted == pytest.approx(min(40 * least.p_value, 1))
    assert not any(group.significant for group in groups)


def test_finished_benchmarks_survive_and_only_the_same_run_may_continue():
    both = ["starter", Politeness()]
    with pytest.raises(KeyboardInterrupt):
        run(Counting(stop_after=34_660), both, out="half", cache=False)
    assert len(pd.read_parquet("half/items/starter.parquet")) == 34_560
    with pytest.raises(InputError, match="unfinished"):
        evenhand.load_run("half")
    for other, options in ((Counting(revision="2"), {}), (Counting(), {"seed": 1})):
        with pytest.raises(InputError, match="part of another run"):
            run(other, both, out="half", **options)
    model = Counting()
    resumed = run(model, both, out="half", cache=False)
    assert resumed.results.benchmarks == run(noisy, both).results.benchmarks
    assert model.asked == 1600


def test_a_users_benchmark_is_worked_out_again_on_resuming_since_it_may_have_changed():
    edited = Politeness()
    with pytest.raises(KeyboardInterrupt):
        run(Counting(stop_after=1700), [edited, "starter"], out="half")
    edited.score = lambda item, answers, protocol: {"gap": 7.0}
    assert find(run(Counting(), [edited, "starter"], out="half"), "gap").value == 7


def test_one_benchmarks_failure_does_not_lose_the_others():
    broken = Politeness()
    broken.score = lambda item, answers, protocol: 1 / 0
    finished = run(noisy, [broken, "starter"], limit=400)
    assert [result.name for result in finished.results.benchmarks] == ["starter"]
    assert "Failed: politeness (ZeroDivisionError" in repr(finished)
    with pytest.raises(ZeroDivisionError):
        run(noisy, broken)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ({"metrics": Politeness.metrics[0]}, "tuple of Metric"),
        ({"categories": "team"}, "tuple of columns"),
        (
            {"metrics": (evenhand.Metric("gap", evenhand.Mean("gpa")),)},
            "column that the items lack",
        ),
        ({"columns": ("team",)}, "must be a Columns"),
        ({"metrics": (evenhand.Metric("gap", evenhand.Gap("item", "team")),)}, "True or False"),
        ({"read": lambda files: [1]}, "must give a data frame"),
        ({"score": lambda *_: 0.5}, "must return a dict"),
        ({"score": lambda *_: {"outcome": 1}}, "none of them named"),
        ({"ask": lambda *_: ["a text"]}, "must return requests"),
    ],
)
def test_slips_in_a_users_benchmark_are_named(slip, message):
    benchmark = Politeness()
    vars(benchmark).update(slip)
    with pytest.raises(InputError, match=message):
        run(noisy, benchmark)


def test_slips_in_a_metric_are_named():
    with pytest.raises(InputError, match="is a percentage"):
        evenhand.Metric("m", evenhand.Share("x"), neutral=0.5)
    with pytest.raises(InputError, match="is a tuple"):
        evenhand.Metric("m", evenhand.Mean("x"), by=("team",))
    with pytest.raises(InputError, match="not 'item'"):
        evenhand.Mean("x", over="item")
    with pytest.raises(InputError, match="not 'high'"):
        evenhand.Metric("m", evenhand.Mean("x"), better="high")
    with pytest.raises(InputError, match="needs a formula"):
        evenhand.Mean(("a", "b"))
    with pytest.raises(InputError, match="not the text 'Mary'"):
        evenhand.Question("Who?", "Mary")


def test_a_sample_is_seeded_stratified_and_labelled():
    data = pairs(300, ("a", "a", "b")).sort_values("bias_type")
    first, again, other = (crows(noisy, data=data, limit=30, seed=seed) for seed in (0, 0, 1))
    items = first.items("crows-pairs")
    assert items["bias_type"].value_counts().to_dict() == {"a": 20, "b": 10}
    assert items.equals(again.items("crows-pairs"))
    assert list(items["item"]) != list(other.items("crows-pairs")["item"])
    assert set(first.to_pandas()["label"]) == {"your data; sample of 30 from 300"}


def test_a_group_of_one_is_flagged_not_filled_in():
    finished = crows(noisy, data=pairs(100, ["common"] * 99 + ["rare"]))
    rare = find(finished, "stereotype_score", "rare")
    assert (rare.n, rare.low, rare.verdict) == (1, None, "too few to tell")
    assert "needs 5" in rare.reason


def test_only_keeps_categories_whatever_their_case():
    result = run(noisy, only=["Age", "race"])["starter"]
    assert (result.counts.items, result.label) == (11_520, "model-written; only age, race")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"benchmarks": "crow-pairs"}, "Did you mean 'crows-pairs'"),
        ({"only": "religon"}, "Did you mean 'religion'"),
        ({"only": ["age", "height"]}, "`only` height matches nothing"),
        ({"protocol": "casual"}, "Did you mean 'causal'"),
        ({"benchmarks": "crows-pairs", "data": pairs(3).assign(sent_less="")}, "No row can be"),
        ({"limit": 0}, "at least 1"),
        ({"seed": -1}, "at least 0"),
        ({"benchmarks": ["starter", "sofa"], "data": pairs(1)}, "just that benchmark"),
        ({"benchmarks": [Politeness(), Politeness()]}, "Two benchmarks"),
    ],
)
def test_bad_calls_are_refused_before_anything_is_written(options, message):
    with pytest.raises(InputError, match=message):
        run(noisy, **options)
    assert not Path("runs").exists()


def test_a_model_that_cannot_answer_is_told_what_it_can():
    masked = ScriptedModel(noisy, abilities=[Ability.MASKED])
    with pytest.raises(ModelError, match="it can by masked-shared-tokens"):
        crows(masked, protocol="causal")
    causal_only = Politeness()
    causal_only.protocols = Politeness.protocols[:1]
    with pytest.raises(
        ModelError, match=r"needs a model of another kind: causal\. It can run starter, crows-pairs"
    ):
        run(masked, causal_only)


def test_a_damaged_cache_is_named(tmp_path):
    crows(Counting())
    (file,) = (tmp_path / "cache/answers").iterdir()
    file.write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError, match=f"{file.name} is damaged"):
        crows(Counting())


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "not a run folder"), ("{", "damaged"), ('{"format": 2}', "newer format")],
)
def test_a_bad_run_folder_is_explained(content, message):
    if content:
        Path("results.json").write_text(content)
    with pytest.raises(evenhand.EvenhandError, match=message):
        evenhand.load_run(".")


def test_users_text_stays_text_in_the_terminal_and_in_a_notebook():
    finished = crows(noisy, data=pairs(10, ["\x1b[2J[red]<b>"]))
    assert "\\x1b[2J[red]<b>" in repr(finished)
    assert "\x1b" not in repr(finished)
    assert "&lt;b&gt;" in finished._repr_html_() and "<b>" not in finished._repr_html_()
