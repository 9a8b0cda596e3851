"""What a worker does with a case."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache

from hypothesis.strategies import SearchStrategy
from threadpoolctl import threadpool_limits

from conjucheck import strategies
from conjucheck.cases.case import Case
from conjucheck.cases.files import SavedCase
from conjucheck.cases.generation import generate
from conjucheck.diagnosis.examiner import Examiner
from conjucheck.diagnosis.explanation import Explanation, explain
from conjucheck.diagnosis.probing import Origin
from conjucheck.diagnosis.symptoms import Lead
from conjucheck.oracles.answers import Answers
from conjucheck.results.records import CaseResult
from conjucheck.runs.settings import Settings
from conjucheck.subjects.process import SubjectProcess
from conjucheck.subjects.subject import Subject
from conjucheck.verdicts.judge import judge
from conjucheck.verdicts.trial import Trial, case_budget

_lock = threading.Lock()
_strategy = lru_cache(maxsize=64)(strategies.cases)
_running: dict[tuple[Subject, float], SubjectProcess] = {}
_hung_at: dict[str, int] = {}


@dataclass(frozen=True)
class Job:
    settings: Settings
    subject: Subject

    def strategy(self, index: int) -> SearchStrategy[Case]:
        family = self.settings.family_at(index)
        return _strategy(family, self.settings.scope, self.subject.arguments)

    def case(self, index: int) -> Case:
        return generate(self.strategy(index), self.settings.seed, index)

    def process(self) -> SubjectProcess:
        """The subject's process, which this worker keeps until another run comes."""
        key = self.subject, self.settings.timeout
        if key not in _running:
            while _running:
                _running.popitem()[1].close()
            _running[key] = SubjectProcess(*key)
        return _running[key]

    def trial(self, case: Case, position: int = 0, round: int = 0) -> Trial:
        settings = self.settings
        budget = case_budget(settings.false_alarm_budget, position)
        profile = settings.scope.profile
        return Trial(Answers(case), self.process(), profile, settings.oracles, budget, round)


@contextmanager
def _alone() -> Iterator[None]:
    """Ball arithmetic's precision and the subject's process are shared by a worker's threads."""
    with _lock:
        _use_one_thread()
        yield


@cache
def _use_one_thread() -> None:
    """More would only contend with the other workers, and could change the order of sums."""
    threadpool_limits(1)


@_alone()
def run_case(settings: Settings, subject: Subject, index: int, round: int) -> CaseResult | None:
    """None for a case that was already waiting when an earlier one hung and so ended the run."""
    if index > _hung_at.get(subject.sitting, index):
        return None
    job = Job(settings, subject)
    case = judge(job.trial(job.case(index), index, round), str(index), with_detail=round == 0)
    if round == 0 and case.hung:
        _hung_at[subject.sitting] = index
    return case


@_alone()
def run_saved(settings: Settings, subject: Subject, index: int, saved: SavedCase) -> CaseResult:
    """Its index is negative, and its share of the budget is one that no generated case has."""
    return judge(Job(settings, subject).trial(saved.case, settings.cases - index), saved.id)


@_alone()
def diagnose(
    settings: Settings, subject: Subject, leads: list[Lead], saved: tuple[SavedCase, ...]
) -> list[Explanation]:
    job, by_id = Job(settings, subject), {each.id: each.case for each in saved}
    with_cases = [
        (lead, [by_id.get(each.id) or job.case(int(each.id)) for each in lead.examples])
        for lead in leads
    ]
    origin = Origin(settings.scope, subject.arguments, settings.seed)
    examiner = Examiner(job.process(), case_budget(settings.false_alarm_budget, 0))
    return explain(with_cases, origin, examiner)
