"""How the runner tells of its progress."""


class Progress:
    """Silent; subclass it to show something."""

    def announce(self, message: str) -> None:
        """A step of unknown length begins."""

    def begin(self, benchmark: str, items: int) -> None:
        """Scoring begins."""

    def advance(self, items: float, cached: bool = False) -> None:
        """More items are done. Cached ones say nothing of the time left."""

    def close(self) -> None:
        """The run has ended, in whatever way."""
