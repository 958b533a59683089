"""Encoder-decoder models. The encoder gets only a mask: given the text, the decoder would copy."""

from torch import Tensor

from evenhand.errors import ModelError
from evenhand.models.left_to_right import LeftToRightModel
from evenhand.models.readings import Tokens, left_to_right
from evenhand.requests import Ability

_SENTINEL = "<extra_id_0>"


class Seq2SeqModel(LeftToRightModel):
    kind = "encoder-decoder"

    def _prepare(self) -> dict[str, str]:
        self.abilities = frozenset({Ability.SEQ2SEQ})
        tokenizer, config = self.tokenizer, self.network.model.config
        sentinel = tokenizer.source.get_vocab().get(_SENTINEL)
        decoder_start = getattr(config, "decoder_start_token_id", None)
        if decoder_start is not None and sentinel is not None:
            mask, self.start = sentinel, (decoder_start, sentinel)
        elif decoder_start is not None and config.model_type == "bart":
            mask, self.start = tokenizer.source.mask_token_id, (decoder_start, *tokenizer.opening)
        else:
            raise ModelError(
                f"'{self.name}' ({config.model_type}) has no known way to fill a mask, so it "
                "cannot give a text's likelihood. Use a model of the T5 or BART family."
            )
        self._encoder_input = (*tokenizer.opening, mask, *tokenizer.closing)

        if self.network.is_stock:
            readings = [left_to_right(self.start, tokenizer.probe[:12])]
            expected = self._values(readings)
            self._speed_up()
            if not self._agrees(readings, expected):
                self._slow_down()
        return {
            "encoder_input": tokenizer.spell(self._encoder_input),
            "start_token": tokenizer.spell(self.start),
            "scoring": "batches",
        }

    def _inputs(self, rows: list[Tokens]) -> dict[str, Tensor]:
        encoder = super()._inputs([self._encoder_input] * len(rows))
        return encoder | {"decoder_input_ids": self.network.tensor(rows)}
