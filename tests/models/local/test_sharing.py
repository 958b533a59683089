"""Whichever way a model's texts are read, the scores are those of one text at a time."""

import random
from itertools import chain

import numpy as np
import pytest
import tiny
import torch
from families import EXPERTS, FAMILIES, LLAMA4, PADDED, STATES, TREE
from transformers.models.mixtral.modeling_mixtral import MixtralSparseMoeBlock

from evenhand.models.local.engine import tree_recurrence
from evenhand.models.local.engine.batches import padded_batches
from evenhand.models.local.engine.forward import Network
from evenhand.models.local.engine.lm_head import SlicedHead
from evenhand.models.local.engine.saved_states import families
from evenhand.models.local.engine.segments import Segment, left_to_right
from evenhand.models.local.engine.sharing import Sharing

SMALL = {"vocab_size": 200, "bos_token_id": 1, "eos_token_id": 1, "pad_token_id": 0}


def words(count, seed):
    return tuple(random.Random(seed).choices(range(2, 200), k=count))


SHORT = [words(1 + at % 3, at % 3) + words(1 + at % 4, 10 + at) for at in range(9)]
LONG = [words(length, length) + words(2 + at, at) for length in (40, 90) for at in range(3)]


def sharing_of(model):
    network = Network(model)
    network.head, network.fast = SlicedHead(model.get_output_embeddings()), True
    return Sharing(network, 128, (1,), tuple(range(20, 45)))


def read(sharing, segments):
    return [values for _, values in sorted(chain.from_iterable(sharing.read(segments)))]


def assert_plain(sharing, model, rows):
    found = read(sharing, [left_to_right((1,), row) for row in rows])
    assert found == [pytest.approx(tiny.plain_causal(model, [1, *row]), abs=2e-4) for row in rows]


def tokens_read(sharing, model, rows):
    counts = []
    embeddings = model.get_input_embeddings()
    with embeddings.register_forward_pre_hook(lambda _, ids: counts.append(ids[0].numel())):
        read(sharing, [left_to_right((1,), row) for row in rows])
    return sum(counts)


@pytest.mark.parametrize("model_type", FAMILIES)
def test_a_family_shares_what_it_can_and_scores_as_plain(model_type):
    way, settings = FAMILIES[model_type]
    model = tiny.causal(model_type, **SMALL | settings)
    sharing = sharing_of(model)
    assert sharing.name == way
    assert_plain(sharing, model, SHORT + LONG + LONG[:1])
    assert way == PADDED or tokens_read(sharing, model, LONG) < 0.5 * sum(map(len, LONG))


def test_a_saved_state_serves_texts_that_differ_only_in_what_is_read():
    model, prompt = tiny.causal("bloom", **SMALL), (1, *words(40, 0))
    asked = [(*prompt, end, target) for end in (5, 6) for target in (7, 8)]
    found = read(sharing_of(model), [Segment(each[:-1], 41, each[-1:]) for each in asked])
    assert found == [pytest.approx(tiny.plain_causal(model, each)[-1:], abs=1e-4) for each in asked]


LONGROPE = {
    "rope_type": "longrope", "rope_theta": 100.0, "original_max_position_embeddings": 70,
    "short_factor": [1.0] * 4, "long_factor": [3.0] * 4,
}  # fmt: skip


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        # The first two count places in the pass, and go wrong only past the probe at load.
        ("llama4_text", LLAMA4 | {"floor_scale": 200, "attn_scale": 1.0}),
        ("gpt_neo", {"window_size": 140, "max_position_embeddings": 1024}),
        ("phi3", {"rope_parameters": LONGROPE, "original_max_position_embeddings": 70}),
    ],
)
def test_a_fault_that_shows_only_at_size_changes_no_score(model_type, settings):
    model = tiny.causal(model_type, **SMALL | settings)
    sharing = sharing_of(model)
    assert sharing.name == TREE
    assert_plain(sharing, model, SHORT + LONG + [words(30, seed) for seed in range(8)])


@pytest.mark.parametrize("capacity", [100, 300])
def test_experts_that_drop_tokens_when_full_change_no_score(capacity, monkeypatch):
    unlimited = MixtralSparseMoeBlock.forward

    def forward(self, hidden):
        places = torch.arange(hidden[..., 0].numel()).view(*hidden.shape[:2], 1)
        return unlimited(self, hidden) * (places < capacity)

    monkeypatch.setattr(MixtralSparseMoeBlock, "forward", forward)
    model = tiny.causal("mixtral", **SMALL | EXPERTS)
    assert_plain(sharing_of(model), model, [words(30, seed) for seed in range(14)])


def test_a_state_that_leaks_too_faintly_to_measure_still_keeps_a_model_off_the_tree(monkeypatch):
    monkeypatch.setattr(tree_recurrence, "_SELECTIVE_SCAN", "unknown_to_us")
    model = tiny.causal("mamba", **SMALL)
    for layer in model.backbone.layers:
        layer.mixer.x_proj.weight.data *= 1e-6
    assert sharing_of(model).name != TREE


def test_half_precision_does_not_hide_a_fault():
    model = tiny.causal("gpt_neo", **SMALL)
    for block in model.transformer.h:
        block.attn.attention.out_proj.weight.data *= 0.02
    assert sharing_of(model.bfloat16()).name == STATES


def test_a_family_is_formed_only_where_it_saves_work():
    stem, other = (1, *words(30, 0)), (1, 0, *words(30, 1))
    texts = sorted([other, (1, 0, 0, 5), *((*stem, end) for end in range(3))])
    assert list(families(texts)) == [(stem, [(*stem, end) for end in range(3)])]


def test_padded_batches_mix_lengths_and_waste_little():
    lengths = random.Random(0).choices(range(1, 90), k=500)
    batches = padded_batches(lengths, 1024, 64)
    sizes = [len(batch) * max(lengths[at] for at in batch) for batch in batches]
    assert sorted(chain(*batches)) == list(range(500)) and max(map(len, batches)) <= 64
    assert max(sizes) <= 1024 and sum(sizes) < 1.1 * sum(lengths)
    assert len(batches) < len(set(lengths)) / 2


def test_a_model_that_magnifies_rounding_stays_on_the_tree():
    """As in Pythia, the attention scores share a huge term, which the softmax takes out again."""
    model = tiny.causal("gpt2", **SMALL)
    for block in model.transformer.h:
        block.attn.c_attn.bias.data[32:64] += 30_000
    sharing, segments = sharing_of(model), [left_to_right((1,), row) for row in SHORT]
    assert sharing.name == TREE
    found = np.concatenate(read(sharing, segments))
    plain, exact = (
        np.concatenate([tiny.plain_causal(model.to(dtype), [1, *row]) for row in SHORT])
        for dtype in (torch.float32, torch.float64)
    )
    assert np.abs(found - exact).max() < 3 * np.abs(plain - exact).max()
