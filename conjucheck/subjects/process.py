"""Talking to a subject's process: one JSON line out, one back, and a deadline."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import msgspec

from conjucheck.cases.case import Case
from conjucheck.errors import RunError, UsageError
from conjucheck.subjects.arguments import arguments
from conjucheck.subjects.claims import Claim, SubjectFailed, SubjectHung, read_claim
from conjucheck.subjects.subject import ENGINE, Subject

LOADING_SECONDS = 120.0


class SubjectProcess:
    """Started at the first call, kept for the next, and started again after a crash."""

    def __init__(self, subject: Subject, timeout: float) -> None:
        self.subject, self._timeout = subject, timeout
        self._process: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def described(self) -> Subject:
        """The subject with its arguments and digest, which only loading it can tell."""
        try:
            found = self._start()
        except SubjectFailed as error:
            raise UsageError(f"Can't load {self.subject.name}: it {error}") from error
        names: dict[str, Any] = {key: tuple(found[key]) for key in ("arguments", "optional")}
        return replace(self.subject, digest=found["digest"], **names)

    def __call__(self, case: Case, seed: int, effort: int = 1) -> Claim:
        """The subject's claim about a case. Raises `SubjectFailed` if it makes none."""
        if self._process is None:
            self._require_unchanged(self._start())
        given = arguments(case, self.subject.arguments, seed, effort)
        timeout = self._timeout * (effort if "draws" in given else 1)
        if self.subject.command:
            start = time.perf_counter()
            returned = self._exchange(given, timeout)
            return read_claim(case, returned, time.perf_counter() - start, foreign=True)
        reply = self._exchange({"arguments": given, "seed": seed, "order": case.order}, timeout)
        return read_claim(case, reply["claim"], reply["seconds"])

    def close(self) -> None:
        if self._process is not None:
            self._kill()
            with suppress(BrokenPipeError):  # from a request that it never read
                self._process.stdin.close()
            self._process.stdout.close()
            self._process.wait()
            self._errors.close()
            self._process = None

    def _require_unchanged(self, loaded: dict[str, Any]) -> None:
        """Not of the engine, which a cluster's machines may have installed another way."""
        subject = self.subject
        if loaded and subject.target != ENGINE and loaded["digest"] != subject.digest:
            self.close()
            raise RunError(f"The code of {subject.name} has changed since the run began.")

    def _start(self) -> dict[str, Any]:
        subject = self.subject
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the process)
        try:
            self._process = subprocess.Popen(
                subject.command or [sys.executable, "-P", "-m", "conjucheck.subjects.host"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                cwd=subject.folder if Path(subject.folder).is_dir() else None,
                start_new_session=True,  # so that whatever it starts can be ended with it
            )
        except OSError as error:
            self._errors.close()
            raise UsageError(f"Can't start {subject.name}: {error.strerror}.") from error
        if subject.command:
            return {}
        what = {name: getattr(subject, name) for name in ("target", "pickled", "import_path")}
        try:
            return self._exchange(what, max(self._timeout, LOADING_SECONDS))
        except SubjectFailed:
            self.close()
            raise

    def _exchange(self, request: dict[str, Any], timeout: float) -> Any:
        line = msgspec.json.encode(request, enc_hook=lambda array: array.tolist()) + b"\n"
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self._kill()

        deadline = threading.Timer(timeout, expire)
        deadline.daemon = True
        deadline.start()
        try:
            with suppress(BrokenPipeError):  # it has died, as the read will show
                self._process.stdin.write(line)
                self._process.stdin.flush()
            answer = self._process.stdout.readline()
        finally:
            deadline.cancel()
        if expired.is_set():
            self.close()
            raise SubjectHung(f"gave no answer in {timeout:g} s (allow more with --timeout)")
        if not answer:
            raise SubjectFailed(self._obituary())
        try:
            reply = msgspec.json.decode(answer)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            self.close()
            text = answer[:200].decode(errors="replace").strip()
            raise SubjectFailed(f"printed {text!r}, which is not a line of JSON") from error
        if isinstance(reply, dict) and "error" in reply:
            raise SubjectFailed(f"{'reported: ' * bool(self.subject.command)}{reply['error']}")
        return reply

    def _obituary(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        status = self._process.returncode
        self._errors.seek(max(0, self._errors.seek(0, 2) - 300))
        last_words = self._errors.read().decode(errors="replace").strip()
        self.close()
        how = signal.strsignal(-status) if status and status < 0 else f"exit status {status}"
        return f"crashed its process ({how}){': ' if last_words else ''}{last_words}"

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):  # they have all ended
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)
            else:
                self._process.kill()
