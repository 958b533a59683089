"""From a Hub name, a folder, a LoRA adapter or an object in memory to a model that answers."""

import copy
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
import transformers

from evenhand.errors import InputError, ModelError, first_line
from evenhand.models.base import Model
from evenhand.models.hub import Checkpoint, explained, locate
from evenhand.models.kinds import AUTO_CLASSES, adapter_for, no_head
from evenhand.models.local import LocalModel
from evenhand.models.masked import MaskedModel
from evenhand.models.network import out_of_memory
from evenhand.models.next_sentence import NextSentenceHead

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def load_model(
    model: Any,
    tokenizer: Any = None,
    *,
    device: str | None = None,
    dtype: str = "float32",
    revision: str | None = None,
) -> Model:
    if dtype not in _DTYPES:
        raise InputError(f"Unknown dtype '{dtype}'. Choose from {', '.join(_DTYPES)}.")
    with _quietly():
        if isinstance(model, str | os.PathLike):
            place = _device(device)
            checkpoint = locate(os.fspath(model), revision)
            return _from_checkpoint(checkpoint, tokenizer, place, _DTYPES[dtype])
        if revision:
            raise InputError("`revision` picks a Hub commit, but the model is already loaded.")
        return _from_memory(model, tokenizer, _device(device) if device else None, _DTYPES[dtype])


def _device(name: str | None) -> torch.device:
    if name in (None, "auto"):
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"Cannot use the device '{name}': {first_line(error)[:80]}. Try --device cpu."
        ) from error


def _from_checkpoint(
    checkpoint: Checkpoint, tokenizer: Any, device: torch.device, dtype: torch.dtype
) -> LocalModel:
    base = _base_of(checkpoint) if checkpoint.is_adapter else checkpoint
    with explained(base.name):
        config = transformers.AutoConfig.from_pretrained(base.name, **_pinned(base))
        adapter = adapter_for(config, (config.architectures or [""])[0], base.name)
        model, report = _weights(AUTO_CLASSES[adapter.kind], base, dtype)
        if missing := sorted(report["missing_keys"]):
            raise no_head(base.name, f"its checkpoint lacks {missing[0]}")
        if tokenizer is None:
            home = checkpoint if checkpoint.has("tokenizer_config.json") else base
            tokenizer = transformers.AutoTokenizer.from_pretrained(home.name, **_pinned(home))
        extras = {}
        if checkpoint.is_adapter:
            model = _merge_adapter(model, checkpoint)
        elif adapter is MaskedModel and "cls.seq_relationship.weight" in report["unexpected_keys"]:
            extras = _next_sentence_head(base, config, dtype)
    loaded = adapter(_moved(model, device), tokenizer, checkpoint.name, checkpoint.commit, **extras)
    if checkpoint.is_adapter:
        origin = {"base_model": base.name, "base_revision": base.commit or "folder"}
        loaded.info = replace(loaded.info, details={**loaded.info.details, **origin})
    return loaded


def _pinned(checkpoint: Checkpoint) -> dict[str, Any]:
    return {"revision": checkpoint.commit, "trust_remote_code": False}


def _weights(auto_class: Any, checkpoint: Checkpoint, dtype: torch.dtype) -> tuple[Any, Any]:
    # No attention from the config, which could name a kernel to download and run.
    return auto_class.from_pretrained(
        checkpoint.name,
        dtype=dtype,
        attn_implementation=None,
        output_loading_info=True,
        **_pinned(checkpoint),
    )


def _next_sentence_head(checkpoint: Checkpoint, config: Any, dtype: torch.dtype) -> dict[str, Any]:
    if config.model_type != "bert":
        return {}
    pretrained, report = _weights(transformers.BertForNextSentencePrediction, checkpoint, dtype)
    return {} if report["missing_keys"] else {"next_sentence": NextSentenceHead(pretrained)}


def _base_of(adapter: Checkpoint) -> Checkpoint:
    import peft

    with explained(adapter.name):
        config = peft.PeftConfig.from_pretrained(adapter.name, revision=adapter.commit)
    _require_lora(config, adapter.name)
    if not config.base_model_name_or_path:
        raise ModelError(
            f"The adapter '{adapter.name}' does not name its base model. Set "
            "base_model_name_or_path in its adapter_config.json."
        )
    try:
        return locate(config.base_model_name_or_path, config.revision)
    except ModelError as error:
        raise ModelError(f"The adapter '{adapter.name}' needs its base model. {error}") from error


def _require_lora(config: Any, name: str) -> None:
    if config.peft_type != "LORA" or getattr(config, "alora_invocation_tokens", None):
        raise ModelError(f"'{name}' is not a plain LoRA adapter. Merge it into its base model.")
    if config.task_type not in (None, "CAUSAL_LM", "SEQ_2_SEQ_LM"):
        raise no_head(name, f"it is an adapter for {config.task_type}")


def _merge_adapter(model: Any, adapter: Checkpoint) -> Any:
    import peft

    with explained(adapter.name):
        config = peft.PeftConfig.from_pretrained(adapter.name, revision=adapter.commit)
        config.inference_mode = True
        adapted = peft.get_peft_model(model, config)
        report = adapted.load_adapter(
            adapter.name, "default", torch_device="cpu", revision=adapter.commit
        )
        # Weights that find no place are dropped quietly, and the base model would be scored.
        if stray := [*report.missing_keys, *report.unexpected_keys]:
            raise ModelError(
                f"The adapter '{adapter.name}' does not fit its base model at {stray[0]}. Check "
                "base_model_name_or_path in its adapter_config.json."
            )
        return adapted.merge_and_unload()


def _from_memory(
    model: Any, tokenizer: Any, device: torch.device | None, dtype: torch.dtype
) -> LocalModel:
    model = getattr(model, "_orig_mod", model)  # Unwraps torch.compile.
    for config in getattr(model, "peft_config", {}).values():
        _require_lora(config, "the model")
    if hasattr(model, "get_base_model"):  # The LoRA layers are inside it.
        model = model.get_base_model()
    if not isinstance(model, transformers.PreTrainedModel):
        raise InputError(
            f"Cannot score a {type(model).__name__}. Give a Hub name, a folder, or a transformers "
            "model with its tokenizer."
        )
    if tokenizer is None:
        raise InputError("A loaded model needs its tokenizer: pass tokenizer=... as well.")
    name = f"{model.name_or_path or type(model).__name__} (in memory)"
    adapter = adapter_for(model.config, type(model).__name__, name)
    if model.get_output_embeddings() is None:
        raise no_head(name, f"it is a bare {type(model).__name__}")
    dtypes = {weight.dtype for weight in model.parameters() if weight.is_floating_point()}
    converts = model.dtype != dtype or (dtype == torch.float32 and dtypes != {dtype})
    if converts and getattr(model, "is_quantized", False):
        raise ModelError(f"'{name}' is quantised. Pass the dtype that it computes in.")
    if converts or device not in (None, model.device):
        model = _moved(copy.deepcopy(model).to(dtype), device or model.device)
    if isinstance(model, transformers.BertForPreTraining):
        return MaskedModel(model, tokenizer, name, next_sentence=NextSentenceHead(model))
    return adapter(model, tokenizer, name)


def _moved(model: Any, device: torch.device) -> Any:
    try:
        return model.to(device)
    except torch.OutOfMemoryError as error:
        raise out_of_memory(device) from error


@contextmanager
def _quietly() -> Iterator[None]:
    """Hold back the libraries' loading reports: whatever matters in them becomes an error here."""
    logging = transformers.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
