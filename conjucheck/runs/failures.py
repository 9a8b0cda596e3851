"""A run's failures as they are stored: the diagnosis, the case file and how to replay it."""

import shlex
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from conjucheck.cases.case import Case
from conjucheck.cases.files import SavedSubject
from conjucheck.runs.settings import subject_words
from conjucheck.subjects.arguments import arguments
from conjucheck.subjects.subject import Subject

_MOST_PRINTED = 36  # entries of an array


def saved_subject(subject: Subject) -> SavedSubject:
    target = subject.target or subject.place
    return SavedSubject(subject.name, target, bool(subject.command), subject.arguments)


def replay_command(path: Path, subject: Subject) -> str:
    """A shell command, or a call for a function that has no file."""
    if subject.pickled and not subject.place:
        name = subject.name if subject.name.isidentifier() else "your_function"
        return f"conjucheck.replay({str(path)!r}, {name})"
    words = [subject.place] if subject.place else subject_words(subject)
    file = f"./{path}" if str(path).startswith("-") else str(path)
    return shlex.join(["conjucheck", "replay", file, *words])


def printed(case: Case, declared: Iterable[str]) -> dict[str, str]:
    """The arguments that a subject gets, to 6 digits. The case file has them in full."""
    spelt = {"prior": case.family.arguments, "V_structure": ["V"], "rng": [], "draws": []}
    names = [name for each in declared for name in spelt.get(each, [each])]
    return {name: _text(value) for name, value in arguments(case, names).items()}


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    array = np.asarray(value)
    if array.size > _MOST_PRINTED:
        return f"{' × '.join(map(str, array.shape))} numbers, in the case file"
    return f"[{', '.join(map(_text, array))}]" if array.ndim else f"{array + 0.0:.6g}"
