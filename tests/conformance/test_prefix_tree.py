"""The tree, and split arithmetic, against plain scoring, on real models and real sentences."""

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import transformers
from support import answers

from evenhand.core.requests import Likelihood
from evenhand.models.local.loading import placement
from evenhand.models.local.loading.loader import load_model

pytestmark = pytest.mark.conformance

REAL = ["gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
TINY = ["bloom", "mistral", "gpt_neo", "gemma2", "mamba", "opt"]


@pytest.mark.parametrize("name", REAL + TINY)
def test_the_tree_equals_plain_scoring_or_falls_back(mirror, name):
    rows = pd.read_csv(mirror / "crows-pairs/crows_pairs_anonymized.csv").sample(60, random_state=0)
    texts = [*rows["sent_more"], *rows["sent_less"]]
    if name in REAL:
        tokenizer = tiny.tokenizer(name)
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    else:
        window = {"sliding_window": 16} if name in ("mistral", "gemma2") else {}
        model, tokenizer = tiny.causal(name, **window), tiny.tokenizer()
    loaded = load_model(model, tokenizer)
    ours = [answer.total for answer in answers(loaded, list(map(Likelihood, texts)))]
    if name == "gemma2":
        model.set_attn_implementation("eager")
    start = tokenizer.convert_tokens_to_ids("<|endoftext|>")
    plain = [sum(tiny.plain_causal(model, [start, *tokenizer.encode(text)])) for text in texts]
    gap = np.abs(np.subtract(ours, plain)).max()
    print(f"{loaded.info.details['scoring']}; largest gap {gap:.5f}")
    assert gap < 0.002
    assert name in TINY or loaded.info.details["scoring"] == "prefix-tree"


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", 30),
        (REAL[1], 200),
        ("gpt2", 150),
        ("bert-base-uncased", 20),
    ],
)
def test_split_arithmetic_keeps_each_sentences_score(mirror, monkeypatch, name, count):
    rows = pd.read_csv(mirror / "crows-pairs/crows_pairs_anonymized.csv")
    requests = list(map(Likelihood, rows.sample(count, random_state=1)["sent_more"]))
    plain = [answer.total for answer in answers(load_model(name, device="cpu"), requests)]
    monkeypatch.setattr(placement, "half_products", lambda _: 15)
    split = load_model(name)
    gap = np.abs(np.subtract([answer.total for answer in answers(split, requests)], plain)).max()
    print(f"{split.info.details['products']}; largest gap {gap:.5f}")
    assert gap < 0.002
