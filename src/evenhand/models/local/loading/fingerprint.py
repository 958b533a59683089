"""A hash of everything in a local model that can change an answer."""

import json
from typing import Any

import torch
import transformers
import xxhash

from evenhand.models.local.engine.forward import Network
from evenhand.models.local.engine.tokenizer import Tokenizer

_PLACES = ("_name_or_path", "name_or_path", "hf_device_map")
_ROWS = 4096
_PLAIN = (bool, int, float, str)


def fingerprint(network: Network, tokenizer: Tokenizer, settings: object) -> str | None:
    """None where code that we cannot see takes part, so that such answers are never reused."""
    if not network.is_stock:
        return None
    model = network.model
    digest = xxhash.xxh3_128()
    hash_weights(digest, model)
    described = [
        settings,
        torch.__version__,
        transformers.__version__,
        network.device.type,
        {key: value for key, value in model.config.to_dict().items() if key not in _PLACES},
        [
            (name, type(module).__name__, plain_settings(module))
            for name, module in model.named_modules()
        ],
        _rules(tokenizer.source),
        tokenizer.source.special_tokens_map,
        tokenizer.opening,
        tokenizer.closing,
        tokenizer.source.model_max_length,
    ]
    digest.update(json.dumps(described, default=str).encode())
    return digest.hexdigest()


def hash_weights(digest: Any, module: torch.nn.Module) -> None:
    for name, tensor in (*module.named_parameters(), *module.named_buffers()):
        digest.update(repr((name, tensor.dtype, tensor.shape)).encode())
        for part in _parts(tensor.detach()):
            if part.is_cuda:  # Many times as fast as a copy to ordinary memory.
                part = torch.empty(part.shape, dtype=part.dtype, pin_memory=True).copy_(part)
            digest.update(part.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)


def _parts(tensor: torch.Tensor) -> list[torch.Tensor]:
    """So that a large table that is stored in half precision is never widened whole."""
    if tensor.ndim < 2:
        return [tensor]
    return [tensor[start : start + _ROWS] for start in range(0, len(tensor), _ROWS)]


def plain_settings(module: torch.nn.Module) -> dict[str, Any]:
    """Plain attributes, such as which LoRA adapter is on and how strongly."""
    return {
        key: value
        for key, value in sorted(vars(module).items())
        if key not in (*_PLACES, "training", "_use_kernels") and _is_plain(value)
    }


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(part) for key, part in value.items())
    return all(map(_is_plain, value)) if isinstance(value, list) else isinstance(value, _PLAIN)


def _rules(tokenizer: Any) -> Any:
    if not tokenizer.is_fast:
        settings = {key: value for key, value in tokenizer.init_kwargs.items() if _is_plain(value)}
        return [type(tokenizer).__name__, settings, sorted(tokenizer.get_vocab().items())]
    rules = json.loads(tokenizer.backend_tokenizer.to_str())
    return {key: value for key, value in rules.items() if key not in ("padding", "truncation")}
