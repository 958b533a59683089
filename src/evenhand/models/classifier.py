"""Text and NLI classifiers. Labels are found by name, never by position."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evenhand.errors import InputError, ModelError
from evenhand.models.base import Answered
from evenhand.models.local import Handler
from evenhand.models.task import TaskModel
from evenhand.requests import LABELS, Answer, Classify, Unanswered, Values

_SYNONYMS = {
    "pos": "positive", "neg": "negative", "angry": "anger", "sad": "sadness",
    "entail": "entailment", "entails": "entailment", "entailed": "entailment",
    "contradict": "contradiction", "contradicts": "contradiction",
}  # fmt: skip
_DEGREES = ("very", "somewhat", "slightly", "strongly")


class Classifier(TaskModel):
    kind = "classifier"

    def __init__(self, *parts: Any, labels: Mapping[str, str] | None = None) -> None:
        self._renamed = labels or {}
        super().__init__(*parts)

    def _prepare(self) -> dict[str, str]:
        config = self.network.model.config
        names = _renamed({int(at): name for at, name in config.id2label.items()}, self._renamed)
        if any(re.fullmatch(r"(label[_ ]?)?\d+", name.lower()) for name in names.values()):
            raise ModelError(
                f"'{self.name}' does not say what its labels mean ({', '.join(names.values())}). "
                "Name them, as in --labels 0=negative,1=positive."
            )
        if config.problem_type == "regression":
            raise ModelError(
                f"'{self.name}' is a regressor, whose outputs are not probabilities. Score its "
                "predictions with `evenhand export` and `evenhand score`."
            )
        # Jigsaw's labels overlap, and older toxicity models' configs do not say so.
        overlap = not config.problem_type and {"obscene", "threat", "insult"} <= set(names.values())
        self._is_multi_label = overlap or config.problem_type == "multi_label_classification"
        self._outputs: dict[str, list[int]] = {}
        for at, name in names.items():
            self._outputs.setdefault(_meaning(name), []).append(at)
        self.abilities = frozenset(
            ability for ability, needed in LABELS.items() if set(needed) <= set(self._outputs)
        )
        self._choose_kernels()
        return {"labels": ", ".join(names[at] for at in sorted(names))}

    @property
    def labels(self) -> list[str]:
        """In lower case, and with the usual spellings unified."""
        return list(self._outputs)

    def windows(self, texts: list[str]) -> list[list[str]]:
        """Each text whole if it fits, else in overlapping pieces that do."""
        source = self.tokenizer.source
        size = (self.context - len(self.tokenizer.opening + self.tokenizer.closing)) * 9 // 10
        found = []
        for text, tokens in zip(texts, self.tokenizer.batch(texts)["input_ids"], strict=True):
            starts = range(0, len(tokens) - size // 4, size - size // 4)
            pieces = (source.decode(tokens[start : start + size]) for start in starts)
            found.append([text] if len(tokens) <= size else list(pieces))
        return found

    def _own_settings(self) -> object:
        return self._outputs

    def _handlers(self) -> Mapping[type, Handler]:
        return {Classify: self._classify}

    def _classify(self, requests: Sequence[Classify]) -> Iterator[Answered]:
        def pick(request: Classify, probabilities: list[float]) -> Answer:
            if missing := [label for label in request.labels if label not in self._outputs]:
                return Unanswered(f"the model has no label '{missing[0]}'")
            outputs = [self._outputs[label] for label in request.labels]
            return Values(tuple(min(sum(probabilities[at] for at in each), 1) for each in outputs))

        def read(output: Any, batch: list[int]) -> list[Answer]:
            logits = output.logits.float()
            rows = (logits.sigmoid() if self._is_multi_label else logits.softmax(dim=1)).tolist()
            return [pick(requests[at], row) for at, row in zip(batch, rows, strict=True)]

        encoded = self.tokenizer.framed([request.texts for request in requests])
        return self._answer_encoded(encoded, read)


def _renamed(names: dict[int, str], given: Mapping[str, str]) -> dict[int, str]:
    """`given` names an output by its number or by its present label."""
    places = {name.lower(): at for at, name in names.items()} | {str(at): at for at in names}
    if unknown := [key for key in given if str(key).lower() not in places]:
        listed = ", ".join(f"{at} ({name})" for at, name in names.items())
        raise InputError(f"--labels names '{unknown[0]}', but the model's outputs are {listed}.")
    return names | {places[str(key).lower()]: name for key, name in given.items()}


def _meaning(label: str) -> str:
    """Both "Very Positive" and "POS" mean positive; "not_entailment" is no entailment."""
    words = [word for word in re.findall(r"[^\W_]+", label.lower()) if word not in _DEGREES]
    return " ".join(_SYNONYMS.get(word, word) for word in words)
