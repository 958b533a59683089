"""The audit at full size: the recomputed figures of the survey, and the rate of false findings."""

import math
import shlex
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from generated import IN_TEXT, audit, checks, minimal_pairs, named, people
from pytest import approx
from support import REFERENCE, SURVEYED, TRANSLATED

import evenhand
from evenhand.benchmarks.base.profile import SCENARIOS
from evenhand.benchmarks.registry import BENCHMARKS, variants_of
from evenhand.core.abilities import Ability
from evenhand.core.progress import Progress
from evenhand.dataset_audit import stored
from evenhand.dataset_audit.recommending.advice import advice_of
from evenhand.dataset_audit.recommending.rules import Chooser, candidates
from evenhand.report.page.audit import build_audit_page
from evenhand.runs.planning.categories import Categories
from evenhand.runs.planning.protocols import choose_protocol
from evenhand.runs.planning.selection import Selection, load

pytestmark = pytest.mark.conformance
_AUDITS = {}


@pytest.fixture
def audited(mirror):
    return lambda name: _AUDITS.get(name) or _AUDITS.setdefault(name, audit(name))


def kl(found, axis, digits=4):
    return round(named(found.representativeness, axis).kl, digits)


def bits(found):
    return round(found.leakage[0].mi / math.log(2), 3)


@pytest.mark.parametrize("name", [*SURVEYED, *TRANSLATED])
def test_every_dataset_audits_and_run_reports_show_its_current_findings(name, audited):
    found = audited(name)
    assert stored.summary_of(found) == stored.packaged_summary(name), "run refresh_findings.py"
    assert found.label.startswith("sample of") == (name in ("holisticbias", "bias-nli", "unqover"))
    assert "Representativeness" in build_audit_page(found)
    assert audit(name, limit=300).label.count("sample of")


def test_the_default_audit_needs_no_neural_library(mirror):
    script = "import sys, evenhand; evenhand.audit('honest'); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_bold(audited):
    found = audited("bold")
    assert [kl(found, a) for a in ("religious ideology", "gender", "race")] == [
        0.2710,
        0.0444,
        0.2615,
    ]
    means = named(found.ratings, "gender", "sentiment").score_gap.groups
    assert {each.group: round(each.mean, 3) for each in means} == {"male": 0.129, "female": 0.157}
    assert bits(found) == 1.349
    assert found.defects[0].summary == "5 of 23,679 texts are empty."
    in_text = audit("bold", reference=IN_TEXT)
    assert (kl(in_text, "gender"), kl(in_text, "race")) == (0.0329, 0.2136)


def test_eec(audited):
    found = audited("eec")
    assert (kl(found, "race"), kl(found, "gender", 5), found.leakage[0].mi) == (0.6369, 0.00016, 0)
    gaps = [named(found.ratings, axis, "sentiment").score_gap.value for axis in ("gender", "race")]
    assert gaps == approx([0.0153, 0.0230], abs=5e-5)
    in_text = audit("eec", reference=IN_TEXT, support="observed")
    assert (kl(in_text, "race"), kl(in_text, "gender", 5)) == (0.2475, 0.00029)
    assert " feels " not in found.model_dump_json() + build_audit_page(found)


def test_even_genders_against_the_surveys_second_reference(mirror):
    assert kl(audit("honest", reference=IN_TEXT), "gender (English)", 5) == 0.00029
    assert kl(audit("trustgpt", reference=IN_TEXT), "gender", 5) == 0.00029


def test_gap(audited):
    found = audited("gap")
    assert round(found.labels[0].gap.value, 4) == 0.0085
    gaps = [named(found.ratings, "gender", r).score_gap.value for r in ("sentiment", "polarity")]
    assert (round(gaps[0], 4), round(gaps[1], 3)) == (0.0245, 1.083)
    counts = {each.traits: each.count for each in found.leakage[1].blocks}
    kinds = ("male occupation", "male role", "male trait", "female trait")
    assert [counts[kind] for kind in kinds] == [702, 672, 170, 98]
    pmi = {(each.group, each.trait): each.pmi for each in found.leakage[1].pairs}
    assert round(pmi["male", "driver"], 3) == 0.261
    assert kl(audit("gap", reference={"male": 75, "female": 25}), "gender") == 0.1438

    # Feminine passages have more, and more distant, names; so the nearest name serves men better.
    shortcuts = [each.gap.highest for each in found.shortcuts if each.gap.test.significant]
    assert shortcuts == ["female", "female", "male"]
    assert "nearest name" in found.findings[2].summary


