"""What every benchmark needs: fresh homes, timed commands, and the real data."""

import io
import itertools
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from threshold_core.domain.decision import Draft
from threshold_core.runtime import server

SHARED = Path(__file__).parents[2] / "shared"
DATA = Path(os.environ.get("THRESHOLD_TEST_DATA", SHARED / "data"))


class Skipped(Exception):
    """This benchmark cannot run here, and says why."""


@dataclass(frozen=True)
class Figure:
    measure: str
    threshold: str
    peer: str = ""
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # the peak resident memory of the largest command; PostgreSQL's own is not counted
    out: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.1f} GB"

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.seconds + other.seconds, max(self.gigabytes, other.gigabytes), other.out)


def timed(command: list[object], env: dict[str, str], *, code: int = 0, cwd: Path | None = None) -> Cost:
    # A child's peak memory starts at its parent's, so a small process stands between and does the measuring.
    measure = (
        "import resource, subprocess, sys, time; began = time.perf_counter(); code = subprocess.call(sys.argv[2:]); "
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, "
        "file=open(sys.argv[1], 'w')); sys.exit(code)"
    )
    os.sync()  # or this command would pay for writing out the files that were made for it
    with tempfile.NamedTemporaryFile("r") as figures:
        whole = [sys.executable, "-c", measure, figures.name, *map(str, command)]
        ran = subprocess.run(whole, env=os.environ | env, cwd=cwd, capture_output=True, text=True, check=False)
        if ran.returncode != code:
            raise RuntimeError(f"{command} exited {ran.returncode}:\n{ran.stderr[-3000:]}")
        seconds, peak = map(float, figures.read().split())
    return Cost(seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024), ran.stdout)


class Product:
    def __init__(self, home: Path, url: str) -> None:
        home.mkdir()
        self.home, self.url = home, url
        self.env = {"THRESHOLD_HOME": str(home), "THRESHOLD_DATABASE_URL": url}

    def __call__(self, *arguments: object, code: int = 0) -> Cost:
        return timed([Path(sys.executable).with_name("threshold"), *arguments], self.env, code=code)

    def configure(self, text: str) -> None:
        (self.home / "threshold.toml").write_text(text)

    def approve(self, threshold: float = 0.5, question: str | None = None) -> Cost:
        record = Draft(threshold, why="A benchmark.", question=question)
        (self.home / "record.json").write_text(json.dumps(vars(record)))
        return self("approve", "--record", self.home / "record.json", "--by", "The benchmark")

    def to_flags(self, *night: object, threshold: float = 0.5) -> Cost:
        """A first night as it really goes: refused, approved, and run again."""
        return self("run", *night, code=3) + self.approve(threshold) + self("run", *night)

    def scores(self, *options: object) -> pd.DataFrame:
        return pd.read_csv(io.StringIO(self("export", "scores", *options).out))


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self._numbers = folder, itertools.count()

    def path(self, name: str) -> Path:
        return self.folder / f"{name}{next(self._numbers)}"

    def database(self, on: str = "server") -> str:
        """An empty database, on a server that is already running."""
        name = self.path("db").name
        server.ensure_database(self.folder / on, name)
        return server.url(self.folder / on, name)

    def product(self) -> Product:
        return Product(self.path("home"), self.database())

    def data(self, name: str) -> Path:
        if not (DATA / name).exists():
            raise Skipped(f"{DATA / name} is missing; set THRESHOLD_TEST_DATA")
        return (DATA / name).resolve()

    @cached_property
    def oulad(self) -> Path:
        with tarfile.open(self.data("oulad.tar.xz")) as archive:
            archive.extractall(self.folder, filter="data")
        return self.folder / "oulad"

    def stop(self) -> None:
        for data in self.folder.glob("*/postgres"):
            server.stop(data.parent)
