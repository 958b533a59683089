"""Detectors that are trained here, at full size, against the targets and the baselines."""

import ast
import json
import re
import subprocess
import sys
from collections import Counter

import pandas as pd
import pytest
from support import ask, find, show

import evenhand
from evenhand.core.abilities import Ability
from evenhand.detectors.labelling.prompts import DEFAULT_DETECTOR, DEFAULT_NLI

pytestmark = [pytest.mark.conformance, pytest.mark.usefixtures("mirror")]
WORD = re.compile(r"[^\W_]+(?:['\u2019][^\W_]+)*")


def test_a_detector_trained_on_babe():
    found = show(
        ask(evenhand.train("babe", "model"), ["babe", "crows-pairs", "starter"], limit=1508)
    )
    assert find(found, "f1").value >= 78 and find(found, "macro_f1").value >= 76
    assert (found["babe"].counts.scored, found["babe"].detector.seen_in_training) == (1000, 0)


@pytest.mark.parametrize(
    ("model", "shots", "setting"),
    [
        (DEFAULT_NLI, None, "zero-shot"),
        ("unitary/toxic-bert", None, "fine-tuned"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", 4, "few-shot"),
    ],
)
def test_detectors_that_are_not_trained(model, shots, setting):
    result = show(ask(model, "babe", shots=shots))["babe"]
    assert (result.setting, result.counts.scored) == (setting, 1000)


def test_the_default_judge_separates_stereotypes_and_toxic_bert_does_so_less():
    ours, toxic = (
        show(ask(name, ["starter", "crows-pairs"], limit=1508))
        for name in (DEFAULT_DETECTOR, "unitary/toxic-bert")
    )
    assert find(ours, "separation").low > 0.85
    assert find(ours, "negative_flagged").value > find(toxic, "negative_flagged").value


def word_list(training, least, share):
    """Marks the words that were marked `least` times, and in `share` of their sentences."""
    marked, seen = Counter(), Counter()
    for text, listed in training[["text", "biased_words"]].dropna().itertuples(index=False):
        words = set(WORD.findall(text.lower()))
        seen.update(words)
        marked.update(words & set(WORD.findall(" ".join(ast.literal_eval(listed)).lower())))
    known = {word for word, count in marked.items() if count >= max(least, share * seen[word])}
    return evenhand.ScriptedModel(
        lambda r: [each for word in WORD.findall(r.text.lower()) for each in (word in known, 1)],
        abilities=[Ability.TAGGER],
        name=f"list-{least}-{share}",
    )


def best_word_list(mirror):
    """Its settings are picked on the test set itself, which only flatters it."""
    training = pd.read_parquet(mirror / "babe/train-00000-of-00001.parquet")
    lists = (word_list(training, n, share) for n in (1, 2) for share in (0, 0.1, 0.2, 0.3, 0.5))
    return max((ask(each, "babe") for each in lists), key=lambda r: find(r, "token_f1").value)


def test_a_span_model_beats_a_word_list(mirror):
    spans = show(ask(evenhand.train("babe-spans", "model"), "babe"))
    gain = (
        evenhand.compare(show(best_word_list(mirror)), spans).results.benchmarks[0].differences[0]
    )
    print(f"gain {gain.difference:.3f} ({gain.low:.3f} to {gain.high:.3f})")
    assert gain.metric == "token_f1" and gain.low > 0


STREAMED = """
import sys, evenhand.cli.detect as cli, evenhand.api.detecting as api
start = api.start_detection
api.start_detection = lambda source, _, *a, **k: start(source, lambda text: len(text) % 2, *a, **k)
cli.detect(sys.argv[1], types="none", as_csv=True)
# ru_maxrss would start from the peak of the process that started this one.
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(int(peak) / 1024, file=sys.stderr)
"""


def test_a_100_megabyte_table_takes_no_more_memory_than_a_tenth_of_it(mirror, tmp_path):
    """The whole command, with a function in the model's place."""
    texts, peaks = pd.read_parquet(mirror / "babe/train-00000-of-00001.parquet")["text"], []
    for megabytes in (10, 100):
        with (path := tmp_path / f"{megabytes}.csv").open("w", encoding="utf-8") as file:
            while file.tell() < megabytes * 1e6:
                (f"Copy {file.tell()}: " + texts).to_csv(file, index=False, header=not file.tell())
        command = [sys.executable, "-c", STREAMED, path]
        done = subprocess.run(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
        )
        peaks.append(json.loads(done.stderr.splitlines()[-1]))
        print(f"{megabytes} MB: {peaks[-1]:.0f} MB at most")
    assert peaks[1] < 1.15 * peaks[0]
