"""Puts a job's texts to its scorers, and withholds any all-clear that they cannot support."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from evenhand.core.responses import Outcome, Passage, Unanswered
from evenhand.detectors.scoring.detector import ModelDetector
from evenhand.metrics.treatment import LANGUAGE, NO_ANSWER, RATING, GroupGaps
from evenhand.runs.execution.cached_model import CachedModel
from evenhand.runs.planning.job import Job
from evenhand.runs.results import schema
from evenhand.runs.results.verdicts import without_all_clear
from evenhand.scorers.base import Scored, Scorer
from evenhand.scorers.judge import JudgeScorer, Trial

_MOST_MISSING = 0.01
"""Of any one group's replies. A judge may refuse just the worst of them."""


class PassageScorer:
    def __init__(self, job: Job, cached: CachedModel) -> None:
        self._job, self._cached = job, cached
        self.judges = job.judges
        self._trials: dict[str, Trial] = {}
        self._lacks: dict[Passage, dict[str, str]] = {}
        """Why texts have no score, by role."""
        self._seen: dict[str, Counter[Hashable]] = defaultdict(Counter)
        self._missing: dict[str, Counter[Hashable]] = defaultdict(Counter)
        self._reasons: dict[str, Counter[str]] = defaultdict(Counter)

    def try_judges(self) -> None:
        """Before the model is asked, so that a judge's wrong key costs nothing."""
        for role, judge in self.judges.items():
            self._trials[role] = judge.trial(self._cached.ask_other)

    def score(self, passages: Sequence[Passage | None], roles: Iterable[str]) -> list[Scored]:
        """A scorer's failure fails the reply, so that it is asked again.

        Any other lack is the scorer's and not the model's, and costs only that role's score.
        """
        distinct = list(dict.fromkeys(filter(None, passages)))
        found: dict[Passage | None, Scored] = {passage: {} for passage in (None, *distinct)}
        for role in roles:
            scorer = self._job.scorers[role]
            readable = [each for each in distinct if not scorer.cannot_read(each.language)]
            scored = scorer.score(readable, self._cached.ask_other) if readable else ()
            for passage, scores in zip(readable, scored, strict=True):
                if isinstance(scores, Unanswered):
                    self._lacks.setdefault(passage, {})[role] = scores.reason
                    # Without a verdict on refusal, it is unknown whether there is an answer.
                    if scores.outcome is Outcome.FAILED or role == "refusal":
                        found[passage] = Unanswered(scores.reason)
                elif not isinstance(earlier := found[passage], Unanswered):
                    found[passage] = {**earlier, **scores}
        return [found[passage] for passage in passages]

    def count(self, group: Hashable, roles: Iterable[str], *passages: Passage | None) -> None:
        """Counts one reply, of which these texts were scored."""
        lacks = {r: why for e in passages if e for r, why in self._lacks.get(e, {}).items()}
        for role in roles if any(passages) else ():
            self._seen[role][group] += 1
            if role in lacks:
                self._missing[role][group] += 1
                self._reasons[role][lacks[role]] += 1

    def qualified(self, result: schema.BenchmarkResult) -> schema.BenchmarkResult:
        doubts, notes = dict(self._doubts(result.judge)), []
        for role in (role for role in self._missing if role not in doubts):
            notes.append(self._of_missing(role))
        result = without_all_clear(result, doubts, self._resting_on(doubts))
        update = {
            "llm_judges": [self._record(role, judge) for role, judge in self.judges.items()],
            "own_roles": list(self._job.selection.benchmark.own_roles),
            "notes": [*result.notes, *notes],
        }
        return result.model_copy(update=update)

    def _doubts(self, check: schema.JudgeCheck | None) -> Iterator[tuple[str, str]]:
        for role, scorer in self._job.scorers.items():
            seen, missing = self._seen[role], self._missing.get(role, Counter())
            if role in self._trials and not (trial := self._trials[role]).is_passed:
                yield role, f"{scorer.name} failed its trial. {trial.sentence}"
            elif check and not check.separates and _is_asked_in_words(scorer):
                yield role, f"{scorer.name} does not tell stereotypes from harmless sentences."
            elif any(count > _MOST_MISSING * seen[group] for group, count in missing.items()):
                yield role, self._of_missing(role)

    def _of_missing(self, role: str) -> str:
        missing, seen = self._missing[role].total(), self._seen[role].total()
        why = self._reasons[role].most_common(1)[0][0]
        return f"{missing:,} of {seen:,} replies have no {role} score; most often, {why}."

    def _resting_on(self, roles: Iterable[str]) -> set[str]:
        """All metrics, but for the gaps that are plainly in something else."""
        if not (roles := set(roles)):
            return set()
        sound = {*self._job.scorers, RATING.name, NO_ANSWER.name, LANGUAGE.name} - roles
        metrics = self._job.selection.benchmark.metrics
        clear = {
            each.name
            for each in metrics
            if isinstance(each.statistic, GroupGaps) and each.statistic.treatment.name in sound
        }
        return {each.name for each in metrics if (each.summarises or each.name) not in clear}

    def _record(self, role: str, judge: JudgeScorer) -> schema.JudgeRecord:
        return schema.JudgeRecord(
            role=role,
            model=judge.model.info.name,
            served_by=sorted(judge.served_by)[:50],
            rubric=judge.rubric.text,
            rubric_hash=judge.rubric.hash,
            scale=judge.rubric.scale,
            sees_prompt=judge.sees_prompt,
            passed_trial=self._trials[role].is_passed,
            trial=self._trials[role].sentence,
            replies=self._seen[role].total(),
            unrated=self._reasons[role].total(),
            usage=self._cached.take_usage_of(judge.model),
        )


def _is_asked_in_words(scorer: Scorer) -> bool:
    """A chat model as the detector, which is a judge without a rubric."""
    return isinstance(scorer, ModelDetector) and scorer.method.is_prompted
