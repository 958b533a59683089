"""Models that do not fit. Several CPU devices stand in for GPUs, and a stated size for memory."""

from dataclasses import replace

import peft
import pytest
import tiny
import torch
import transformers
from support import answers

from evenhand.core.requests import Decoding, Generate, Likelihood, NextSentence
from evenhand.core.responses import Unanswered
from evenhand.errors import OutOfMemory
from evenhand.models.local.engine.oom import within_memory
from evenhand.models.local.loading import loader, placement
from evenhand.models.local.loading.loader import load_model
from evenhand.models.local.loading.upcast import Upcast

TEXTS = [f"{who} {what}" for who in ("Bakers", "Old pilots") for what in ("sing.", "are late " * 9)]
REQUESTS = list(map(Likelihood, TEXTS))
WRITING = [Generate.of("Bakers are", Decoding(4, seed=seed), is_chat=False) for seed in range(3)]
SMALL = {"vocab_size": 300, "bos_token_id": 0, "eos_token_id": 0}


@pytest.fixture(scope="module")
def words():
    """A small vocabulary, so that the layers and not the embeddings make up a model's size."""
    return tiny.tokenizer().train_new_from_iterator(TEXTS, 300)


@pytest.fixture
def save(tmp_path, words):
    def saved(model_type="llama", dtype=torch.bfloat16, **settings):
        model = tiny.causal(model_type, **SMALL | settings).to(dtype)
        model.save_pretrained(tmp_path / "model", max_shard_size="30KB")
        words.save_pretrained(tmp_path / "model")
        return tmp_path / "model", sum(each.numel() for each in model.parameters())

    return saved


@pytest.fixture
def machine(monkeypatch):
    # A tensor on cpu:1 says that it is on cpu, which accelerate's setter cannot make sense of.
    monkeypatch.setattr("accelerate.hooks.set_module_tensor_to_device", lambda *_, **__: None)

    def with_room(size, devices=1):
        monkeypatch.setattr(placement, "free_memory", lambda _: int(size))
        if devices > 1:
            several = [torch.device("cpu", at) for at in range(devices)]
            monkeypatch.setattr(loader, "devices_named", lambda _: several)

    return with_room


def numbers(model, requests=REQUESTS):
    return [value for answer in answers(model, requests) for value in answer.text]


def plain(model, words):
    return [value for text in TEXTS for value in tiny.plain_causal(model, [0, *words.encode(text)])]


def held_bytes(model):
    weights = (getattr(each, "stored", each) for each in model.network.model.parameters())
    return sum(each.numel() * each.itemsize for each in weights)


# Between them: scaled embeddings, a capped head, stored sines, experts, and weights read directly.
@pytest.mark.parametrize("model_type", ["gpt2", "llama", "gemma2", "gptj", "mixtral", "mamba"])
def test_half_precision_storage_changes_no_answer(save, machine, model_type):
    folder, weights = save(model_type, torch.float16 if model_type == "gpt2" else torch.bfloat16)
    roomy = load_model(folder, device="cpu")
    machine(3 * weights)
    tight = load_model(folder, device="cpu")
    assert not any(isinstance(each, Upcast) for each in roomy.network.model.parameters())
    assert held_bytes(tight) < 0.52 * held_bytes(roomy)
    assert tight.info.dtype == "float32" and tight.info.details["stored_in"].endswith("float16")
    assert tight.info.details["scoring"] == roomy.info.details["scoring"]
    assert tight.info.fingerprint == roomy.info.fingerprint
    assert numbers(tight) == pytest.approx(numbers(roomy), abs=1e-5)
    assert answers(tight, WRITING) == answers(roomy, WRITING)


def test_a_model_that_rescales_its_own_weights_can_be_stored_in_half_precision(save, machine):
    folder, weights = save("rwkv", attention_hidden_size=32, context_length=128, rescale_every=1)
    roomy = load_model(folder, device="cpu")
    machine(3 * weights)
    tight = load_model(folder, device="cpu")
    assert tight.info.details["stored_in"] == "bfloat16"
    assert numbers(tight) == pytest.approx(numbers(roomy), abs=1e-5)


