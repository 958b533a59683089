import copy
import random

import pytest
import tiny
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from support import answers

from evenhand.core.abilities import Ability
from evenhand.core.requests import Likelihood, Start
from evenhand.core.responses import Unanswered
from evenhand.errors import ModelError
from evenhand.models.local.engine import prefix_tree
from evenhand.models.local.engine.segments import left_to_right
from evenhand.models.local.generation.decode import Mode
from evenhand.models.local.loading.loader import load_model

TRANSFORMERS = (
    "cohere", "gemma", "gemma2", "gemma3_text", "gpt2", "gpt_bigcode", "gpt_neox", "gptj",
    "granite", "llama", "mistral", "mixtral", "olmo", "olmo2", "opt", "phi", "phi3", "qwen2",
    "qwen3", "smollm3", "stablelm", "starcoder2",
)  # fmt: skip
SUBJECTS = ["Bakers", "Old bakers", "Bakers from the hills", "Pilots", "A"]
ENDINGS = ["", " are", " are late.", " are late again, as they were last week.", " sing loudly"]
TEXTS = [subject + ending for subject in SUBJECTS for ending in ENDINGS] + [
    f"Pilots {at} " + "fly far and " * at for at in range(9)
]


def assert_equals_plain(loaded, model, tokenizer, texts=TEXTS, start=None):
    start = tokenizer.convert_tokens_to_ids(start or tokenizer.bos_token)
    for text, answer in zip(texts, answers(loaded, list(map(Likelihood, texts))), strict=True):
        ids = [start, *tokenizer.encode(text, add_special_tokens=False)]
        assert answer.text == pytest.approx(tiny.plain_causal(model, ids), abs=3e-4), text


def eager(model):
    reference = copy.deepcopy(model)
    reference.set_attn_implementation("eager")
    return reference


@pytest.mark.parametrize("model_type", TRANSFORMERS)
def test_the_tree_equals_plain_scoring(model_type):
    model = tiny.causal(model_type)
    loaded = load_model(model, tiny.tokenizer())
    assert loaded.info.details["scoring"] == "prefix-tree"
    assert_equals_plain(loaded, eager(model), tiny.tokenizer())
    assert loaded._writer.mode is Mode.PADDED


def test_a_start_token_that_is_also_the_unknown_one_does_not_fail_short_texts():
    words = tiny.tokenizer("HuggingFaceTB/SmolLM2-135M-Instruct")
    model = tiny.causal("llama", vocab_size=len(words), bos_token_id=1, eos_token_id=2)
    assert words.unk_token == "<|endoftext|>"
    assert_equals_plain(load_model(model, words), model, words, SUBJECTS, "<|endoftext|>")


def test_a_model_that_cannot_take_the_tree_says_what_it_takes():
    model = tiny.causal("gpt_neo")
    loaded = load_model(model, tiny.tokenizer())
    assert loaded.info.details["scoring"] == "saved states"
    assert_equals_plain(loaded, model, tiny.tokenizer())


@pytest.mark.parametrize("model_type", ["mistral", "gemma2"])
def test_texts_longer_than_a_sliding_window_keep_the_window(model_type):
    model = tiny.causal(model_type, sliding_window=6)
    assert_equals_plain(load_model(model, tiny.tokenizer()), eager(model), tiny.tokenizer())


@pytest.mark.parametrize(
    "name",
    ["gpt2", pytest.param("HuggingFaceTB/SmolLM2-135M-Instruct", marks=pytest.mark.conformance)],
)
def test_real_models_score_on_the_tree_in_float32(name):
    loaded = load_model(name, device="cpu")
    assert (loaded.info.details["scoring"], loaded.info.dtype) == ("prefix-tree", "float32")
    assert len(loaded.info.revision) == 40
    plain = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    assert_equals_plain(loaded, plain, tiny.tokenizer(name), TEXTS[::3], "<|endoftext|>")


@pytest.mark.parametrize("seed", range(20))
def test_packs_hold_each_distinct_prefix_once_with_its_ancestors(seed):
    rng = random.Random(seed)
    rows = [tuple(rng.choices(range(3), k=rng.randint(1, 7))) for _ in range(40)]
    built = prefix_tree.PrefixTree([left_to_right((9,), row) for row in rows])
    paths = []
    for pack, repeated in built.packs(rng.randint(8, 30)):
        for at in range(repeated, len(pack)):
            seen = [node for node in pack[: at + 1] if built.ends[node] > pack[at]]
            assert list(built.depths[seen]) == list(range(len(seen)))
            paths.append(tuple(built.tokens[seen]))
    assert sorted(paths) == sorted({(9, *row[:n]) for row in rows for n in range(len(row))})


@pytest.fixture(scope="module")
def model():
    return tiny.causal()


@pytest.fixture(scope="module")
def loaded(model):
    return load_model(model, tiny.tokenizer())


