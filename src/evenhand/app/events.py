"""Server-sent events from work in a thread, which is stopped if the browser leaves."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from pydantic_core import to_jsonable_python
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from evenhand.app.privacy import public_error
from evenhand.models.streaming import Stop

Emit = Callable[[str, Any], None]
"""Takes an event's name and its data, from any thread."""
_QUIET_SECONDS = 15
_THREAD = "evenhand app"


def in_thread(work: Callable[[], None]) -> threading.Thread:
    """A daemon, so that a stalled model cannot keep the server from ending."""
    (thread := threading.Thread(target=work, name=_THREAD, daemon=True)).start()
    return thread


def join_threads(seconds: float) -> None:
    """One that is inside torch when Python exits would abort the process."""
    end = time.monotonic() + seconds
    for thread in threading.enumerate():
        if thread.name == _THREAD:
            thread.join(max(end - time.monotonic(), 0))


class EventStream(StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, work: Callable[[Emit], None], stop: Stop) -> None:
        self._work, self._stop = work, stop
        self._queue: asyncio.Queue[str | None] = asyncio.Queue()
        super().__init__(self._events(), headers={"x-accel-buffering": "no"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop = asyncio.get_running_loop()

        def put(event: str | None) -> None:
            with suppress(RuntimeError):  # The server has shut down.
                loop.call_soon_threadsafe(self._queue.put_nowait, event)

        def emit(name: str, data: Any) -> None:
            put(f"event: {name}\ndata: {json.dumps(to_jsonable_python(data))}\n\n")

        def work() -> None:
            try:
                self._work(emit)
            except Exception as error:
                emit("error", {"error": public_error(error)})
            finally:
                put(None)

        (stops := scope["app"].state.services.stops).add(self._stop)
        in_thread(work)
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._stop.set()
            stops.remove(self._stop)

    async def _events(self) -> AsyncIterator[str]:
        while True:
            try:
                async with asyncio.timeout(_QUIET_SECONDS):
                    event = await self._queue.get()
            except TimeoutError:
                event = ": waiting\n\n"  # A proxy would close a silent connection.
            if event is None:
                return
            yield event