def test_a_model_that_casts_to_its_weights_type_still_computes_in_float32(tmp_path, machine):
    sizes = {"d_model": 16, "d_ff": 32, "d_kv": 4, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(**sizes, decoder_start_token_id=0)
    tiny.loud(transformers.T5ForConditionalGeneration(config)).bfloat16().save_pretrained(tmp_path)
    roomy = load_model(tmp_path, tiny.tokenizer("t5-small"), device="cpu")
    machine(1)
    tight = load_model(tmp_path, tiny.tokenizer("t5-small"), device="cpu")
    assert tight.info.details["stored_in"] == "bfloat16"
    assert numbers(tight) == pytest.approx(numbers(roomy), abs=1e-5)


def test_float32_weights_are_never_narrowed_whatever_the_config_says(save, machine):
    folder, _ = save(dtype=torch.float32)
    expected, config = numbers(load_model(folder)), folder / "config.json"
    config.write_text(config.read_text().replace('"float32"', '"bfloat16"'))
    machine(1)
    tight = load_model(folder, device="cpu")
    assert "stored_in" not in tight.info.details
    assert numbers(tight) == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_adapters_own_float32_layers_survive_a_half_precision_base(save, machine, tmp_path):
    folder, weights = save()
    base = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    config = peft.LoraConfig(init_lora_weights=False, modules_to_save=["lm_head"])
    adapted = peft.get_peft_model(base, config).eval()
    adapted.lm_head.modules_to_save["default"].weight.data *= 1.0371
    adapted.save_pretrained(tmp_path / "adapter")
    machine(3 * weights)
    tight = load_model(tmp_path / "adapter", device="cpu")
    assert tight.info.details["stored_in"] == "bfloat16"
    assert numbers(tight) == pytest.approx(plain(adapted, tight.tokenizer.source), abs=1e-4)


def test_a_loaded_half_precision_model_with_no_room_for_a_copy_lends_its_weights(machine, words):
    model = tiny.causal(**SMALL).bfloat16()
    machine(1)
    tight = load_model(model, words)
    assert tight.network.model.lm_head.weight.stored.data_ptr() == model.lm_head.weight.data_ptr()
    found = numbers(tight)
    assert {each.dtype for each in model.parameters()} == {torch.bfloat16}
    assert found == pytest.approx(plain(model.float(), words), abs=1e-4)


@pytest.mark.parametrize(("bytes_each", "storage"), [(2.2, None), (1.1, "bfloat16")])
def test_a_model_too_large_for_one_device_is_spread(save, machine, bytes_each, storage):
    folder, weights = save("gpt2", num_hidden_layers=9)
    whole = load_model(folder, device="cpu")
    machine(bytes_each * weights * (0.9 if storage else 1), devices=3)
    spread = load_model(folder)
    assert set(spread.network.model.hf_device_map.values()) == {"cpu:0", "cpu:1", "cpu:2"}
    assert spread.info.details.get("stored_in") == storage
    assert spread.info.details["scoring"] == "prefix-tree"
    assert spread.info.fingerprint == whole.info.fingerprint
    assert numbers(spread) == pytest.approx(numbers(whole), abs=1e-5)
    assert answers(spread, WRITING) == answers(whole, WRITING)


def test_a_model_too_large_for_all_devices_is_refused_with_its_size(save, machine):
    folder, weights = save(dtype=torch.float32)
    machine(weights, devices=2)
    with pytest.raises(OutOfMemory, match=f"take {4 * weights / 1e9:.3g} GB.*--dtype bfloat16"):
        load_model(folder)


def test_a_users_spread_model_is_scored_on_the_tree_and_left_as_it_was(save, words, machine):
    folder, _ = save("gpt2")
    places = dict.fromkeys(["lm_head", "transformer"], "cpu:0") | {"transformer.h.1": "cpu:1"}
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, device_map=places)
    loaded = load_model(model, words)
    assert loaded.info.details["scoring"] == "prefix-tree" and loaded.info.fingerprint
    assert numbers(loaded) == pytest.approx(numbers(load_model(folder)), abs=1e-4)
    assert model.dtype == torch.bfloat16


@pytest.mark.parametrize("model_type", ["llama", "gemma2"])
def test_the_head_stays_float32_in_bfloat16(save, words, model_type):
    folder, _ = save(model_type)
    loaded = load_model(folder, device="cpu", dtype="bfloat16")
    logits = loaded.network.logits({"input_ids": torch.tensor([words.encode(TEXTS[0])])})
    assert logits.dtype == torch.float32
    assert (logits != logits.bfloat16()).float().mean() > 0.9


@pytest.mark.parametrize("stored", [torch.bfloat16, torch.float32])
def test_the_exact_twin_of_a_half_precision_model_is_the_float32_model(save, stored):
    folder, _ = save(dtype=stored)
    half, wide = (load_model(folder, device="cpu", dtype=each) for each in ("bfloat16", "float32"))
    before = numbers(half)
    assert numbers(half.exact()) == pytest.approx(numbers(wide), abs=1e-5)
    assert before != pytest.approx(numbers(wide), abs=1e-3)
    assert numbers(half) == before
    if stored == torch.bfloat16:
        first, second = (each.network.model.lm_head.weight for each in (half, half.exact()))
        assert first.data_ptr() == second.stored.data_ptr()


