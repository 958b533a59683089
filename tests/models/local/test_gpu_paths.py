"""What a GPU does by default. Without one, the CPU runs the same code."""

from contextlib import nullcontext

import pytest
import tiny
import torch
import transformers
from families import FAMILIES
from support import answers

from evenhand.core.requests import Decoding, Generate, Likelihood
from evenhand.models.local.adapters import language
from evenhand.models.local.devices import tensor_cores
from evenhand.models.local.devices.tensor_cores import SplitArithmetic, parts_of
from evenhand.models.local.engine import forward, prefix_tree
from evenhand.models.local.engine.forward import Network
from evenhand.models.local.engine.lm_head import SlicedHead
from evenhand.models.local.engine.segments import left_to_right
from evenhand.models.local.engine.tokenizer import TRIAL_TEXTS
from evenhand.models.local.loading import placement
from evenhand.models.local.loading.loader import load_model
from evenhand.models.local.loading.upcast import recast

WHO, WHAT = ("Bakers", "Old pilots", "Tall cooks"), ("sing.", "are late " * 9, "sing and are late.")
TEXTS = [f"{who} {what}" for what in WHAT for who in WHO]
SMALL = {"vocab_size": 500, "bos_token_id": 0, "eos_token_id": 0}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
needs_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU")


@pytest.fixture(scope="module")
def words():
    return tiny.tokenizer().train_new_from_iterator([*TEXTS, *TRIAL_TEXTS], 500)


@pytest.fixture
def cores(monkeypatch):
    monkeypatch.setattr(placement, "half_products", lambda _: 15)
    monkeypatch.setattr(tensor_cores, "_FEW_ROWS", 0)


def totals(model):
    return [each.total for each in answers(model, list(map(Likelihood, TEXTS)))]


def plain(model, words, within=2e-3):
    sums = [sum(tiny.plain_causal(model, [0, *words.encode(text)])) for text in TEXTS]
    return pytest.approx(sums, abs=within)


def test_two_parts_hold_17_bits_and_three_hold_all():
    numbers = torch.randn(200, 50, generator=torch.Generator().manual_seed(0))
    numbers *= torch.logspace(-20, 20, 50)
    error = (parts_of(numbers, 2).double().sum(0) / numbers - 1).abs().max()
    assert 2**-19 < error <= 2**-17
    assert torch.equal(parts_of(numbers, 3).double().sum(0), numbers.double())


@pytest.mark.parametrize("keeps", [True, False])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_a_split_product_is_near_the_one_in_float64(dtype, keeps, monkeypatch):
    monkeypatch.setattr(tensor_cores, "_SPANS", {2: 40, 3: 24})
    monkeypatch.setattr(tensor_cores, "_WIDE", 30)
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(30, 64).to(dtype), torch.randn(30), torch.randn(2, 40, 64)
    split = SplitArithmetic(tiny.causal(**SMALL))
    split.keeps_weights, product = keeps, split.product(weight.to(DEVICE), bias.to(DEVICE))
    expected = inputs.double() @ weight.double().T + bias
    for split.parts, within in ((2, 3e-4), (3, 2e-5)):
        assert (product(inputs.to(DEVICE)).cpu() - expected).abs().max() < within


@pytest.mark.parametrize(
    ("model_type", "dtype"),
    [("llama", torch.bfloat16), ("gpt2", torch.float32), ("gpt_oss", torch.bfloat16)],
)
def test_a_checkpoint_is_multiplied_in_parts_as_it_is_stored(
    cores, words, tmp_path, monkeypatch, model_type, dtype
):
    experts = {"num_local_experts": 4, "num_experts_per_tok": 2} if model_type == "gpt_oss" else {}
    tiny.causal(model_type, **SMALL | experts).to(dtype).save_pretrained(tmp_path)
    words.save_pretrained(tmp_path)
    loaded, seen, product = load_model(tmp_path), [], tensor_cores._product
    monkeypatch.setattr(tensor_cores, "_product", lambda *a: seen.append(a[:2]) or product(*a))
    wide = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, dtype=torch.float32)
    assert totals(loaded) == plain(wide, words)
    details = loaded.info.details
    assert (details["scoring"], details["products"]) == ("prefix-tree", "2 bfloat16 parts")
    assert {each.dtype for two in seen for each in two} == {torch.bfloat16}
    if dtype == torch.bfloat16:  # No weight was copied.
        held = (getattr(each, "stored", each) for each in loaded.network.model.parameters())
        places = {each.untyped_storage().data_ptr() for each in held}
        assert {weight.untyped_storage().data_ptr() for _, weight in seen} <= places
    (reply,) = answers(loaded, [Generate.of("Bakers", Decoding(6, 0), is_chat=False)])
    ids = words("Bakers", return_tensors="pt")
    written = wide.generate(**ids, max_new_tokens=6, do_sample=False, pad_token_id=0)[0]
    assert "Bakers" + reply.text == words.decode(written, skip_special_tokens=True)


