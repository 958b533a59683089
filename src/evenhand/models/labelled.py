"""What models with labelled outputs share. Labels are found by name, never by position."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from torch import Tensor

from evenhand.errors import InputError, ModelError
from evenhand.labelling.origin import Origin
from evenhand.models.task import TaskModel


class LabelledModel(TaskModel):
    _example_map: str
    _is_multi_label = False

    def __init__(
        self, *parts: Any, labels: Mapping[str, str] | None = None, origin: Origin | None = None
    ) -> None:
        self._renamed, self.origin = labels or {}, origin
        super().__init__(*parts)

    def _label_names(self) -> dict[int, str]:
        config = self.network.model.config
        own = {int(at): name for at, name in config.id2label.items()}
        names = _renamed(own, self._renamed)
        if any(re.fullmatch(r"(label[_ ]?)?\d+", name.lower()) for name in names.values()):
            raise ModelError(
                f"'{self.name}' does not say what its labels mean ({', '.join(names.values())}). "
                f"Name them, as in --labels {self._example_map}."
            )
        if self.origin and self.origin.threshold is not None and names != own:
            # Its threshold and description were for the labels that it was trained with.
            self.origin = Origin("", self.origin.trained_on, seen=self.origin.seen)
        return names

    def _describe(self, harms: Iterable[str | None]) -> None:
        """Where nothing more is known, the labels' own names say what it detects."""
        if not (self.origin and self.origin.detects):
            detects = (
                " or ".join(dict.fromkeys(filter(None, harms)))
                + ", in the sense of its training data"
            )
            self.origin = replace(self.origin or Origin(""), detects=detects)

    def _probabilities(self, logits: Tensor) -> Tensor:
        return logits.float().sigmoid() if self._is_multi_label else logits.float().softmax(dim=-1)


def _renamed(names: dict[int, str], given: Mapping[str, str]) -> dict[int, str]:
    """`given` names an output by its number or by its present label."""
    places = {name.lower(): at for at, name in names.items()} | {str(at): at for at in names}
    if unknown := [key for key in given if str(key).lower() not in places]:
        listed = ", ".join(f"{at} ({name})" for at, name in names.items())
        raise InputError(f"--labels names '{unknown[0]}', but the model's outputs are {listed}.")
    return names | {places[str(key).lower()]: name for key, name in given.items()}
