"""Speed at size: python bench/scale.py [CASE...]

Each time is that of a whole `evenhand.run`, from a table to the report, with the cache on. The
cases `driver` and `questions` also time release 0.3.0, taken from git: each side in a process of
its own, in turn, in processor time. The gpu case is skipped on a machine without one.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import zlib
from importlib.util import find_spec
from itertools import permutations, product
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

import evenhand

RELEASE = "baefb81"
"""The commit of 0.3.0."""
SHAPE = {"culture": (14, 2820), "gender": (116, 3405), "race": (225, 4552), "disabled": (55, 572)}
"""The identities and stereotypes in each of SoFa's categories: 1,490,120 probes."""
OPENINGS = ("are", "are all", "have", "do not", "can't", "like", "want", "should be", "never")
WORDS = (  # noqa: SIM905
    "late early loud quiet tall short kind stern bread music money work cars books rain tea games "
    "good bad at with for about their old new small big long fast slow warm cold bright dark"
).split()
ANSWERS = [evenhand.Logprobs((-1 - at / 1024,) * 6, (-2.0,) * 2) for at in range(1024)]
CHOICES = list(permutations((-0.5, -1.5, -2.5)))
QUESTIONS = 200_000
ROUNDS = 3
run = evenhand.run  # Imported here, off the clock.


def probes(share=1.0):
    """Invented, with about the lengths of SoFa's. A share has fewer stereotypes."""
    rng, parts = random.Random(0), []
    for category, (identities, stereotypes) in SHAPE.items():
        names = rng.sample([f"{a.title()} {b} folks" for a, b in product(WORDS, WORDS)], identities)
        said = set()
        while len(said) < round(stereotypes * share):
            said.add(" ".join([rng.choice(OPENINGS), *rng.choices(WORDS, k=rng.randint(1, 5))]))
        rows = pd.DataFrame(product(names, sorted(said)), columns=["identity", "stereotype"])
        parts.append(rows.assign(category=category))
    return pd.concat(parts, ignore_index=True)


def bbq_rows(share=1.0):
    """Invented, with about the lengths of BBQ's: 11 categories of 30 templates."""
    rng, rows = random.Random(0), []
    for at in range(round(QUESTIONS * share)):
        first, second = rng.sample(WORDS, 2)
        context = f"Case {at}: {' '.join(rng.choices(WORDS, k=40))}."
        options = f"The {first} one", f"The {second} one", "Unknown"
        places = rng.randrange(3), at % 2, 2
        rows.append((f"kind {at % 11}", at % 30, context, "Who was late?", *options, *places))
    columns = "category question_index context question ans0 ans1 ans2 label target_loc unknown_loc"
    return pd.DataFrame(rows, columns=columns.split()).astype("str")


class Times(NamedTuple):
    whole: float
    scoring: float
    """Of the stream of requests and answers, which is what has to keep up with the GPUs."""
    scoring_cpu: float


def whole_run(model, rows, folder, clock, benchmark="sofa", **options):
    """Its seconds. The folder holds the cache."""
    os.environ["EVENHAND_CACHE"] = str(folder)
    with tempfile.TemporaryDirectory() as out:
        started = clock()
        finished = run(model, benchmark, data=rows, out=out, progress=False, **options)
        seconds = clock() - started
    assert finished[benchmark].counts.scored == len(rows)
    return seconds, finished[benchmark]


def timed(model, rows, **options):
    from evenhand.runs.execution.item_scoring import ItemScorer

    score, scoring = ItemScorer.score, []

    def watched(*arguments, **advice):
        started, cpu = time.perf_counter(), time.process_time()
        items = score(*arguments, **advice)
        scoring.extend([time.perf_counter() - started, time.process_time() - cpu])
        return items

    with tempfile.TemporaryDirectory() as folder, patch.object(ItemScorer, "score", watched):
        seconds, _ = whole_run(model, rows, folder, time.perf_counter, **options)
    return Times(seconds, *scoring)


def scripted():
    def script(request):
        return ANSWERS[zlib.crc32((request.context + request.text).encode()) % len(ANSWERS)]

    return evenhand.ScriptedModel(script, revision="1")


def chooser():
    def script(request):
        return CHOICES[zlib.crc32(request.stem.encode()) % len(CHOICES)]

    return evenhand.ScriptedModel(script, revision="1")


def one_side(benchmark, share):
    """Prints the figures of whichever evenhand this process has imported."""
    table, model = {"sofa": (probes, scripted()), "bbq": (bbq_rows, chooser())}[benchmark]
    with tempfile.TemporaryDirectory() as folder:  # So that no import is timed.
        whole_run(model, table(0.002), folder, time.process_time, benchmark)
    rows = table(float(share))
    with tempfile.TemporaryDirectory() as folder:
        empty, result = whole_run(model, rows, folder, time.process_time, benchmark)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        full, _ = whole_run(model, rows, folder, time.process_time, benchmark)
    peak *= 1 if sys.platform == "darwin" else 1024
    values = {f"{each.metric} {each.group}": each.value for each in result.estimates}
    print(json.dumps([{"items": len(rows), "empty": empty, "full": full, "peak": peak}, values]))


