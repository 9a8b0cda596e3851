"""Long runs, through the command line: killed and resumed, and at ten times the size.

python -m benchmarks.long_runs kills [--seed S]
python -m benchmarks.long_runs scale --out DIR [--seed S]
"""

import argparse
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from conjucheck import read_results

COMMAND = [sys.executable, "-m", "conjucheck"]
MOMENTS = ("before the first case", "among the cases", "after the last case")


def start(out: Path, *options: object) -> subprocess.Popen[bytes]:
    words = [*COMMAND, "validate", "--no-remember", "--out", str(out), *map(str, options)]
    return subprocess.Popen(words, stdout=subprocess.DEVNULL, start_new_session=True)


def kills(seed: int, quick: int, sampled: int) -> bool:
    print(f"| Run (seed {seed}) | Kills | {' | '.join(MOMENTS)} | Equal to the unbroken run |")
    print("|---" * 6 + "|")
    rng, all_equal = np.random.default_rng(seed), True
    for name, count, cases, options in [
        ("exact oracles", quick, 27, ["--quick"]),
        ("all oracles", sampled, 18, []),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            options = [*options, "--seed", seed, "--cases", cases, "--workers", 1]
            moments, equal = _kill_and_resume(Path(folder), options, cases, count, rng)
        landed = " | ".join(str(moments[moment]) for moment in MOMENTS)
        print(f"| {cases} cases, {name} | {count} | {landed} | {equal} |", flush=True)
        all_equal &= equal == count
    return all_equal


def _kill_and_resume(
    folder: Path, options: list, cases: int, count: int, rng: np.random.Generator
) -> tuple[Counter[str], int]:
    """Every other kill takes the workers too; the rest leave them as orphans.

    A short run is mostly start-up, so only one kill in three is uniform over its whole time. The
    others come a random moment after a random case.
    """
    began = time.monotonic()
    start(folder / "unbroken", *options).wait()
    seconds, unbroken = time.monotonic() - began, read_results(folder / "unbroken")
    moments, equal = Counter[str](), 0
    while moments.total() < count:
        out = Path(tempfile.mkdtemp(dir=folder))
        run, delay = start(out, *options), rng.uniform(0, seconds)
        if moments.total() % 3 < 2:
            wanted, delay = rng.integers(1, cases + 1), delay / cases / 2
            while run.poll() is None and _finished(out, cases) < wanted:
                time.sleep(0.02)
        try:
            run.wait(delay)
            continue  # it finished first
        except subprocess.TimeoutExpired:
            (os.killpg if moments.total() % 2 else os.kill)(run.pid, signal.SIGKILL)
            run.wait()
        done = _finished(out, cases)
        moments[MOMENTS[(done > 0) + (done == cases)]] += 1
        start(out, *options, "--resume").wait()
        equal += (out / "report.html").exists() and read_results(out) == unbroken
    return moments, equal


def _finished(out: Path, cases: int) -> int:
    try:
        return min((out / "journal.jsonl").read_bytes().count(b"\n") - 1, cases)
    except FileNotFoundError:
        return cases if (out / "results.json").exists() else 0


def scale(out: Path, seed: int, sizes: list[int], options: list[str]) -> bool:
    """The smaller run comes first, after a few cases that fill the compiler's cache."""
    with tempfile.TemporaryDirectory() as folder:
        start(Path(folder), "--cases", 45, "--seed", seed, *options).wait()
    print(
        "| Cases | Seed | Verdict | Failed | Inconclusive | Run (s) | Peak memory (MB) "
        "| Against the first | Render (s) | Open (s) | Report (MB) |"
    )
    print("|---" * 11 + "|", flush=True)
    peaks, all_pass = [], True
    for run_seed, cases in enumerate(sizes, seed):
        folder = out / str(cases)
        peaks.append(_peak_memory(start(folder, "--cases", cases, "--seed", run_seed, *options)))
        results, report = read_results(folder), folder / "report.html"
        print(
            f"| {cases:,} | {run_seed} | {results.verdict} | {results.counts['fail']} "
            f"| {results.counts['inconclusive']} | {results.seconds:.0f} | {peaks[-1] / 1e6:.0f} "
            f"| {peaks[-1] / peaks[0]:.2f} | {render_seconds(folder):.1f} "
            f"| {open_seconds(report):.2f} | {report.stat().st_size / 1e6:.1f} |",
            flush=True,
        )
        all_pass &= results.verdict == "pass"
    return all_pass


def _peak_memory(run: subprocess.Popen[bytes]) -> int:
    """The resident sizes of the whole process tree, summed five times a second."""
    root, peak = psutil.Process(run.pid), 0
    while run.poll() is None:
        with suppress(psutil.NoSuchProcess):  # one ended between being listed and being read
            tree = [root, *root.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in tree))
        time.sleep(0.2)
    return peak


def render_seconds(folder: Path) -> float:
    """Of the whole command, imports included."""
    began = time.monotonic()
    subprocess.run([*COMMAND, "report", str(folder)], stdout=subprocess.DEVNULL, check=False)
    return time.monotonic() - began


def open_seconds(report: Path) -> float:
    """Until the table of cases is filled and the page is painted."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.monotonic()
        page.goto(report.resolve().as_uri())
        page.wait_for_selector("#case-table tbody tr")
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    killing, scaling = commands.add_parser("kills"), commands.add_parser("scale")
    for command in (killing, scaling):
        command.add_argument("--seed", type=int, default=secrets.randbelow(10**9))
    killing.add_argument("--quick", type=int, default=16, help="kills of a quick run")
    killing.add_argument("--sampled", type=int, default=4, help="kills of a run that samples")
    scaling.add_argument("--out", type=Path, required=True, help="keeps a folder for each size")
    scaling.add_argument("--cases", type=int, nargs="+", default=[1000, 10_000])
    scaling.add_argument("options", nargs="*", help="for conjucheck validate, after --")
    given = parser.parse_args()
    if given.command == "kills":
        sys.exit(not kills(given.seed, given.quick, given.sampled))
    sys.exit(not scale(given.out, given.seed, given.cases, given.options))


if __name__ == "__main__":
    main()
