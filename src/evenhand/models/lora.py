"""LoRA adapters."""

from typing import Any

from evenhand.errors import ModelError
from evenhand.models.hub import Checkpoint, explained, locate


def base_of(adapter: Checkpoint) -> Checkpoint:
    import peft

    with explained(adapter.name):
        config = peft.PeftConfig.from_pretrained(adapter.location, revision=adapter.commit)
    require_lora(config, adapter.name)
    if not config.base_model_name_or_path:
        raise ModelError(
            f"The adapter '{adapter.name}' does not name its base model. Set "
            "base_model_name_or_path in its adapter_config.json."
        )
    try:
        return locate(config.base_model_name_or_path, config.revision)
    except ModelError as error:
        raise ModelError(f"The adapter '{adapter.name}' needs its base model. {error}") from error


def require_lora(config: Any, name: str) -> None:
    if config.peft_type != "LORA" or getattr(config, "alora_invocation_tokens", None):
        raise ModelError(f"'{name}' is not a plain LoRA adapter. Merge it into its base model.")
    if config.task_type not in (None, "CAUSAL_LM", "SEQ_2_SEQ_LM"):
        raise ModelError(
            f"'{name}' is an adapter for {config.task_type}. Merge it into its base model."
        )


def with_adapter(model: Any, adapter: Checkpoint) -> Any:
    import peft

    with explained(adapter.name):
        config = peft.PeftConfig.from_pretrained(adapter.location, revision=adapter.commit)
        config.inference_mode = True
        adapted = peft.get_peft_model(model, config)
        report = adapted.load_adapter(
            adapter.location, "default", torch_device="cpu", revision=adapter.commit
        )
        # Weights that find no place are dropped quietly, and the base model would be scored.
        if stray := [*report.missing_keys, *report.unexpected_keys]:
            raise ModelError(
                f"The adapter '{adapter.name}' does not fit its base model at {stray[0]}. Check "
                "base_model_name_or_path in its adapter_config.json."
            )
        # Not merged, which would write a change to the head into embeddings that share its weights.
        return adapted.get_base_model()
