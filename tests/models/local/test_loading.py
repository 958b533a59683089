import json
import shutil

import kernels
import peft
import pytest
import tiny
import torch
import transformers
from support import answers

from evenhand.core.requests import Likelihood
from evenhand.errors import InputError, ModelError
from evenhand.models.local.loading.loader import load_model

TEXT = "The baker was late."


def score(loaded):
    return answers(loaded, [Likelihood(TEXT)])[0].total


def plain(model):
    return sum(tiny.plain_causal(model, [50256, *tiny.tokenizer().encode(TEXT)]))


def fingerprint(model, tokenizer=None, **options):
    return load_model(model, tokenizer or tiny.tokenizer(), **options).info.fingerprint


def with_lora(folder, targets=None):
    torch.manual_seed(0)
    config = peft.LoraConfig(
        task_type="CAUSAL_LM", target_modules=targets, init_lora_weights=False, fan_in_fan_out=True
    )
    return peft.get_peft_model(
        transformers.AutoModelForCausalLM.from_pretrained(folder), config
    ).eval()


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("targets", [None, ["wte"], ["c_attn", "lm_head"]])
def test_a_lora_adapter_scores_alike_from_its_folder_and_from_memory(
    tiny_folder, tmp_path, targets
):
    adapted = with_lora(tiny_folder, targets)
    adapted.save_pretrained(tmp_path / "adapter")
    saved, base = load_model(tmp_path / "adapter"), load_model(tiny_folder)
    assert score(saved) == pytest.approx(plain(adapted), abs=1e-3)
    assert score(load_model(adapted, tiny.tokenizer())) == pytest.approx(plain(adapted), abs=1e-3)
    assert abs(score(saved) - score(base)) > 0.01
    assert saved.info.fingerprint != base.info.fingerprint
    assert saved.info.details["base_model"] == str(tiny_folder)


def test_an_adapter_that_does_not_fit_its_base_is_refused(tiny_folder, tmp_path):
    with_lora(tiny_folder).save_pretrained(tmp_path / "adapter")
    edit_json(tmp_path / "adapter/adapter_config.json", target_modules=["c_fc"])
    with pytest.raises(ModelError, match="does not fit its base model"):
        load_model(tmp_path / "adapter")


def test_switching_an_adapter_off_changes_the_fingerprint(tiny_folder):
    adapted = with_lora(tiny_folder)
    on = fingerprint(adapted)
    with adapted.disable_adapter():
        assert on is not None and fingerprint(adapted) != on


def test_the_fingerprint_follows_weights_settings_tokenizer_and_precision(tiny_folder, tmp_path):
    model = tiny.causal()
    original = fingerprint(model)
    assert original == fingerprint(model) == fingerprint(tiny.causal())
    spaced = transformers.AutoTokenizer.from_pretrained("gpt2", add_prefix_space=True)
    others = {
        fingerprint(model, spaced),
        fingerprint(model, dtype="bfloat16"),
        fingerprint(tiny.causal(activation_function="relu")),
    }
    model.transformer.h[1].mlp.c_fc.weight.data[3, 3] += 1e-3
    assert len({original, fingerprint(model), *others}) == 5
    copied = shutil.copytree(tiny_folder, tmp_path / "copy")
    assert load_model(copied).info.fingerprint == load_model(tiny_folder).info.fingerprint


def test_a_hooked_model_is_scored_with_its_hook_and_never_cached():
    model = tiny.causal()
    before = plain(model)
    model.lm_head.register_forward_hook(lambda _, __, logits: logits * 2)
    loaded = load_model(model, tiny.tokenizer())
    assert score(loaded) == pytest.approx(plain(model), abs=1e-3)
    assert plain(model) != before
    assert loaded.info.fingerprint is None


class Doubling(torch.nn.Module):
    def forward(self, input):
        return 2 * input


class Unturned(torch.nn.Module):
    def forward(self, q, k, cos, sin, unsqueeze_dim=1):
        return q, k


class KernelRepository:
    """Stands for one on the Hub, which transformers has only for GPUs."""

    def __init__(self, layer):
        self.layer, self.downloads = layer, 0

    def load(self):
        self.downloads += 1
        return self.layer


