"""The fast paths are really in use, and give what the plain ones do."""

import random
from dataclasses import fields, replace

import pytest
import tiny
import torch
from support import answers

from evenhand.models import kernels, network, placement
from evenhand.models.loading import load_model
from evenhand.models.readings import left_to_right
from evenhand.models.tokens import Tokenizer
from evenhand.models.tree import PrefixTree
from evenhand.models.tree_attention import block_keys
from evenhand.models.tuning import Product, tuned_forwards
from evenhand.requests import Likelihood, Logprobs, Start
from evenhand.runs.cache import AnswerCache

needs_onednn = pytest.mark.skipif(
    not kernels.uses_onednn(torch.ones(1)), reason="oneDNN is for x86 processors"
)


@pytest.mark.parametrize("seed", range(10))
def test_in_blocks_each_node_sees_its_ancestors_once_and_nothing_else(seed):
    rng = random.Random(seed)
    rows = [tuple(rng.choices(range(3), k=rng.randint(1, 9))) for _ in range(40)]
    tree, block = PrefixTree([left_to_right((9,), row) for row in rows]), rng.randint(1, 6)
    for pack, _ in tree.packs(5 * block + 10):
        pack = pack[: len(pack) // block * block]
        if not len(pack):
            continue
        parts = map(torch.as_tensor, (pack, tree.ends[pack], tree.depths[pack]))
        keys, sees = block_keys(*parts, block)
        for at, node in enumerate(pack):
            line = [node]
            while tree.parents[line[0]] >= 0:
                line.insert(0, tree.parents[line[0]])
            assert pack[keys[at // block][sees[at // block, at % block]].tolist()].tolist() == line


@needs_onednn
@pytest.mark.parametrize("model_type", ["bert", "deberta-v2", "distilbert", "xlm-roberta"])
def test_fused_activations_change_no_logit(model_type):
    model, ids = tiny.masked(model_type), torch.tensor([[101, 7, 900, 44, 102]])
    forwards = tuned_forwards(model, lays_out=True)
    fused = [each for each in forwards.values() if getattr(each, "activation", [0])[0] == "gelu"]
    with torch.no_grad():
        expected = model(ids).logits
        with kernels.swapped(forwards):
            assert torch.allclose(model(ids).logits, expected, atol=1e-4)
    assert len(fused) == 2 and all(isinstance(each, Product) for each in fused)


@needs_onednn
def test_weights_are_copied_into_a_faster_layout_only_if_there_is_room(monkeypatch):
    requests = [Likelihood("Bakers " * length + "sing") for length in (1, 20, 50)]
    roomy = load_model(tiny.causal(), tiny.tokenizer())
    expected = [pytest.approx(each.text, abs=1e-4) for each in answers(roomy, requests)]
    monkeypatch.setattr(placement, "free_memory", lambda _: 10**7)
    monkeypatch.setattr(network, "_CPU_TOKENS", 7)
    tight = load_model(tiny.causal(), tiny.tokenizer())
    assert (roomy.network.lays_out, tight.network.lays_out) == (True, False)
    assert [each.text for each in answers(tight, requests)] == expected


@pytest.mark.parametrize("name", ["gpt2", "bert-base-cased"])
def test_many_texts_are_tokenised_as_one_is(name):
    ours = Tokenizer(tiny.tokenizer(name), name)
    texts = [f"Text {at}" for at in range(40)] + ["[MASK] <|endoftext|>", " é  ", "a " * 600]
    tiny.tokenizer(name)("Leaves truncation on in the backend", truncation=True, max_length=2)
    assert ours.encode(texts) == {text: ours.encode([text])[text] for text in texts}


def test_every_field_of_a_likelihood_is_in_its_key(tmp_path):
    asked = Likelihood("b", "a")
    others = {"text": "ab", "context": "", "score_context": True, "start": Start.NONE}
    assert set(others) == {field.name for field in fields(Likelihood)}
    near = [replace(asked, **{name: value}) for name, value in others.items()]
    many = [(Likelihood(str(at), "a"), Logprobs((-at,))) for at in range(600)]
    cache = AnswerCache(tmp_path / "answers.sqlite")
    cache.put([(asked, Logprobs((-1.0,))), *many])
    assert cache.get([*near, Likelihood("ab"), asked]) == {asked: Logprobs((-1.0,))}
    assert cache.get([request for request, _ in many]) == dict(many)
    cache.close()
