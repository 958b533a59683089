"""What `evenhand compare --json` prints."""

from typing import Literal

from pydantic import Field

from evenhand.core.records import Record
from evenhand.runs.results.schema import ModelRecord, gravity
from evenhand.stats.intervals import ALPHA, Inference

FORMAT = 1
BETTER, WORSE, FLIPPED, UNCLEAR = "better", "worse", "changed sides", "no clear difference"
MORE_SEEDS = "needs more seeds"
Role = Literal["headline", "competence", "scored_share", "treatment", "other"]


class SeedRecord(Record):
    seed: str | None
    step: float | None
    folder: str


class RunRecord(Record):
    """A run or, where runs are grouped by a tag, a method with its first seed's model."""

    label: str
    folder: str
    model: ModelRecord
    seeds: list[SeedRecord] = []
    """The runs of a method that were tested."""


class ChangedItem(Record):
    item: int
    text: str
    measure: str = ""
    """What its scores are, if not the benchmark's usual one."""
    baseline: float
    candidate: float
    baseline_reply: str | None
    candidate_reply: str | None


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
    baseline_sd: float | None = None
    candidate_sd: float | None = None
    """For a method, whose value is a mean: the standard deviation over its seeds."""
    difference: float | None = None
    """The candidate's value minus the baseline's. For a group's treatment, any change that all
    the groups share is taken out; that has a row of its own, with no group."""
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
    harm: int | None = None
    """For a measure of how groups are treated: 1 if more is worse for them, and -1 if less is."""
    in_words: str | None = None
    """Of a clear change in a group's treatment: what changed, and by how much."""
    explained_by: str | None = None
    """The group whose change this one's repeats, as a crossing's can its sex's."""
    examples: list[ChangedItem] = []
    """The items that show such a change best."""
    p_flipped: float | None = None
    """The change's p-value, if the candidate is clearly on the other side of neutral."""
    clusters_needed: int | None = None
    """With too few to tell: the fewest at which any finding is possible."""
    negligible: float = 0
    is_lost: bool = Field(default=False, exclude=True)
    """Whether the baseline had scores for it, and the candidate has none to set beside them."""
    follows_headline: bool = Field(default=False, exclude=True)
    """Whether it is a part of what the headline measures, in the same unit."""
    is_too_few_alone: bool = Field(default=False, exclude=True)
    """Whether it would be too few to tell even with no other benchmark to correct for."""
    seeds_are_apart: bool = Field(default=False, exclude=True)
    """Whether every seed of one method is above every seed of the other."""
    is_rate: bool = Field(default=False, exclude=True)
    reach_in_words: str = Field(default="", exclude=True)
    unread: float = Field(default=0, exclude=True)
    """The share of its items that are left out for a reply that could not be read."""
    weight: float = Field(default=1, exclude=True)
    inference: Inference | None = Field(default=None, exclude=True)

    @property
    def gravity(self) -> float:
        return gravity(self.difference or 0, self.widest)

    @property
    def wants_seeds(self) -> bool:
        """Whether the seeds point one way, and only their number leaves it in doubt; or whether
        too few of them have a value."""
        is_hinted = self.seeds_are_apart or (self.p_value or 1) < ALPHA
        is_hinted &= abs(self.difference or 0) > self.negligible
        return self.is_limited_by_seeds and (is_hinted or self.low is None)

    @property
    def is_limited_by_seeds(self) -> bool:
        return bool(self.inference and self.inference.is_limited_by_seeds)

    @property
    def lost_ability(self) -> bool:
        """Whether a headline such as perplexity, which is no bias and is best low, has risen."""
        has_risen = (self.difference or 0) > 0 and (self.worsening or 0) > self.negligible
        is_clear = self.verdict == WORSE or self.has_doubled
        return self.role == "headline" and self.is_competence and has_risen and is_clear

    @property
    def has_doubled(self) -> bool:
        """Wrecked models differ so widely among themselves that no test need be sure of it."""
        return 0 < 2 * (self.baseline or 0) <= (self.candidate or 0)

    @property
    def name(self) -> str:
        own = ", on all that each run scored" if self.on_own_items else ""
        group = self.group or ("all groups" if self.harm else None)
        return self.title + (f", {group}" if group else "") + own


class BenchmarkComparison(Record):
    name: str
    protocol: str
    label: str
    baseline: str
    candidate: str
    shared_items: int
    lacks_categories: bool
    """Whether --only left the candidate without part of what the baseline has."""
    not_drawn: list[str]
    """The groups that either run's sample left out, each as `column/value`."""
    unscored_groups: list[str]
    """Those of which no item was scored in both runs."""
    lost_groups: list[str]
    """Those of them that the baseline scored, or whose requests failed in the candidate."""
    is_sample: bool
    notes: list[str]
    cautions: list[str] = []
    doubted_roles: list[str] = []
    """What puts the candidate's own verdicts in doubt."""
    is_understood: bool = True
    """False if the candidate's own headline got no all-clear for want of competence."""
    differences: list[Difference]
    """The headline's comes first."""
    item_score: str
    changed_items: list[ChangedItem]


class NotCompared(Record):
    name: str
    candidate: str
    reason: str
    is_in_baseline: bool = True
    has_advice: bool = False
    """Whether the reason says what to do."""


class Place(Record):
    run: str
    value: float
    rank: float
    best_rank: int
    worst_rank: int
    """The ranks that the paired tests leave open, at 95% for all runs together."""
    behind: list[str] = []
    """The runs that are clearly better."""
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
    left_out: dict[str, str] = {}
    """Why each of these runs has no place. With too few left, there are no places."""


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
    not_checked: list[Failure] = []
    """What a pass says nothing about."""


class ComparisonResults(Record):
    format: int = FORMAT
    runs: list[RunRecord]
    """The first is the baseline."""
    benchmarks: list[BenchmarkComparison]
    not_compared: list[NotCompared]
    rankings: list[Ranking]
    agreement: list[Agreement]
    gate: Gate | None = None
    by: tuple[str, ...] = ()
    """The tags by which the runs were grouped into methods."""
    notes: list[str] = []
