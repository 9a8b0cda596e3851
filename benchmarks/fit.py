"""`conjucheck fit --no-verify` against pandas and statsmodels, as whole processes on one CSV file.

The peer reads the file, fits by least squares and prints its summary. conjucheck also computes the
evidence, its sensitivity and exact leave-one-out. Memory is the peak resident size (Linux).
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np

PREDICTORS = [f"x{i}" for i in range(1, 20)]
FORMULA = f"y ~ {' + '.join(PREDICTORS)}"
PEER = """
import sys, pandas, statsmodels.formula.api as smf
fitted = smf.ols(sys.argv[2], pandas.read_csv(sys.argv[1])).fit()
print(fitted.summary(), file=sys.stderr)
print(fitted.params.to_json(double_precision=15))
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def write_table(path: Path, rows: int) -> None:
    """In the database, so that this process, whose size its children inherit, stays small."""
    columns = ", ".join(f"round(20 * random() - 10, 6) as {name}" for name in PREDICTORS)
    response = f"round({' + '.join(PREDICTORS)} + 20 * random(), 6) as y"
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute("select setseed(0)").fetchall()
        table = database.sql(f"select {response}, * from (select {columns} from range({rows}))")
        table.write_csv(str(path))


def run(*arguments: str) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(arguments)}")
    cpu = usage.ru_utime + usage.ru_stime
    return Run(time.perf_counter() - start, cpu, usage.ru_maxrss / 1024, output)


def require_same_fit(ours: Run, peer: Run, rows: int) -> None:
    """The default prior shrinks each slope by n/(n + 1)."""
    found = json.loads(ours.output)["models"][0]["coefficients"]
    expected = json.loads(peer.output)
    np.testing.assert_allclose(
        [found[name]["mean"] * (rows + 1) / rows for name in PREDICTORS],
        [expected[name] for name in PREDICTORS],
        rtol=1e-9,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=2, help="the quickest run is reported")
    options = parser.parse_args()
    print("| rows × 20 columns | conjucheck | pandas and statsmodels | time ratio | CPU ratio |")
    print("|---:|---:|---:|---:|---:|")
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "data.csv")
            write_table(path, rows)
            command = ["fit", str(path), "--formula", FORMULA, "--no-verify", "--json"]
            pairs = [
                (run("-m", "conjucheck", *command), run("-c", PEER, str(path), FORMULA))
                for _ in range(options.repeats)
            ]
        ours, peer = map(min, zip(*pairs, strict=True))
        require_same_fit(ours, peer, rows)
        cells = [f"{each.seconds:.2f} s, {each.megabytes:,.0f} MB" for each in (ours, peer)]
        cells += [
            f"{ours.seconds / peer.seconds:.2f}",
            f"{ours.cpu_seconds / peer.cpu_seconds:.2f}",
        ]
        print(f"| {rows:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
