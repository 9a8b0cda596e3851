"""What decides a run's results. The number of workers doesn't, so it is not here."""

import shlex
from dataclasses import dataclass, field, fields

from conjucheck.cases.scope import Scope, family_named
from conjucheck.errors import UsageError, unknown
from conjucheck.families import FAMILIES
from conjucheck.results.records import DEFAULT_ORACLES, EXACT_ORACLES, FALSE_ALARM_BUDGET, ORACLES
from conjucheck.subjects.subject import ENGINE, Subject

MOST_CASES = 1_000_000


@dataclass(frozen=True)
class Settings:
    seed: int
    families: tuple[str, ...]
    cases: int = 200
    time_budget: float | None = None  # seconds, after which no case is started
    scope: Scope = field(default_factory=Scope)
    oracles: tuple[str, ...] = DEFAULT_ORACLES
    false_alarm_budget: float = FALSE_ALARM_BUDGET
    timeout: float = 60.0  # seconds for one call of the subject
    fail_fast: bool = False

    def __post_init__(self) -> None:
        for name, is_valid, wanted in [
            (
                "seed",
                isinstance(self.seed, int) and 0 <= self.seed < 2**63,
                "a whole number from 0 to 2⁶³ − 1",
            ),
            (
                "cases",
                isinstance(self.cases, int) and 1 <= self.cases <= MOST_CASES,
                f"from 1 to {MOST_CASES:,}",
            ),
            (
                "time_budget",
                self.time_budget is None or 0 < self.time_budget < 1e9,
                "a positive number of seconds",
            ),
            ("false_alarm_budget", 1e-30 <= self.false_alarm_budget < 1, "from 1e-30 to below 1"),
            ("timeout", 0 < self.timeout < 1e9, "a positive number of seconds"),
            ("families", bool(self.families), "at least one family"),
            ("oracles", bool(self.oracles), "at least one oracle"),
        ]:
            if not is_valid:
                raise UsageError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")
        for oracle in self.oracles:
            if oracle not in ORACLES:
                raise unknown("oracle", oracle, ORACLES)
        for name in self.families:
            self.scope.designs_for(family_named(name))

    @property
    def is_quick(self) -> bool:
        return set(self.oracles) <= set(EXACT_ORACLES)

    def family_at(self, index: int) -> str:
        return self.families[index % len(self.families)]

    def command(self, subject: Subject, cases: int) -> str:
        """What repeats a run of this many cases: a shell command, or a call if only that can."""
        options: dict[str, object] = {"seed": self.seed, "cases": cases}
        if self.families != default_families(subject):
            options["family"] = self.families
        usual = Settings(self.seed, self.families)
        for given, default in [(self.scope, usual.scope), (self, usual)]:
            for name in (
                f.name for f in fields(given) if f.name not in ("cases", "time_budget", "scope")
            ):
                if getattr(given, name) != getattr(default, name):
                    options[name] = getattr(given, name)
        if subject.pickled:
            listed = ", ".join(f"{name}={value!r}" for name, value in options.items())
            return f"conjucheck.validate({subject.name}, {listed})"

        words = ["conjucheck", "validate", *subject_words(subject)]
        for name, value in options.items():
            flag = "--" + (name.removesuffix("s") if isinstance(value, tuple) else name).replace(
                "_", "-"
            )
            for item in value if isinstance(value, tuple) else [value]:
                words += [flag] if item is True else [flag, str(item)]
        return shlex.join(words)


def default_families(subject: Subject) -> tuple[str, ...]:
    return tuple(FAMILIES) if subject.target == ENGINE else ("normal_gamma",)


def subject_words(subject: Subject) -> list[str]:
    """How a command line names the subject."""
    if subject.command:
        return ["--command", subject.name, "--arguments", ",".join(subject.arguments)]
    return [] if subject.target == ENGINE else [subject.name]