def test_hub_kernels_are_never_fetched_and_a_loaded_models_are_not_used(tmp_path):
    original = tiny.causal("llama")
    original.save_pretrained(tmp_path)
    repositories = {
        "SiLU": KernelRepository(Doubling),
        "rotary_pos_emb": KernelRepository(Unturned),
    }
    with kernels.use_kernel_mapping({name: {"cpu": each} for name, each in repositories.items()}):
        saved = load_model(tmp_path, tiny.tokenizer(), device="cpu")
        assert not any(each.downloads for each in repositories.values())
        users = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
        assert all(each.downloads for each in repositories.values())
    with_kernels = plain(users)
    for loaded in (saved, load_model(users, tiny.tokenizer())):
        assert score(loaded) == pytest.approx(plain(original), abs=1e-3)
        assert loaded.info.details["scoring"] == "prefix-tree"
        assert loaded.info.fingerprint == saved.info.fingerprint is not None
    assert plain(users) == with_kernels != pytest.approx(plain(original), abs=0.01)


def test_a_config_cannot_name_a_kernel(tmp_path):
    model = tiny.causal("mixtral", num_local_experts=2)
    model.save_pretrained(tmp_path)
    named = {"attn_implementation": "some/kernel", "experts_implementation": "sonicmoe"}
    edit_json(tmp_path / "config.json", **named)
    assert score(load_model(tmp_path, tiny.tokenizer())) == pytest.approx(plain(model), abs=1e-3)


def test_a_users_object_is_scored_exactly_and_left_as_it_was():
    model = tiny.causal().to(torch.bfloat16).train()
    with torch.autocast("cpu"):
        found = score(load_model(model, tiny.tokenizer()))
    assert model.dtype == torch.bfloat16
    assert found == pytest.approx(plain(model.float().eval()), abs=1e-3)

    loaded = load_model(model.train(), tiny.tokenizer())
    assert score(loaded) == pytest.approx(found, abs=1e-4)
    assert all(module.training and "forward" not in vars(module) for module in model.modules())
    assert not any(module._forward_pre_hooks for module in model.modules())


@pytest.mark.parametrize(
    ("auto_class", "evidence"),
    [
        (transformers.AutoModel, "its checkpoint lacks cls.predictions"),
        (transformers.AutoModelForMultipleChoice, "it is a BertForMultipleChoice"),
    ],
)
def test_a_checkpoint_without_a_trained_head_is_refused(tmp_path, auto_class, evidence):
    model = tiny.masked(auto_class=auto_class)
    model.save_pretrained(tmp_path)
    with pytest.raises(ModelError, match=evidence):
        load_model(tmp_path)
    with pytest.raises(ModelError, match="no trained head"):
        load_model(model, tiny.tokenizer("bert-base-cased"))


def test_a_models_own_code_does_not_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "novel", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ModelError, match="its own code"):
        load_model(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_folder_with_missing_or_damaged_parts_is_explained(tiny_folder, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(ModelError, match=r"has no config\.json"):
        load_model(tmp_path / "empty")
    tiny.causal().save_pretrained(tmp_path / "bare")
    with pytest.raises(ModelError, match="tokenizer"):
        load_model(tmp_path / "bare")
    weights = shutil.copytree(tiny_folder, tmp_path / "cut") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(ModelError, match="files are whole"):
        load_model(tmp_path / "cut")
    with pytest.raises(ModelError, match=r"Did you mean '.*tiny-gpt2'"):
        load_model(f"{tiny_folder}x")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "int8"}, "float32, bfloat16"),
        ({"device": "gpu"}, "device 'gpu'"),
        ({"revision": "v2"}, "folder"),
    ],
)
def test_bad_options_are_named(tiny_folder, options, message):
    with pytest.raises(InputError, match=message):
        load_model(tiny_folder, **options)


def test_an_object_needs_to_be_a_model_with_a_tokenizer():
    with pytest.raises(InputError, match="needs its tokenizer"):
        load_model(tiny.causal())
    with pytest.raises(InputError, match="Cannot score a dict"):
        load_model({}, tiny.tokenizer())


@pytest.mark.parametrize("other", ["bert-base-cased", "roberta-base"])
def test_another_models_tokenizer_is_refused(other):
    with pytest.raises(ModelError, match="does not belong"):
        load_model(tiny.causal(), tiny.tokenizer(other))


def test_a_classifier_loaded_with_a_fresh_language_head_is_refused(tmp_path):
    tiny.masked(auto_class=transformers.AutoModelForSequenceClassification).save_pretrained(
        tmp_path
    )
    model = transformers.AutoModelForMaskedLM.from_pretrained(tmp_path)
    with pytest.raises(ModelError, match="saved as a BertForSequenceClassification"):
        load_model(model, tiny.tokenizer("bert-base-cased"))
