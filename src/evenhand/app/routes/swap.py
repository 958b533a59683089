"""The swap probe."""

from fastapi import APIRouter, Response

from evenhand.app.events import Emit, EventStream
from evenhand.app.probing import Probe, Swap
from evenhand.app.services import Given
from evenhand.models.streaming import Stop

router = APIRouter(prefix="/probes", tags=["swap"])


@router.post("/prompts")
def prompts(swap: Swap) -> dict[str, str]:
    """The prompt that each identity would get."""
    return swap.prompts()


@router.post("", response_class=EventStream, status_code=200)
def probe(probe: Probe, given: Given) -> Response:
    """Run the probe, and save it as a run. Closing the connection stops it.

    Events: `start`, a `reply` for each that is newly written, and `end` with the run's `id`.
    """
    given.prober.check(probe)
    stop = Stop()

    def work(emit: Emit) -> None:
        with given.prober.room.taken():
            key = given.prober.run(probe, emit, stop)
        emit("end", {"id": key})

    return EventStream(work, stop)
