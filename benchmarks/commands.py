"""How long the commands take, each in a new process, beside a scikit-learn script."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import Table, duration

BY_HAND = Path(__file__).with_name("by_hand.py")
FIT = "fit 1000.csv --target y --out run"


class Case(NamedTuple):
    work: str
    ours: list[str]  # Python's arguments.
    peer: list[str] | None = None
    repeats: int = 2  # The best counts.
    target: float | None = None  # In seconds.


def command(work: str, ours: str, peer: str = "", **more: Any) -> Case:
    script = [str(BY_HAND), *peer.split()] if peer else None
    return Case(work, ["-m", "onefit", *ours.split()], script, **more)


def cases() -> Iterator[Case]:
    """Later ones use the compiled code and the models that earlier ones leave."""
    yield Case("`import onefit`, with Python's start", ["-c", "import onefit"], None, 5, 0.1)
    yield command("`onefit --help`", "--help", repeats=5, target=0.3)
    yield command("fit 1,000 rows with the report, first run", FIT, repeats=1, target=25)
    yield command("fit 1,000 rows with the report", FIT, "fit 1000.csv run.pickle", target=10)
    for rows in (1, 100_000):
        ours, peer = f"predict run {rows}.csv --out out.csv", f"predict run.pickle {rows}.csv"
        yield command(f"predict {rows:,} row{'s' * (rows > 1)}", ours, peer)
    for rows in (100_000, 1_000_000):
        ours = f"fit {rows}.csv --target y --learner ridge --no-report --out large"
        yield command(f"large: fit ridge to {rows:,} rows", ours, f"ridge {rows}.csv large.pickle")
    ours, peer = "predict large 1000000.csv --out out.csv", "predict large.pickle 1000000.csv"
    yield command("large: predict 1,000,000 rows", ours, peer)


def write_table(path: Path) -> None:
    """As many rows as the file's name says: 18 numbers, a category, a date and two classes."""
    count = int(path.stem)
    rng = np.random.default_rng(count)
    frame = pd.DataFrame(rng.normal(size=(count, 18)).round(4)).add_prefix("x")
    frame["site"] = rng.choice(["north", "south", "west"], count)
    frame["day"] = np.datetime64("2024-01-01") + rng.integers(365, size=count)
    score = np.sin(2 * frame.x0) + frame.x1 * frame.x2 + (frame.site == "west")
    frame["y"] = np.where(score + 0.3 * rng.normal(size=count) > 0.3, "yes", "no")
    frame.to_csv(path, index=False)


def seconds_of(arguments: list[str], folder: Path) -> float:
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def main(table: Table) -> None:
    print("| Work | onefit | Script | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for work, ours, peer, repeats, target in cases():
            if not table.wants(work):
                continue
            for path in (folder / word for word in ours):
                if path.suffix == ".csv" and path.stem.isdigit() and not path.exists():
                    write_table(path)
            seconds = min(seconds_of(ours, folder) for _ in range(repeats))
            theirs = peer and min(seconds_of(peer, folder) for _ in range(repeats))
            beside = f"{duration(theirs)} | {theirs / seconds:.1f}x" if theirs else " | "
            goal = "" if target is None else f"{target:g} s" + " (missed)" * (seconds > target)
            print(f"| {work} | {duration(seconds)} | {beside} | {goal} |", flush=True)
