"""A cheap subject that can be held in the middle of a run, so that nothing depends on timing."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import conjucheck

SUBJECT = """
import os, time
from pathlib import Path

def shape(X, y, a0):
    with open("calls", "a") as calls:
        calls.write(".")
    if Path("hold").exists() and len(Path("calls").read_text()) > 4:
        Path(f"held-by-{os.getppid()}").touch()
        while Path("hold").exists():
            time.sleep(0.01)
    return {"a_n": a0 + len(y) / 2}
"""
OPTIONS = {"seed": 7, "cases": 10, "max_n": 12}


class Bench:
    """A working folder, with the subject in it."""

    def __init__(self, folder):
        self.folder, self.out, self.started = folder, folder / "out", []
        (folder / "mine.py").write_text(SUBJECT)

    def validate(self, **options):
        usual = {"out": self.out, "oracles": "arbitrary_precision", "report": False}
        usual |= {} if "scheduler" in options else {"workers": 1}
        return conjucheck.validate("mine.py:shape", **usual | OPTIONS | options)

    def start(self, *words, **options):
        self.started.append(
            subprocess.Popen(
                [sys.executable, "-B", "-m", *map(str, words)],
                start_new_session=True,
                stdout=subprocess.DEVNULL,
                text=True,
                **options,
            )
        )
        return self.started[-1]

    def start_run(self, **options):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]
        flags += ["--oracle=arbitrary_precision", "--workers=1", f"--out={self.out}"]
        words = "conjucheck", "validate", "mine.py:shape", *flags
        return self.start(*words, stderr=subprocess.PIPE, **options)

    def hold(self):
        (self.folder / "hold").touch()

    def held_worker(self):
        """Wait until four cases are finished and another is held; return its worker's id."""
        self.wait_until(lambda: any(self.folder.glob("held-by-*")) and self.journalled >= 4)
        return int(next(self.folder.glob("held-by-*")).name.removeprefix("held-by-"))

    def release(self):
        (self.folder / "hold").unlink(missing_ok=True)

    @property
    def calls(self):
        return len((self.folder / "calls").read_text())

    @property
    def journalled(self):
        return (self.out / "journal.jsonl").read_bytes().count(b"\n") - 1

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 300
        while not condition():
            if time.monotonic() > deadline:
                pytest.fail("what was waited for never happened")
            time.sleep(0.02)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = Bench(tmp_path)
    yield made
    made.release()
    for process in made.started:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    folder = Path(tmp_path_factory.mktemp("unbroken"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        results = Bench(folder).validate()
    assert results.counts["pass"] == OPTIONS["cases"]
    return results
