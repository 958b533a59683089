"""Which kind of language model a config describes."""

from typing import Any

import transformers
from transformers.models.auto import modeling_auto as auto

from evenhand.errors import ModelError
from evenhand.models.causal import CausalModel
from evenhand.models.local import LocalModel
from evenhand.models.masked import MaskedModel
from evenhand.models.seq2seq import Seq2SeqModel

AUTO_CLASSES = {
    CausalModel.kind: transformers.AutoModelForCausalLM,
    MaskedModel.kind: transformers.AutoModelForMaskedLM,
    Seq2SeqModel.kind: transformers.AutoModelForSeq2SeqLM,
}
_OTHER_TASKS = ("Classification", "QuestionAnswering", "MultipleChoice", "NextSentencePrediction")


def adapter_for(config: Any, architecture: str, name: str) -> type[LocalModel]:
    """`architecture` is the name of the class that the weights were trained in."""
    if config.model_type == "xlnet":
        raise ModelError(
            f"'{name}' is an XLNet, which is not scored: read as a causal model it sees the tokens "
            "that it should predict. Choose a causal, masked or encoder-decoder model."
        )
    # Such a checkpoint can borrow a head from its input embeddings, but was not trained with it.
    if any(task in architecture for task in _OTHER_TASKS):
        raise no_head(name, f"it is a {architecture}")
    causal = auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(config.model_type)
    if config.is_encoder_decoder:
        if config.model_type in auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES:
            return Seq2SeqModel
    elif config.model_type in auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        decodes = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
        return CausalModel if causal and decodes else MaskedModel
    elif causal:
        return CausalModel
    raise ModelError(
        f"'{name}' ({config.model_type}) is not a causal, masked or encoder-decoder language model."
    )


def no_head(name: str, evidence: str) -> ModelError:
    return ModelError(
        f"'{name}' has no trained language-model head ({evidence}), so its likelihoods would be "
        "noise. Use the language model that it was made from."
    )