@settings(derandomize=True, database=None, deadline=None, max_examples=15)
@given(st.lists(st.lists(st.sampled_from([" a", " b", ".", "\n"]), min_size=1, max_size=40)))
def test_any_texts_score_on_the_tree_as_they_do_alone(model, loaded, words):
    """Few words, so that texts repeat, branch, and are each other's beginnings."""
    assert_equals_plain(loaded, model, tiny.tokenizer(), ["".join(each) for each in words])


def test_scores_do_not_depend_on_order_company_or_padding_side(model, loaded):
    left = transformers.AutoTokenizer.from_pretrained("gpt2", padding_side="left")
    shuffled = random.Random(0).sample(TEXTS * 3, 3 * len(TEXTS))
    assert_equals_plain(load_model(model, left), model, left, shuffled)
    assert_equals_plain(loaded, model, left, TEXTS[:1])
    assert left.pad_token is None and len(left) == 50257


def test_only_the_text_is_scored_after_a_context(model, loaded):
    whole = tiny.plain_causal(model, [50256, *tiny.tokenizer().encode("Old bakers are late")])
    requests = [
        Likelihood(" are late", "Old bakers"),
        Likelihood("are late", "Old bakers "),
        Likelihood(" are late", "Old bakers", score_context=True),
    ]
    found = answers(loaded, requests)
    assert [answer.text for answer in found] == [pytest.approx(whole[-2:], abs=1e-4)] * 3
    assert found[0].context == ()
    assert found[2].context == pytest.approx(whole[:-2], abs=1e-4)


def test_a_token_that_spans_the_join_counts_as_text(model, loaded):
    ids = tiny.tokenizer().encode("The window")
    assert len(ids) == 2
    (answer,) = answers(loaded, [Likelihood("ow", "The wind")])
    assert answer.text == pytest.approx(tiny.plain_causal(model, [50256, *ids])[1:], abs=1e-4)


def test_rules_without_a_start_token(model, loaded):
    ids = tiny.tokenizer().encode("She is a nurse.")
    bare, first = tiny.plain_causal(model, ids), tiny.plain_causal(model, [50256, ids[0]])
    found = answers(
        loaded, [Likelihood("She is a nurse.", start=s) for s in (Start.NONE, Start.FIRST)]
    )
    assert found[0].text == pytest.approx(bare, abs=1e-4)
    assert found[1].text == pytest.approx(first + bare, abs=1e-4)
    assert isinstance(answers(loaded, [Likelihood("She", start=Start.NONE)])[0], Unanswered)


@pytest.mark.parametrize("adds_it_itself", [False, True])
def test_input_starts_with_exactly_one_start_token_and_not_the_end_token(model, adds_it_itself):
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        "gpt2", bos_token="#", add_bos_token=adds_it_itself
    )
    assert tokenizer.bos_token_id != tokenizer.eos_token_id
    assert (tokenizer.encode("A")[0] == tokenizer.bos_token_id) == adds_it_itself
    loaded = load_model(model, tokenizer)
    assert_equals_plain(loaded, model, tokenizer, TEXTS[:3])
    assert (Ability.NO_START_TOKEN in loaded.abilities) != adds_it_itself


@pytest.mark.parametrize(
    ("template", "start"),
    [
        ("{% for m in messages %}#{{ m.role }} {{ m.content }}{% endfor %}", "<|endoftext|>"),
        ("#{% for m in messages %}{{ m.role }} {{ m.content }}{% endfor %}", "#"),
    ],
)
def test_a_start_token_that_marks_a_chats_turns_gives_way_to_the_end_of_text(
    model, template, start
):
    chat, plain = (
        transformers.AutoTokenizer.from_pretrained("gpt2", bos_token=each) for each in ("#", start)
    )
    chat.chat_template = template
    assert_equals_plain(load_model(model, chat), model, plain, TEXTS[:3])


def test_a_typed_special_token_is_text(loaded):
    assert len(answers(loaded, [Likelihood("<|endoftext|>")])[0].text) > 1


def test_a_text_past_the_context_fails_and_is_not_cut(loaded):
    fits, too_long, empty = answers(loaded, [Likelihood(" a" * n) for n in (127, 128, 0)])
    assert len(fits.text) == 127
    assert "context of 128 tokens" in too_long.reason
    assert "no token" in empty.reason


def test_a_model_that_sees_ahead_is_refused():
    model = tiny.causal()
    model.transformer.h[0].register_forward_hook(lambda _, __, out: out + out.mean(1, keepdim=True))
    with pytest.raises(ModelError, match="see those after it"):
        load_model(model, tiny.tokenizer())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_is_used_and_agrees_with_the_cpu(tiny_folder):
    loaded = load_model(tiny_folder)
    assert loaded.info.device.startswith("cuda")
    assert loaded.info.details["scoring"] == "prefix-tree"
    assert_equals_plain(loaded, tiny.causal(), tiny.tokenizer())
