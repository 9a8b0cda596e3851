import json
from dataclasses import replace

import numpy as np
import pytest

from conjucheck import UsageError, strategies
from conjucheck.cases.files import SavedCase, SavedSubject, fingerprint, read_case, write_case
from conjucheck.cases.generation import generate
from conjucheck.cases.scope import Scope
from conjucheck.families import FAMILIES
from conjucheck.runs import memory
from conjucheck.runs.settings import Settings
from conjucheck.subjects.subject import Subject

SUBJECT = Subject("mine.py:f", "mine.py:f", arguments=("X", "y", "V", "prior"))


def drawn(family="normal_gamma", index=0, declared=None, **limits):
    strategy = strategies.cases(family, Scope(**{"max_n": 9, "max_p": 4} | limits), declared)
    return generate(strategy, 1, index)


def saved(case):
    return SavedCase.of(case, SavedSubject(SUBJECT.name))


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_case(saved(drawn()), tmp_path / "case.json")
    return tmp_path / "case.json"


@pytest.mark.parametrize(("index", "covariance"), list(enumerate(strategies.COVARIANCES)))
def test_a_case_comes_back_bit_for_bit(path, index, covariance):
    family = list(FAMILIES)[index % len(FAMILIES)]
    case = drawn(family, index, covariances=(covariance,), profile="hard")
    write_case(saved(case), path)
    back = read_case(path).case
    assert fingerprint(back) == fingerprint(case)
    assert (back.labels, back.noise.structure) == (case.labels, case.noise.structure)
    assert fingerprint(replace(case, y=np.nextafter(case.y, 0))) != fingerprint(case)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"y": [1.0]}, "damaged"),
        ({"X": []}, "damaged"),
        ({"X": [[1.0], [1.0, 2.0]]}, "damaged"),
        ({"family": "normal"}, "Unknown family"),
        ({"prior": {}}, "mu0 must have shape"),
        ({"seed": None}, "damaged"),
    ],
)
def test_a_damaged_file_gets_a_plain_message(path, inputs, message):
    content = json.loads(path.read_text())
    path.write_text(json.dumps(content | {"inputs": content["inputs"] | inputs}))
    with pytest.raises(UsageError, match=message):
        read_case(path)


def test_a_newer_truncated_or_missing_file_gets_a_plain_message(path):
    text = path.read_text()
    for content, message in [('{"format": 99}', "Upgrade"), (text[:-20], "damaged")]:
        path.write_text(content)
        with pytest.raises(UsageError, match=message):
            read_case(path)
    with pytest.raises(UsageError, match="Can't read"):
        read_case(path.with_name("absent.json"))


def test_a_saved_case_is_recalled_only_by_runs_that_it_fits(path):
    case = drawn(declared=SUBJECT.arguments, covariances=("ar1",), designs=("single_row",))
    memory.remember(SUBJECT, [saved(case)], [])
    usual = Settings(0, ("normal_gamma",))
    assert [each.id for each in memory.recall(SUBJECT, usual)] == [saved(case).id]
    for subject, settings in [
        (replace(SUBJECT, name="mine.py:g"), usual),
        (replace(SUBJECT, arguments=("X", "y", "prior")), usual),
        (replace(SUBJECT, arguments=(*SUBJECT.arguments, "X_new")), usual),
        (SUBJECT, replace(usual, families=("offset",))),
        (SUBJECT, replace(usual, scope=Scope(covariances=("dense",)))),
        (SUBJECT, replace(usual, scope=Scope(full_rank=True))),
    ]:
        assert memory.recall(subject, settings) == ()


def test_few_cases_are_kept_and_a_damaged_one_stops_nothing(path):
    cases = [saved(drawn(index=i, declared=SUBJECT.arguments)) for i in range(10)]
    memory.remember(SUBJECT, cases, [])
    kept = list(memory.MEMORY.glob("*/*.json"))
    assert len(kept) == memory.MOST_KEPT
    kept[0].write_text("{")
    with pytest.warns(UserWarning, match="damaged"):
        assert len(memory.recall(SUBJECT, Settings(0, ("normal_gamma",)))) == len(kept) - 1