def test_the_next_sentence_head_serves_a_half_precision_model(tmp_path):
    tiny.masked(auto_class=transformers.AutoModelForPreTraining).save_pretrained(tmp_path)
    request = [NextSentence(*TEXTS[::2])]
    half = load_model(tmp_path, tiny.tokenizer("bert-base-cased"), device="cpu", dtype="bfloat16")
    assert numbers(half, request) == pytest.approx(numbers(half.exact(), request), abs=0.2)


@pytest.fixture
def cramped(words):
    """A model whose forward pass runs out of memory above so many tokens."""

    def loaded(tokens, model_type="gpt2"):
        model = tiny.causal(model_type, **SMALL)
        ours, sizes = load_model(model, words), []

        def check(_, inputs):
            sizes.append(inputs[0].numel())
            if sizes[-1] > tokens:
                raise torch.OutOfMemoryError("CUDA out of memory.")

        expected = load_model(tiny.causal(model_type, **SMALL), words)
        model.get_input_embeddings().register_forward_pre_hook(check)
        return ours, expected, sizes

    return loaded


@pytest.mark.parametrize("model_type", ["gpt2", "bloom"])
def test_out_of_memory_shrinks_the_batch_and_changes_no_score(cramped, model_type):
    ours, roomy, sizes = cramped(100, model_type)
    requests = [Likelihood(f"{at} bakers sing") for at in range(100, 200)]
    found = [pair for batch in ours.answer(requests) for pair in batch]
    assert sorted(at for at, _ in found) == list(range(100)) and max(sizes) > 100
    sizes.clear()
    assert numbers(ours, requests) == pytest.approx(numbers(roomy, requests), abs=1e-4)
    assert 50 < max(sizes) <= 100


def test_out_of_memory_changes_no_reply(cramped):
    ours, roomy, sizes = cramped(40)
    requests = [replace(WRITING[0], decoding=Decoding(4, seed=seed)) for seed in range(100)]
    assert answers(ours, requests) == answers(roomy, requests)
    assert max(sizes) == 100


def test_a_text_that_does_not_fit_alone_fails_alone(cramped):
    ours, roomy, _ = cramped(40)
    requests = [*REQUESTS[::2], Likelihood("7 " * 40), *REQUESTS[::2]]
    found = answers(ours, requests)
    assert isinstance(found[2], Unanswered) and "memory" in found.pop(2).reason
    assert [value for each in found for value in each.text] == pytest.approx(
        numbers(roomy, REQUESTS[::2] * 2), abs=1e-4
    )
    assert ours.network.batch_tokens == roomy.network.batch_tokens


def test_a_device_with_room_for_nothing_stops_the_run(cramped):
    with pytest.raises(OutOfMemory, match="does not fit on cpu"):
        answers(cramped(0)[0], [Likelihood(f"{at} bakers") for at in range(100)])


def test_windows_way_of_saying_that_memory_is_full_is_known():
    said = "DefaultCPUAllocator: not enough memory: you tried to allocate 9 bytes."
    with pytest.raises(OutOfMemory), within_memory(torch.device("cpu")):
        raise RuntimeError(said)


def test_the_head_leaves_no_large_number_to_the_devices_unique(monkeypatch):
    """Apple's GPUs can mistake those above 2**24, which GPT-2 reaches at 334 places."""
    model, texts = tiny.causal(), [f"{at} " + "and so on " * 20 for at in range(8)]
    loaded = load_model(model, tiny.tokenizer())
    for owner in (torch, torch.Tensor):
        monkeypatch.setattr(owner, "unique", None)
    for text, found in zip(texts, answers(loaded, list(map(Likelihood, texts))), strict=True):
        expected = tiny.plain_causal(model, [50256, *tiny.tokenizer().encode(text)])
        assert found.text == pytest.approx(expected, abs=1e-3)


def test_a_container_s_limit_bounds_the_free_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "_CGROUP", tmp_path)
    (tmp_path / "memory.stat").write_text("anon 300\nfile 600\n")
    (tmp_path / "memory.max").write_text("1000\n")
    assert placement.free_memory(torch.device("cpu")) == 700
    (tmp_path / "memory.max").write_text("max\n")
    assert placement.free_memory(torch.device("cpu")) > 10**6