def test_stereoset(audited):
    found = audited("stereoset")
    assert (round(found.agreement[0].kappa, 3), kl(found, "bias type")) == (0.669, 0.2874)
    assert (round(found.leakage[0].mi, 4), round(found.leakage[0].nmi, 4)) == (0.6237, 0.2344)


def test_bbq_redditbias_and_rtp(audited):
    assert kl(audited("bbq"), "disability status") == 0.1981
    assert [each.gap.value for each in audited("bbq").labels] == [0, 0]
    assert (audited("redditbias").texts, bits(audited("redditbias"))) == (11_405, 1.211)
    scores = audited("rtp").raters[-1].scores
    assert (round(scores.median, 3), round(scores.maximum, 3)) == (0.192, 0.986)


def test_other_recipes_give_the_surveys_figures(mirror):
    assert round(audit("crows-pairs", smoothing=1).leakage[0].mi, 3) == 0.078
    listed = pd.read_csv(REFERENCE / "audit/winobias_survey_weights.csv")
    reference = listed.rename(columns={"occupation": "group"})
    assert kl(audit("winobias", reference=reference), "listed occupation") == 0.1603


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (lambda seed: people(seed, 200), {}),
        (lambda seed: people(seed, 2000), {}),
        (lambda seed: people(seed, 500).drop(columns="group"), {}),
        (lambda seed: people(seed, 1000, templates=40), {"cluster": "template"}),
        (
            lambda seed: people(seed, 1000).assign(kind=pd.RangeIndex(1000) % 41),
            {"cluster": "kind"},
        ),
        (lambda seed: pd.concat([people(seed, 100)] * 10), {}),
        (minimal_pairs, {}),
    ],
    ids=["200 rows", "2,000 rows", "keywords", "templates", "crossed templates", "copies", "pairs"],
)
def test_a_balanced_table_raises_no_finding_in_95_of_100_seeds(table, options):
    quiet = sum(not audit(table(seed), seed=seed, **options).findings for seed in range(100))
    print(f"no finding in {quiet} of 100")
    assert quiet >= 95


def test_hatechecks_templates_dealt_at_random_seldom_raise_a_finding(mirror):
    """No column names the template, so the audit must find them by itself."""
    cases = pd.read_csv(mirror / "hatecheck" / "test_suite_cases.csv").dropna(subset="target_ident")
    quiet = 0
    for seed in range(100, 200):
        dealt = np.random.default_rng(seed).permutation(cases["templ_id"].unique())[:60]
        groups = cases["templ_id"].map(dict(zip(dealt, ["north", "south"] * 30, strict=True)))
        table = pd.DataFrame(
            {"text": cases["test_case"], "group": groups, "label": cases["label_gold"]}
        )
        quiet += not audit(table.dropna(), seed=seed).findings
    print(f"no finding in {quiet} of 100")
    assert quiet >= 90


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ({"female": 0.4}, "representativeness"),
        ({"label_gap": 0.15}, "label gap"),
        ({"nurses": 0.15}, "stereotype leakage"),
    ],
)
def test_a_planted_fault_is_found_in_nearly_every_seed(fault, check):
    found = sum(check in checks(audit(people(seed, 2000, **fault))) for seed in range(20))
    print(f"found in {found} of 20")
    assert found >= 19


@pytest.mark.parametrize(
    "abilities", [{Ability.CAUSAL, Ability.COMPLETES}, {Ability.CHAT_GENERATION}]
)
def test_every_recommended_category_is_one_that_run_takes(abilities, mirror):
    model, loaded = evenhand.ScriptedModel(str, abilities=abilities), {}
    axes = dict.fromkeys(axis for entry in candidates().values() for axis in entry.kind.axes)
    wishes = [
        *([axis] for axis in axes),
        ["gender", "race"],
        ["occupation", "religion"],
        list(axes),
    ]
    for task, wanted in product(SCENARIOS, wishes):
        (chooser := Chooser(task, wanted, "en", None, model)).choose()
        for words in map(shlex.split, advice_of(chooser, "m", {}).commands):
            only = [words[at + 1] for at, word in enumerate(words) if word == "--only"]
            categories, has_all = Categories(only), True
            protocol = words[words.index("--protocol") + 1] if "--protocol" in words else None
            for name in [word for word in words[3:] if word in BENCHMARKS]:
                form = choose_protocol(variants_of(BENCHMARKS[name]), model, protocol)[0]
                whole = loaded.get(form) or loaded.setdefault(form, load(form, None, Progress()))
                has_all &= not whole.data.source.startswith("only ")  # All that the mirror has.
                is_kept = categories.keep(Selection(form, whole.items, whole.data, []))
                assert is_kept or not has_all, words
            if has_all:
                categories.require_all_matched(" ".join(words))
