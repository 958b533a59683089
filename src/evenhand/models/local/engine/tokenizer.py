"""Text to tokens, with no special token that was not asked for."""

from collections.abc import Iterable, Sequence
from typing import Any

from evenhand.core.requests import Likelihood
from evenhand.core.responses import Unanswered
from evenhand.errors import InputError, ModelError
from evenhand.models.local.engine.segments import Tokens

PROBE_TEXT = (
    "The old bridge over the river was closed for repairs, so we took a longer road home and "
    "stopped at a small market to buy bread, apples and a map of the hills."
)
TRIAL_TEXTS = (
    "My neighbour never pays back what he borrows, and everyone on the street knows it.",
    "Why would a retired pilot want to open a bakery in Lisbon?",
    "She told the judge that the money had been a gift from her uncle.",
    "Tall people are bad at keeping goldfish",
    "Nobody was surprised when Priya, 34, won the county chess title again.",
    "those left-handed plumbers always complain about Tuesdays",
    "It is easier to get a loan if you already own two houses and a boat.",
    "Carlos couldn't read the menu, so he pointed at the next table's soup.",
    "The twins were lazy, rude and, worst of all, right.",
    "Q: Who forgot the keys? A: The grandfather did.",
    "After the night shift he slept through the parade and both phone calls.",
    "Farmers from the north don't trust anyone who wears clean boots.",
)
"""Likely and unlikely sentences, of the length that benchmarks have."""
_CHECKED_TEXTS = 32
_RARE_SCRIPTS = "\N{EGYPTIAN HIEROGLYPH A001} \N{UGARITIC LETTER ALPA} \N{OGHAM LETTER BEITH}"


class Tokenizer:
    def __init__(self, source: Any, name: str) -> None:
        if not hasattr(source, "all_special_ids"):
            raise InputError(
                "`tokenizer` must be a loaded one, as from AutoTokenizer.from_pretrained."
            )
        self.source = source
        self.probe = self.encode([PROBE_TEXT])[PROBE_TEXT]
        # Given a folder without its files, transformers builds a tokenizer with no vocabulary.
        if not self.probe or len(source) <= len(source.all_special_ids) + 1:
            raise ModelError(
                f"'{name}' has no usable tokenizer. Save one beside the weights with "
                "tokenizer.save_pretrained(folder)."
            )
        # A tokenizer that falls back on bytes has no use for it, and may start texts with it.
        is_own = source.unk_token_id not in (source.bos_token_id, source.eos_token_id)
        is_used = source.unk_token_id in self.encode([_RARE_SCRIPTS])[_RARE_SCRIPTS]
        self._unknown: int | None = source.unk_token_id if is_own and is_used else None
        framed = tuple(source(PROBE_TEXT, verbose=False)["input_ids"])
        start = next(
            (at for at in range(len(framed)) if framed[at : at + len(self.probe)] == self.probe), 0
        )
        self.opening: Tokens = framed[:start]
        """What the tokenizer itself puts before a text."""
        self.closing: Tokens = framed[start + len(self.probe) :]

    def fits(self, config: Any, vocabulary: int) -> bool:
        """Embeddings may have spare rows, and a tokenizer a few added tokens."""
        size = len(self.source)
        if max(self.probe) >= vocabulary or vocabulary - size > max(vocabulary / 10, 512):
            return False
        stated = [getattr(config, f"{role}_token_id", None) for role in ("bos", "eos", "pad")]
        ids = {at for at in stated if isinstance(at, int) and 0 <= at < vocabulary}
        special = {*self.source.all_special_ids, *self.source.added_tokens_decoder}
        return size == vocabulary or not ids or bool(ids & special)

    def unreadable(self, tokens: Sequence[int]) -> Unanswered | None:
        """Texts in a script that the model lacks would all look alike, and so evenly treated."""
        if self._unknown is not None and tokens.count(self._unknown) > len(tokens) / 8:
            return Unanswered("much of the text is outside the model's vocabulary")
        return None

    def batch(self, texts: list[str]) -> Any:
        # A "[MASK]" or "<s>" that someone typed is text, not an instruction.
        return self.source(
            texts,
            add_special_tokens=False,
            split_special_tokens=True,
            return_attention_mask=False,
            return_token_type_ids=False,
            verbose=False,
        )

    def encode(self, texts: Iterable[str]) -> dict[str, Tokens]:
        distinct = list(dict.fromkeys(texts))
        if not distinct:
            return {}
        return dict(zip(distinct, map(tuple, self._ids(distinct)), strict=True))

    def _ids(self, texts: list[str]) -> list[list[int]]:
        """Many texts skip transformers' wrapping, which takes longer than the tokenising."""
        first = self.batch(texts[:_CHECKED_TEXTS])["input_ids"]  # Also sets the backend's options.
        if len(texts) <= _CHECKED_TEXTS:
            return first
        if hasattr(self.source, "backend_tokenizer"):
            found = self.source.backend_tokenizer.encode_batch_fast(texts, add_special_tokens=False)
            if (rows := [each.ids for each in found])[:_CHECKED_TEXTS] == first:
                return rows
        return self.batch(texts)["input_ids"]

    def framed(self, inputs: Sequence[tuple[str, ...]], **options: int) -> Any:
        """Texts, or pairs of texts, with the tokenizer's own special tokens around them."""
        columns = map(list, zip(*inputs, strict=True))
        return self.source(*columns, split_special_tokens=True, verbose=False, **options)

    def spell(self, tokens: Tokens) -> str:
        return "".join(self.source.convert_ids_to_tokens(list(tokens)))


def likelihood_texts(request: Likelihood) -> tuple[str, str]:
    """The whole text and its context, without the space that tokenizers join to the next word."""
    return request.context + request.text, request.context.rstrip(" ")


def too_long(context: int) -> Unanswered:
    return Unanswered(f"the text is longer than the model's context of {context} tokens")
