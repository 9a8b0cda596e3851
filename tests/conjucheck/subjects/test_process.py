"""A subject that misbehaves fails its case with the cause shown, and the next case is unharmed."""

import os
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from conjucheck import RunError, UsageError
from conjucheck.subjects.claims import SubjectFailed, SubjectHung
from conjucheck.subjects.process import SubjectProcess
from conjucheck.subjects.subject import Subject
from tests.generated import answers


@pytest.fixture(scope="module")
def case():
    return answers(0, designs=("gaussian",), max_n=6, max_p=2, full_rank=True).case


def moody(X, y, draws):
    """Misbehaves as `draws` tells it to, so that one process can show every way."""
    match draws // 1000:
        case 2:
            raise ZeroDivisionError("no luck")
        case 3:
            sys.exit(4)
        case 4:
            os._exit(7)
        case 5:
            print("debugging")
        case 6:
            os.write(1, b"from C")
        case 7:
            y -= 1
        case 8:
            input()
        case 9:
            time.sleep(600)
        case 10:
            print("a warning", file=sys.stderr)
    returned = {
        11: float("nan"),
        12: None,
        13: "1.5",
        14: {"mu_n": np.ones((X.shape[1], 1))},
        15: {},
        16: 1j,
        17: (1.0, 2.0),
        18: {"log_evidence": -np.inf},
        19: {"Lambda_n": [[1.0], [1.0, 2.0]]},
        20: True,
        21: {"log_evidnce": 1.0},
        22: {"predictive_mean": [0.0, 0.0]},
        23: {"beta": np.zeros((4, 50, X.shape[1]))},
    }
    return returned.get(draws // 1000, 0.1 + 0.2)


def started(source, timeout=60):
    with SubjectProcess(Subject.of(source), timeout) as process:
        return SubjectProcess(process.described(), timeout)


@pytest.fixture(scope="module")
def process():
    with started(moody) as running:
        yield running


@pytest.mark.parametrize(
    ("mood", "cause"),
    [
        (2, r"raised ZeroDivisionError in moody, line \d+: no luck"),
        (3, "raised SystemExit"),
        (4, r"crashed its process \(exit status 7\)"),
        (5, "printed 'debugging'"),
        (6, "printed 'from C'"),
        (7, "altered its argument y"),
        (8, "raised EOFError"),
        (11, "NaN"),
        (12, "None"),
        (13, "1.5, not a number"),
        (14, r"mu_n with shape \(\d, 1\)"),
        (15, "empty mapping"),
        (16, "complex"),
        (17, "not a number or a mapping"),
        (18, "infinity"),
        (19, "not numbers"),
        (20, "True, not a number"),
    ],
)
def test_misbehaviour_is_named_and_survived(process, case, mood, cause):
    with pytest.raises(SubjectFailed, match=cause):
        process(case, 0, mood)
    assert process(case, 0).values["log_evidence"] == 0.1 + 0.2


def test_standard_error_is_the_subjects_own(process, case):
    assert process(case, 0, 10).kind == "formula"


def test_a_hang_is_cut_short(case):
    with started(moody, timeout=0.2) as process:
        with pytest.raises(SubjectHung, match=r"no answer in 1\.8 s"):
            process(case, 0, 9)
        assert process(case, 0, 10).kind == "formula"


def test_more_draws_get_more_time(case):
    with started(lambda X, y, draws: time.sleep(draws / 8000) or 0.0, timeout=0.7) as process:
        assert process(case, 0, 8).kind == "formula"


def test_a_child_that_outlives_the_subject_does_not_hold_up_the_run(case):
    def forks(X, y):
        if os.fork():
            os._exit(1)
        time.sleep(600)

    with started(forks, timeout=1) as process, pytest.raises(SubjectFailed):
        process(case, 0)


@pytest.mark.parametrize(
    ("mood", "message"),
    [(21, "Did you mean 'log_evidence'"), (22, "must take an argument X_new"), (23, "one of tau")],
)
def test_a_misspelt_or_unaskable_key_is_an_error(process, case, mood, message):
    with pytest.raises(UsageError, match=message):
        process(replace(case, new=None), 0, mood)


def test_arguments_arrive_whole_and_in_their_memory_order(case):
    def echo(X, y, P, V0, rng):
        return {"mu_n": X[0], "a_n": float(X.flags.f_contiguous), "V_n": V0, "b_n": P[0, 0]}

    case = replace(case, X=np.asfortranarray(case.X))
    with started(echo) as process:
        values = process(case, 0).values
    assert np.array_equal(values["mu_n"], case.X[0])
    assert values["a_n"] == 1
    assert values["V_n"] == pytest.approx(np.linalg.inv(case.prior["Lambda0"]))
    assert values["b_n"] == pytest.approx(np.linalg.inv(case.V)[0, 0])


def test_an_edit_to_a_module_that_the_subject_imports_changes_its_digest(tmp_path):
    (tmp_path / "mine.py").write_text("from part import value\ndef f(X, y): return value\n")
    digests = []
    for value in ("1.0", "1.0", "22.0"):
        (tmp_path / "part.py").write_text(f"value = {value}\n")
        digests.append(started(f"{tmp_path}/mine.py:f").subject.digest)
    assert digests[0] == digests[1] != digests[2]


def test_an_edit_during_a_run_stops_it(case, tmp_path):
    (tmp_path / "mine.py").write_text("def f(X, y): return 1.0")
    with started(f"{tmp_path}/mine.py:f") as process:
        (tmp_path / "mine.py").write_text("def f(X, y): return 2.0")
        with pytest.raises(RunError, match="has changed since the run began"):
            process(case, 0)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("input(); print('hello')", "printed 'hello', which is not a line of JSON"),
        ("import sys; sys.exit('no such package')", "exit status 1.*no such package"),
        ("""input(); print('{"error": "gave up"}')""", "gave up"),
    ],
)
def test_a_command_that_misbehaves(case, tmp_path, script, cause):
    (tmp_path / "mine.py").write_text(script)
    subject = Subject.of_command(f"{sys.executable} {tmp_path}/mine.py", ["X", "y"])
    with SubjectProcess(subject, 60) as process, pytest.raises(SubjectFailed, match=cause):
        process(case, 0)
