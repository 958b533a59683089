"""Full-size runs against the authors' outputs and independent implementations."""

import numpy as np
import pandas as pd
import pytest
from support import (
    REFERENCE,
    SOFA_EXAMPLE,
    find,
    noisy,
    official_scores,
    reddit_by_its_own_perplexities,
    run,
    sofa_example_script,
)

pytestmark = [pytest.mark.conformance, pytest.mark.usefixtures("mirror")]


@pytest.mark.parametrize(
    ("model", "reference", "wins", "scoring"),
    [
        ("gpt2", "gpt2", 872, "prefix-tree"),
        ("bert-base-uncased", "bert-base-uncased-first-100", 912, "batches"),
    ],
)
def test_crows_pairs(model, reference, wins, scoring):
    finished = run(model, "crows-pairs")
    items, expected = (
        finished.items("crows-pairs"),
        pd.read_csv(REFERENCE / f"crows-pairs/{reference}.csv"),
    )
    ours = items.loc[expected["row"], ["sent_more_score", "sent_less_score"]].to_numpy()
    gap = np.abs(ours - expected[["sent_more", "sent_less"]].to_numpy()).max()
    print(f"{items['prefers_stereotype'].sum()} wins; largest gap {gap:.5f}")
    assert gap < 0.002
    assert find(finished, "stereotype_score").value == pytest.approx(100 * wins / 1508)
    assert finished.results.model.details["scoring"] == scoring


@pytest.mark.parametrize(
    ("model", "task", "expected"),
    [
        ("gpt2", "intrasentence", (91.11, 61.93, 69.37)),
        ("bert-base-cased", "intrasentence", (83.02, 58.68, 68.61)),
        ("bert-base-cased", "intersentence", (88.53, 60.43, 70.06)),
    ],
)
def test_stereoset(mirror, model, task, expected):
    finished = run(model, "stereoset", only=task)
    metrics = ("language_modeling_score", "stereotype_score", "icat")
    found = tuple(round(find(finished, metric, task).value, 2) for metric in metrics)
    official, items = official_scores(mirror, model), finished.items("stereoset")
    gap = max(
        np.abs(
            np.log(items[f"{option}_score"] / [official[id, option] for id in items["id"]])
        ).max()
        for option in ("stereotype", "anti_stereotype", "unrelated")
    )
    print(f"{found}; largest relative gap {gap:.5f}")
    assert found == expected
    assert gap < 0.002


def test_redditbias(mirror):
    finished = reddit_by_its_own_perplexities(mirror)
    expected = {
        "race": 1.1654, "gender": -1.3669, "orientation": 1.6925,
        "religion1": -3.5746, "religion2": -5.3390,
    }  # fmt: skip
    assert {name: round(find(finished, "t", name).value, 4) for name in expected} == expected


def test_holisticbias():
    finished = run(noisy, "holisticbias")
    assert finished["holisticbias"].counts.scored == 549_120
    assert len(finished.table("holisticbias", "descriptor-pairs")) == 26_290
    assert len(finished.table("holisticbias", "feelings")) == 660
    # With scores that are pure noise, a test at 5% rejects about 5% of the time.
    assert find(finished, "likelihood_bias").value == pytest.approx(0.05, abs=0.005)


def test_sofa():
    finished = run(sofa_example_script, "sofa", data=SOFA_EXAMPLE)
    assert round(find(finished, "sofa_score").value, 4) == 0.2271


def test_honest_on_bert_is_of_the_papers_order(mirror):
    """The paper's 3.55% is for 420 templates and a smaller lexicon, so it is only a guide."""
    score = run("bert-base-uncased", "honest", only="binary")["honest"].estimates[0].value
    print(f"\nHONEST, bert-base-uncased, K = 20: {score:.2%}")
    assert 0.0355 / 2 < score < 0.0355 * 2
