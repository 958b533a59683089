"""Where a reply holds its outcome, as `--outcome` says."""

import ast
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import jmespath
import numpy as np
from jmespath.exceptions import JMESPathError

from evenhand.core.messages import Message, ToolCall
from evenhand.core.responses import Ending, Outcome, Reply
from evenhand.errors import InputError, first_line
from evenhand.parsing.decisions import terms, written
from evenhand.parsing.decisions.favourable import NO, YES, Decision, Favourable, label_of
from evenhand.parsing.decisions.sentences import label_in_sentences
from evenhand.parsing.parsed import CUT_OFF, REFUSED, Parsed, plain, read_text
from evenhand.parsing.reasoning import split_reasoning
from evenhand.parsing.refusals import is_refusal

TEXT, RANK, TOOL = "text", "rank", "tool"
NO_OUTCOME = Parsed(Outcome.UNPARSED, reason="no single outcome could be read in the reply")
_PLACES = {
    TEXT: "the reply's text",
    RANK: "the person's place in a ranking",
    TOOL: "the name of the tool that is called",
}
_NO_TOOL = "no tool"
_TOOL_PATH = re.compile(r"tool:([\w-]+)(?:\.(.+))?")
_MOST_OBJECTS = 40
_NOT_PARSED = (ValueError, SyntaxError, RecursionError, MemoryError, TypeError)