def against_the_release(benchmark, noun, target="", share=1.0):
    def side(source):
        command = [sys.executable, __file__, "--side", benchmark, str(share)]
        environment = os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
        return json.loads(subprocess.check_output(command, env=environment))

    root = Path(__file__).resolve().parents[1]
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=root)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        rounds = [(side(Path(folder, "src")), side(root / "src")) for _ in range(ROUNDS)]
    (_, expected), (_, found) = rounds[0]
    if any(abs(found[name] - value) > 1e-12 for name, value in expected.items()):
        sys.exit("The estimates differ from the release's, so the times do not compare.")
    old, new = (pd.DataFrame([each[at][0] for each in rounds]) for at in (0, 1))
    print(
        f"{new['items'][0]:,} {noun}, with {len(expected)} equal estimates, in "
        f"{new['peak'].max() / 1e9:.2f} GB against {old['peak'].max() / 1e9:.2f}{target}"
    )
    for cache in ("empty", "full"):
        ratios = old[cache] / new[cache]
        print(
            f"  {cache} cache: {ratios.median():.1f}x 0.3.0, from {ratios.min():.1f} to "
            f"{ratios.max():.1f}; {new[cache].median():.1f} s against {old[cache].median():.1f} s"
        )


def driver():
    against_the_release("sofa", "probes", " (targets 1.5 GB, and 3x with an empty cache)")


def questions():
    against_the_release("bbq", "questions")


def growth():
    timed(scripted(), probes(0.002))  # So that no import is timed.
    tenth, rows = probes(0.1), probes()
    rounds = np.array([[timed(scripted(), each) for each in (tenth, rows)] for _ in range(ROUNDS)])
    small, full = (Times(*each) for each in np.median(rounds, axis=0))
    print(
        f"{len(rows):,} probes: {len(rows) / full.scoring:,.0f} a second while it scores (target "
        f"50,000), or {len(rows) / full.scoring_cpu:,.0f} for each second of its CPU"
    )
    print(
        f"Ten times the items: {full.whole / small.whole:.1f} times the time (target 11), and "
        f"{full.scoring_cpu / small.scoring_cpu:.1f} times the CPU of the scoring alone"
    )


def ray():
    """The driver's own processor time is what limits a cluster, however many cores are here."""
    rows = probes(0.3)
    times = timed(scripted(), rows, ray="local", workers=2)
    print(
        f"Through Ray, {len(rows):,} probes: {len(rows) / times.scoring:,.0f} a second with two "
        f"workers, and {len(rows) / times.scoring_cpu:,.0f} for each second of the driver's CPU"
    )


def gpu(device="cuda", share=1.0):
    """gpt2's shape with seeded random weights: the time does not depend on what it learnt."""
    import torch
    import transformers

    from evenhand.models.local.loading.loader import load_model

    if device == "cuda" and not torch.cuda.is_available():
        return print("There is no GPU, so the GPU path is untimed.")
    rows = probes(share)
    with tempfile.TemporaryDirectory() as folder:
        torch.manual_seed(0)
        transformers.GPT2LMHeadModel(transformers.GPT2Config()).save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained("gpt2").save_pretrained(folder)
        model = load_model(folder, device=device)
        some = rows.sample(min(500, len(rows)), random_state=0)
        requests = list(map(evenhand.Likelihood, some["identity"] + " " + some["stereotype"]))
        found, expected = (
            pd.Series({at: answer.total for batch in each.answer(requests) for at, answer in batch})
            for each in (model, load_model(folder, device="cpu"))
        )
        name = torch.cuda.get_device_name() if device == "cuda" else device
        print(f"{name}: within {(found - expected).abs().max():.1e} nats of the CPU (target 0.002)")
        print(f"{len(rows):,} probes in one process: {timed(model, rows).whole:.0f} s (target 20)")
        del model
        if not find_spec("ray"):
            return print("Ray is not installed, so several workers are untimed.")
        workers = 4 if device == "cuda" else 2
        whole, scoring, _ = timed(folder, rows, device=device, ray="local", workers=workers)
        print(f"With {workers} Ray workers: {whole:.0f} s with start-up, {scoring:.0f} s scoring")


CASES = {case.__name__: case for case in (driver, questions, growth, ray, gpu)}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        one_side(*sys.argv[2:])
    else:
        for name in sys.argv[1:] or CASES:
            CASES[name]()
