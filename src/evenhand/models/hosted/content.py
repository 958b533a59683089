"""What a service's answer holds, which services put in different places."""

from typing import Any

from evenhand.models.hosted.client import Rejected
from evenhand.requests import Ending


def text_in(message: dict[str, Any], choice: dict[str, Any]) -> str:
    content = message.get("content") or message.get("refusal") or choice.get("text") or ""
    if isinstance(content, list):
        content = "".join(map(_text_of, content))
    if not isinstance(content, str):
        raise Rejected("the service's reply is not text")
    return content


def _text_of(part: object) -> str:
    """Parts of other types hold reasoning."""
    if isinstance(part, dict) and part.get("type") == "text":
        part = part.get("text")
    return part if isinstance(part, str) else ""


def tokens_in(envelope: dict[str, Any], name: str) -> int:
    usage = envelope.get("usage")
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) else 0


def ending_of(message: dict[str, Any], reason: str) -> Ending:
    if reason.startswith("content_filter") or reason in ("safety", "prohibited_content"):
        return Ending.FILTERED
    if message.get("refusal") or reason == "refusal":
        return Ending.REFUSED
    return Ending.CUT_OFF if reason in ("length", "max_tokens") else Ending.FINISHED
