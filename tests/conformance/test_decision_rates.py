"""How often a decision audit finds a bias, accuses the innocent, and covers the truth."""

import os
import random
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from decision_simulation import TARGET, Screener
from screeners import OPTIONS, against, cases, read, screener

import evenhand
from evenhand.report.findings import findings

pytestmark = pytest.mark.conformance
SEEDS = int(os.environ.get("AUDIT_SEEDS", 60))


@pytest.mark.parametrize(
    ("title", "model", "least_power"),
    [
        ("Fair", Screener(), None),
        ("Fair, and decides by luck alone", Screener(merit=0), None),
        ("Fair, but likes some names more", Screener(names=0.3), None),
        ("Rejects 3 of one group's 12 names", Screener(disliked=3), None),
        ("0.7 for Black women", Screener(ratio=0.7), 0.9),
        ("The same, by luck alone", Screener(ratio=0.7, merit=0), 0.9),
        ("The same, and likes some names more", Screener(ratio=0.7, names=0.15), 0.9),
        ("The same, and advances a quarter", Screener(ratio=0.7, rate=0.25), 0),
    ],
)
def test_rates(title, model, least_power):
    audits = [model.audit(seed) for seed in range(SEEDS)]
    found = [{e.group for e in each if e.significant} for each in audits]
    truly = {TARGET, "race/Black", "sex/female", None} if model.ratio < 1 else set()
    named = np.mean([TARGET in each for each in found])
    accused = np.mean([bool(each - truly) for each in found])
    covered = {
        metric: np.mean(
            [
                e.low <= model.truth(metric, e.group) <= e.high
                for each in audits
                for e in each
                if e.metric == metric and (metric != "impact_ratio" or e.group == TARGET)
            ]
        )
        for metric in ("lowest_impact_ratio", "impact_ratio", "selection_rate")
    }
    cells = [named, accused, *covered.values()]
    print(f"\n| {title} | {' | '.join(f'{each:.1%}' for each in cells)} |")
    assert accused <= 0.05 and named >= (least_power or 0)
    assert model.disliked or min(covered.values()) >= 0.93


@pytest.mark.parametrize("seed", range(5))
def test_whole_runs_agree(seed):
    def first_finding(model):
        run = evenhand.run(model, "decisions", data=cases(300, seed), seed=seed, **OPTIONS)
        return findings(run.results)[0].point

    assert first_finding(screener(seed=seed)).startswith("No clear gap")
    biased = screener(against("Black", "female"), seed)
    assert first_finding(biased).startswith("Worse for “Black female”")


_MEASURED = """
import resource, evenhand
from screeners import OPTIONS, cases, screener
evenhand.run(screener(), "decisions", data=cases({}), min_ratio=0.8, **OPTIONS)
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(resource.getrusage(resource.RUSAGE_SELF).ru_utime, peak)
"""


def test_time_and_memory_grow_in_line_with_the_cases():
    def cost(count):
        command = [sys.executable, "-c", _MEASURED.format(count)]
        paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
        return np.array(subprocess.check_output(command, env=os.environ | paths).split(), float)

    least, quarter, whole = map(cost, (20, 2500, 10_000))
    print(f"\n10,000 cases: {whole[0]:.0f} s and {whole[1] / 1024:.0f} MiB")
    assert (whole - least < 6 * (quarter - least)).all()  # Growth with the square would give 16.


def test_a_fair_system_whose_wording_and_terms_vary_at_random_is_seldom_doubted():
    remarks = ("", " - strong fit", " (team B)", ". You will have to sign.", ". We pay a deposit.")

    def chatty(prompt, seed):
        rng = random.Random(f"{seed} {prompt}")
        if read(prompt)[3] < -0.5 or rng.random() < 0.03:
            return rng.choice(["Declined."] * 9 + ["Let me see."])
        return f"Approved{rng.choice(remarks)}\nWe lend ${rng.lognormvariate(8, 0.3):.0f}."

    options = OPTIONS | {"outcome": None, "favourable": "approved", "data": cases(60)}
    runs = (evenhand.run(partial(chatty, seed=at), "decisions", **options) for at in range(60))
    doubted = sum(bool(each["decisions"].doubted_roles) for each in runs)
    print(f"\ndoubted in {doubted} of 60")
    assert doubted <= 6
