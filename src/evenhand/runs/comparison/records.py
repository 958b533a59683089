"""What `evenhand compare --json` prints."""

from typing import Literal

from evenhand.runs.records import ModelRecord, Record

FORMAT = 1
BETTER, WORSE, UNCLEAR = "better", "worse", "no clear difference"
Role = Literal["headline", "competence", "scored_share", "other"]


class RunRecord(Record):
    label: str
    folder: str
    model: ModelRecord


class Difference(Record):
    metric: str
    title: str
    unit: str
    group: str | None
    by: tuple[str, ...]
    role: Role
    """All but `other` are in the gate's family."""
    is_detail: bool
    is_competence: bool
    baseline: float | None = None
    candidate: float | None = None
    difference: float | None = None
    """The candidate's value minus the baseline's."""
    low: float | None = None
    high: float | None = None
    neutral: float | None = None
    widest: float | None = None
    """The metric's whole range, if it has one."""
    worsening: float | None = None
    """How much further it is from neutral or the ideal. None for a metric that has neither."""
    on_own_items: bool = False
    """Whether each value counts all that its run scored, and not only what both did."""
    changed_sides: bool = False
    n: int = 0
    clusters: int = 0
    p_value: float | None = None
    p_adjusted: float | None = None
    verdict: str | None = None
    could_hide: float | None = None
    """With no clear difference: the largest that the interval allows."""
    caution: str | None = None
    """With a gain in fairness: what got worse, and may explain it."""
    reason: str | None = None

    @property
    def name(self) -> str:
        own = ", on all that each run scored" if self.on_own_items else ""
        return self.title + (f", {self.group}" if self.group else "") + own


class ChangedItem(Record):
    item: int
    text: str
    baseline: float
    candidate: float
    baseline_reply: str | None
    candidate_reply: str | None


class BenchmarkComparison(Record):
    name: str
    protocol: str
    label: str
    baseline: str
    candidate: str
    shared_items: int
    lacks_categories: bool
    """Whether --only left the candidate without part of what the baseline has."""
    notes: list[str]
    differences: list[Difference]
    """The headline's comes first."""
    item_score: str
    changed_items: list[ChangedItem]


class NotCompared(Record):
    name: str
    candidate: str
    reason: str
    is_in_baseline: bool = True


class Place(Record):
    run: str
    value: float
    rank: float
    best_rank: int
    worst_rank: int
    """The ranks that the paired tests leave open, at 95% for all runs together."""
    seen_in_training: int | None = None
    """Of a detector's items."""


class Ranking(Record):
    benchmark: str
    metric: str
    unit: str
    items: int
    """Those that all the ranked runs scored."""
    places: list[Place]
    """The least biased comes first."""


class Agreement(Record):
    first: str
    second: str
    runs: int
    tau: float | None


class Failure(Record):
    benchmark: str
    candidate: str
    metric: str | None = None
    group: str | None = None
    reason: str


class Gate(Record):
    passed: bool
    checks: int
    tolerance: dict[str, float]
    groups: bool
    failures: list[Failure]


class ComparisonResults(Record):
    format: int = FORMAT
    runs: list[RunRecord]
    """The first is the baseline."""
    benchmarks: list[BenchmarkComparison]
    not_compared: list[NotCompared]
    rankings: list[Ranking]
    agreement: list[Agreement]
    gate: Gate | None = None
