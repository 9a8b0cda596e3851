import subprocess
import sys

import pytest

from conjucheck import read_results

TESTS = """
from conjucheck import assert_valid

def right(X, y, a0):
    return {"a_n": a0 + len(y) / 2}

def test_right():
    assert_valid(right, max_n=10, seed=1, workers=1)

def test_wrong():
    assert_valid(lambda X, y, a0: {"a_n": a0 + len(y)}, max_n=10, workers=1)

def test_unrelated():
    assert right(None, [1, 2], 1)
"""


def run_pytest(folder, *options):
    (folder / "test_mine.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


@pytest.mark.parametrize("parallel", [[], ["-n", "1"]], ids=["alone", "xdist"])
def test_checks_take_the_flags_and_share_one_report(tmp_path, parallel):
    flags = ["--conjucheck-effort=quick", "--conjucheck-cases=5", "--conjucheck-seed=7"]
    said = run_pytest(tmp_path, *flags, "--conjucheck-report=checks.html", *parallel)

    assert "1 failed, 2 passed" in said
    assert "fails 5 of 5 cases" in said
    report = (tmp_path / "checks.html").read_text()
    assert "test_mine.py::test_right" in report
    assert "test_mine.py::test_wrong" in report
    runs = [read_results(path) for path in tmp_path.glob("reports/runs/*/*/results.json")]
    assert [(run.seed, len(run.settings["oracles"])) for run in runs] == [(7, 2), (7, 2)]


def test_a_test_run_without_checks_is_left_alone(tmp_path):
    said = run_pytest(tmp_path, "-k", "unrelated")
    assert "1 passed" in said
    assert "conjucheck report" not in said
    assert not (tmp_path / "reports").exists()