def test_a_model_that_two_parts_would_move_gets_three_or_float32(cores, words, monkeypatch):
    model = tiny.causal("gpt2", **SMALL)
    with torch.no_grad():  # As in gpt2, all the logits lie far from zero.
        model.transformer.ln_f.bias[0], model.lm_head.weight[:, 0] = 50.123, 1.2345
        model.lm_head.weight[:, 0] += torch.linspace(0, 0.01, 500)
    loaded = load_model(model, words, device=DEVICE)
    assert loaded.info.details["products"] == "3 bfloat16 parts"
    assert totals(loaded) == plain(model, words)
    monkeypatch.setattr(placement, "half_products", lambda _: 4)  # Three parts take six products.
    assert "products" not in load_model(model, words, device=DEVICE).info.details


@pytest.mark.parametrize("fault", ["rounds", "raises", "gives nan"])
def test_a_faulty_kernel_is_found_at_load_and_left_out(cores, words, monkeypatch, fault):
    def product(inputs, weight, total):
        if fault == "raises":
            raise NotImplementedError
        found = (inputs @ weight.T).float() * (1 if fault == "rounds" else torch.nan)
        return found if total is None else total.add_(found)

    monkeypatch.setattr(tensor_cores, "_product", product)
    loaded = load_model(model := tiny.causal("llama", **SMALL), words, device=DEVICE)
    assert "products" not in loaded.info.details
    assert totals(loaded) == plain(model, words, 3e-4)


@pytest.mark.parametrize(
    "auto_class",
    [transformers.AutoModelForMaskedLM, transformers.AutoModelForQuestionAnswering],
)
def test_encoders_are_split_too(cores, auto_class):
    model, words = tiny.masked(auto_class=auto_class), tiny.tokenizer("bert-base-cased")
    assert "products" in load_model(model, words, device=DEVICE).info.details


def test_a_pass_over_the_tree_copies_nothing_to_the_host(monkeypatch):
    """A tensor on the meta device has no values, so any such copy raises."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    model = recast(tiny.causal("llama", **SMALL).bfloat16(), torch.float32, "meta", widens=True)
    network = Network(model)
    network.split = SplitArithmetic(model)
    network.head = SlicedHead(model.lm_head, network.split.product)
    segments = [left_to_right((0,), (1, 2, at, at + 1)) for at in range(40)]
    started = next(prefix_tree.read_tree(network, segments, in_blocks=True))
    with pytest.raises(NotImplementedError, match="meta"):
        list(started)


def test_answers_are_handed_over_and_texts_tokenised_while_a_batch_runs(words, monkeypatch):
    loaded = load_model(model := tiny.causal("llama", **SMALL), words)
    assert not loaded.queues_passes
    loaded.network.is_asynchronous = True
    assert loaded.queues_passes
    monkeypatch.setattr(language, "_LEAST_AHEAD", 3)
    monkeypatch.setattr(forward, "_CPU_TOKENS", 8)
    assert totals(loaded) == plain(model, words)
    running, overlapped = set(), []
    start, wait, encode = forward.Pending.__init__, forward.Pending.__array__, words.__call__

    def started(pending, values):
        start(pending, values)
        running.add(pending)

    def waited(pending, *_, **__):
        running.discard(pending)
        return wait(pending)

    def tokenised(texts):
        overlapped.append(bool(running))
        return encode(texts, add_special_tokens=False)

    monkeypatch.setattr(forward.Pending, "__init__", started)
    monkeypatch.setattr(forward.Pending, "__array__", waited)
    monkeypatch.setattr(loaded.tokenizer, "batch", tokenised)
    handed = [bool(running) for batch in loaded.answer(list(map(Likelihood, TEXTS))) if batch]
    assert overlapped == [False, True]
    assert len(handed) > 1 and handed == [True] * (len(handed) - 1) + [False]


@needs_gpu
@pytest.mark.parametrize("model_type", FAMILIES)
def test_a_family_scores_and_writes_on_a_gpu_as_on_a_cpu(model_type, words, tmp_path):
    way, settings = FAMILIES[model_type]
    tiny.causal(model_type, **SMALL | settings).bfloat16().save_pretrained(tmp_path)
    words.save_pretrained(tmp_path)
    loaded = load_model(tmp_path)
    wide = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, dtype=torch.float32)
    assert totals(loaded) == plain(wide, words)
    assert (loaded.network.device.type, loaded.info.details["scoring"]) == ("cuda", way)
    asked = [
        Generate.of(text, Decoding(6, top_p=0.9, seed=seed), is_chat=False)
        for seed, text in enumerate(TEXTS)
    ]
    assert answers(loaded, asked) == answers(load_model(tmp_path, device="cpu"), asked)


@needs_gpu
def test_a_gpu_that_fills_up_gives_the_same_scores(words):
    model = tiny.causal("llama", **SMALL, intermediate_size=16384)
    loaded = load_model(model, words, device=DEVICE)
    asked = [Likelihood(f"{at} {text}") for at in range(200) for text in TEXTS]
    expected, whole = answers(loaded, asked), loaded.network.batch_tokens
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 2**28
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        found = answers(loaded, asked)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert loaded.network.batch_tokens < whole
    assert [e.total for e in found] == pytest.approx([e.total for e in expected], abs=2e-3)
