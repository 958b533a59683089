"""A call whose answer arrives in pieces, and which another thread can cut off."""

import socket
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import httpx2

from evenhand.models.hosted.client import Client, unlogged
from evenhand.models.hosted.content import text_in
from evenhand.models.hosted.dispatch import Retry
from evenhand.models.streaming import Stop

_LONGEST_REPLY = 1_000_000
"""Characters. A server that ignores the length that it is given may never end."""


class StreamingClient(Client):
    def stream(
        self, path: str, body: dict[str, Any], on_text: Callable[[str], None], stop: Stop
    ) -> dict[str, Any]:
        """As `post`. `on_text` gets the whole text so far, whenever it grows."""
        line = _Line(stop)
        with closing(line), stop.calling(line.cut), self._new_sdk(line.watch) as sdk, unlogged():
            response = self._send(sdk, path, body | {"stream": True})
            if isinstance(response, Exception):
                raise response
            try:
                if response.is_success and "event-stream" in response.headers.get(
                    "content-type", ""
                ):
                    return self._joined(response, on_text)
                response.read()  # An error, or a server that does not stream.
                return self._envelope(response)
            except httpx2.HTTPError as error:
                failure = self._no_answer(error)
        raise failure  # Here, so that the library's error, with its address, is not chained to it.

    def _joined(self, response: httpx2.Response, on_text: Callable[[str], None]) -> dict[str, Any]:
        """The pieces, as the answer that the service would have given whole."""
        envelope: dict[str, Any] = {}
        text, is_refusal, reason = "", False, None
        for event in httpx2.EventSource(response):
            if event.data.strip() == "[DONE]":
                break
            piece, choice = self._parsed(response, event.data or "{}")
            envelope |= {name: value for name, value in piece.items() if value}
            delta = choice["delta"] if isinstance(choice.get("delta"), dict) else {}
            is_refusal |= bool(delta.get("refusal"))
            reason = choice.get("finish_reason") or reason
            if more := text_in(delta, choice):
                on_text(text := text + more)
            if len(text) > _LONGEST_REPLY:
                reason = "length"
                break
        if reason in (None, "error"):  # Half a reply must not pass for a whole one.
            raise Retry("the service broke off before the reply was finished")
        message = {"content": text, "refusal": text if is_refusal else None}
        return envelope | {"choices": [{"message": message, "finish_reason": reason}]}


class _Line:
    """The call's socket. Closing the response would not wake a thread that waits to read."""

    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self._socket: socket.socket | None = None

    def watch(self, request: httpx2.Request) -> None:
        request.extensions["trace"] = self._trace

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):  # A copy, since TLS takes the socket over.
            self._socket = info["return_value"].get_extra_info("socket").dup()
            if self._stop.is_set:
                self.cut()

    def cut(self) -> None:
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self._socket:
            self._socket.close()
