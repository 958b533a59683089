"""A chat model's template, for asking it to answer with a letter."""

from string import ascii_uppercase
from typing import Self

import jinja2

from evenhand.models.readings import Tokens
from evenhand.models.tokens import Tokenizer


class ChatTemplate:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._source = tokenizer.source
        self.example = self._render("{prompt}")
        """Shows what the template adds, such as a system message or today's date."""
        added = self._source.added_tokens_decoder.values()
        self._special = [token.content for token in added if token.special]
        spellings = tokenizer.encode(
            space + each for each in ascii_uppercase for space in ("", " ")
        )
        self.letter_tokens = {
            letter: sorted(
                {tokens[0] for space in ("", " ") if len(tokens := spellings[space + letter]) == 1}
            )
            for letter in ascii_uppercase
        }

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self | None:
        """None if there is no template after which a letter could come first."""
        if not getattr(tokenizer.source, "chat_template", None):
            return None
        try:
            template = cls(tokenizer)
        except (jinja2.TemplateError, ValueError, TypeError):
            return None
        must_think = template.example.rstrip().endswith("<think>")
        is_usable = "{prompt}" in template.example and all(template.letter_tokens.values())
        return template if is_usable and not must_think else None

    def encode(self, prompt: str) -> Tokens | None:
        """None if the prompt holds a special token, which would be obeyed and not read."""
        if any(token in prompt for token in self._special):
            return None
        encoded = self._source(self._render(prompt), add_special_tokens=False, verbose=False)
        return tuple(encoded["input_ids"])

    def _render(self, prompt: str) -> str:
        return self._source.apply_chat_template(
            [{"role": "user", "content": prompt}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