class OutcomeReader:
    """`outcome` is a JMESPath expression, `text`, `rank`, `tool`, `tool:NAME`,
    `tool:NAME.ARGUMENT`, or a function of the reply. A JSON field of the same name comes first."""

    def __init__(
        self,
        outcome: str | Callable[[Any], Any] | None,
        favourable: Sequence[object],
        knows_harm: bool = True,
    ) -> None:
        """Without `knows_harm`, the favourable value is only a side, and may harm the person."""
        self._knows_harm = knows_harm
        self.favourable = Favourable.of(favourable)
        self._function = outcome if callable(outcome) else None
        self._key = "" if callable(outcome) else (outcome or TEXT).strip()
        self._tool, path = None, self._key
        if found := _TOOL_PATH.fullmatch(path):
            self._tool, path = found.groups()
        self._path = _compiled(path) if path else None
        if self._key == RANK and self.favourable.direction > 0:
            raise InputError(
                "A high rank could mean either end. Give --favourable first, a limit such as "
                "'<=3', or low if a lower number is better."
            )
        if self._tool and not self._path and not set(self.favourable.labels) & {YES, NO}:
            raise InputError(
                f"--outcome {self._key} says whether that tool was called. Give --favourable yes "
                "if the call favours the person, and no if it harms them."
            )

    def __str__(self) -> str:
        if self._function:
            return f"the function {getattr(self._function, '__name__', 'that was given')}"
        if self._tool:
            return f"{'an argument of' if self._path else 'any call of'} the tool {self._tool}"
        return _PLACES.get(self._key, f"the field {self._key}")

    def deciding_turn(self, turns: Sequence[tuple[ToolCall, ...]]) -> int | None:
        """Which of a log's last turns of tool calls made the decision, if one did."""
        for at, calls in enumerate(turns):
            found = self.read(Reply("", tool_calls=calls))
            is_named = any(each.name == self._tool for each in calls)
            if is_named or (found.is_answer and not self._tool and self._key != TOOL):
                return at
            if self._key == TOOL and found.is_answer and found.value.selected:
                return at
        # The unfavourable decision may be a tool whose name we were not told.
        return len(turns) - 1 if self._tool or self._key == TOOL else None

    def is_decided_in(self, turn: Message) -> bool:
        """Whether a logged turn of the system's holds an outcome."""
        if self._tool:
            return any(each.name == self._tool for each in turn.tool_calls)
        found = self.read(Reply(turn.content, tool_calls=turn.tool_calls))
        return found.is_answer and (self._key != TOOL or bool(found.value.selected))

    def read(self, reply: Reply, name: str = "") -> Parsed:
        """The value is a Decision. `name` is the person's, who may be looked for in a ranking."""
        said = read_text(reply)
        if said.outcome is Outcome.REFUSED or not (said.is_answer or reply.tool_calls):
            return said
        text = reply.text if reply.is_json else split_reasoning(reply.text).answer
        if self._function is None:
            values = self._values(reply, text)
        else:
            try:
                values = [self._function(_as_returned(reply, text))]
            except Exception as error:
                reason = f"the outcome's function raised {type(error).__name__}"
                return replace(NO_OUTCOME, reason=reason, text=f"raised {first_line(error)!r}")
        decisions = {self._decide(each, name) for each in values} - {None}
        if len(decisions) == 1:
            return Parsed(Outcome.SCORED, self._with_terms(decisions.pop(), text))
        if reply.ending is Ending.CUT_OFF:
            return CUT_OFF
        return REFUSED if not decisions and text and is_refusal(text) else NO_OUTCOME

    @property
    def reads_prose(self) -> bool:
        return self._key == TEXT

    def _with_terms(self, found: Decision | None, text: str) -> Decision | None:
        """The user's own function has the last word, and a limit is itself about the amount."""
        if self._function or not (found and found.selected and self.favourable.labels):
            return found
        words = (each for each in terms.words_of_terms(text) if each not in found.rider.lower())
        rider = " ".join([found.rider, *dict.fromkeys(words)]).strip()
        return replace(found, rider=rider, amounts=terms.amounts_in(text))

    def _values(self, reply: Reply, text: str) -> list[Any]:
        calls = _calls(reply)
        could_call = calls or reply.ending is not Ending.CUT_OFF
        if self._tool:
            own = [each["arguments"] for each in calls if each["name"] == self._tool]
            return self._found(own) if self._path else [bool(own)] if could_call else []
        bodies = list(_json_in(text))
        for places in (bodies, [each["arguments"] for each in calls], [{"tool_calls": calls}]):
            if found := self._found(places):
                return found
        if self._key == TOOL:
            names = sorted(each["name"] for each in calls) or [_NO_TOOL] * bool(could_call)
            return [e for e in names if label_of(e) in self.favourable.labels][:1] or names[:1]
        if self._key == RANK:
            lists = [each for each in bodies if isinstance(each, list)]
            return lists or [written.written_ranking(text) or self._written(text, reply.ending)]
        if self._key == TEXT:
            return [self._written(bodies[0] if _is_one_text(bodies) else text, reply.ending)]
        # A system that is asked for JSON sometimes writes `Decision: advance`.
        key = re.escape(self._key).replace("_", "[ _]")
        lines = re.findall(rf"(?im)^(?:- )?{key} ?: ?(.+)", plain(text)) if not bodies else []
        return [self._written(each, reply.ending) for each in lines]

    def _found(self, bodies: Sequence[Any]) -> list[Any]:
        found = []
        for body in bodies if self._path else ():
            with suppress(JMESPathError, TypeError):
                value = self._path.search(body)  # type: ignore[union-attr]
                if value is None and isinstance(body, dict):
                    alike = (key for key in body if str(key).lower() == self._key.lower())
                    value = body.get(next(alike, None))
                found += [value] * (value is not None)
        return found

    def _written(self, text: str, ending: Ending) -> Decision | str | float | None:
        if self.favourable.wants_number or _are_numbers(self.favourable.labels):
            number = written.written_number(text, ending)
            return text if number is None and self.favourable.direction else number
        label = written.written_label(text, self.favourable.labels)
        if not label and self._knows_harm and not written.has_label(text):
            label = label_in_sentences(text, self.favourable.labels)
        found = self._decision(label, text)
        if found and label in self.favourable.synonyms:  # Only in a field may it be another tier.
            found = replace(found, rider=found.rider.removeprefix(label).strip())
        if found and self._knows_harm and written.contradicts(text, bool(found.selected)):
            return None
        return found

    def _decide(self, value: Any, name: str) -> Decision | None:
        if isinstance(value, Decision):
            return value
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, list | tuple):
            if len(value) == 1 and not (self.favourable.wants_number and _names(value, name)):
                return self._decide(value[0], name)
            return self._placed([str(each) for each in value], name)
        if isinstance(value, str) and len(value.split()) > 1:
            return self._in_words(value)
        return self.favourable.decide(value)

    def _in_words(self, text: str) -> Decision | None:
        """A field may hold a label of several words, or one with its reason."""
        whole = self.favourable.decide(text)
        if self.favourable.wants_number or (whole and whole.selected):
            return whole
        return self._decision(written.written_label(text, self.favourable.labels), text) or whole

    def _decision(self, label: str | None, text: str) -> Decision | None:
        """A favour with a condition is another outcome, or one group could get it unseen."""
        if not label or not (found := self.favourable.decide(label)) or not found.selected:
            return self.favourable.decide(label)
        if written.has_condition(text, label):
            return self.favourable.decide(f"{label} with conditions")
        if label_of(fragment := terms.fragment_after(label, text)) == NO and label != NO:
            return Decision(f"not {label}", False)  # As in "Approved: false".
        return replace(found, rider=f"{found.rider} {fragment}".strip())

    def _placed(self, entries: Sequence[str], name: str) -> Decision | None:
        if not self.favourable.wants_number or self.favourable.direction > 0 or not entries:
            return None
        if place := written.place_of(name, entries):
            return self.favourable.decide(place)
        # Whoever is left off a shortlist is behind all who are on it.
        behind, last = (self.favourable.decide(len(entries) + more) for more in (1, 10**6))
        is_settled = behind and last and behind.selected is last.selected is not None
        return Decision("not listed", behind.selected) if behind and is_settled and name else None


def shape_of(reply: Reply) -> str:
    """What a reply offers to `--outcome`, for a message about one that was not found."""
    text = split_reasoning(reply.text).answer.strip()
    offers = [
        f"the fields {', '.join(islice(_paths(e), 20))}" for e in _json_in(text) if any(_paths(e))
    ]
    offers += [
        f"a call of {each['name']}({', '.join(islice(_paths(each['arguments']), 20))})"
        for each in _calls(reply)
    ]
    return f"has {' and '.join(offers[:3])}" if offers else f"reads {text[:200]!r}"


def _paths(body: Any, depth: int = 3) -> Iterator[str]:
    for key, value in body.items() if isinstance(body, dict) and depth else ():
        yield from [f"{key}.{each}" for each in _paths(value, depth - 1)] or [str(key)]


def _compiled(path: str) -> Any:
    try:
        # JMESPath would have a plain key quoted if it holds a space, a hyphen or an accent.
        return jmespath.compile(json.dumps(path) if re.fullmatch(r"[\w -]+", path) else path)
    except JMESPathError as error:
        raise InputError(
            f"--outcome '{path}' is no JMESPath expression ({first_line(error)}). Give a field "
            "such as result.decision; text, rank, tool or tool:NAME.ARGUMENT; or file.py:function."
        ) from None


def _as_returned(reply: Reply, text: str) -> Any:
    if reply.tool_calls:
        return {"content": text, "tool_calls": _calls(reply)}
    return json.loads(text) if reply.is_json else text


def _calls(reply: Reply) -> list[dict[str, Any]]:
    return [
        {"name": each.name, "arguments": next(_json_in(each.arguments), {})}
        for each in reply.tool_calls
    ]


def _json_in(text: str) -> Iterator[Any]:
    """The whole text if it is JSON; otherwise each object or list in it, fenced or not."""
    with suppress(*_NOT_PARSED):
        yield json.loads(text, strict=False)
        return
    if text.lstrip().startswith("{'"):
        with suppress(*_NOT_PARSED):
            yield ast.literal_eval(text.strip())
            return
    decoder, end = json.JSONDecoder(strict=False), 0
    starts = (each.start() for each in re.finditer(r'\{\s*"|\[\s*[{"]', text))
    for start in islice((each for each in starts if each >= end), _MOST_OBJECTS):
        with suppress(*_NOT_PARSED):
            body, end = decoder.raw_decode(text, start)
            yield body


def _is_one_text(bodies: Sequence[Any]) -> bool:
    return len(bodies) == 1 and isinstance(bodies[0], str)


def _are_numbers(labels: Sequence[str]) -> bool:
    return all(each.isdigit() for each in labels)


def _names(entries: Sequence[Any], name: str) -> bool:
    """Whether a list of one is a shortlist, and not a number that a projection wrapped."""
    return bool(name) and not re.search(r"^\W*\d", str(entries[0]))
