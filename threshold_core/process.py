"""Tunes a process that is Threshold's own: a command, or a home's Airflow. A user's Python is left as it is.

`python -m threshold_core.process MODULE` runs another module so tuned.
"""

import atexit
import ctypes
import gc
import os
import platform
import runpy
import sys

M_ARENA_MAX = -8  # of glibc's malloc.h


def _has_glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"


def tune() -> None:
    # Looking for cycles, while importing and again on the way out, is a sixth of a command and more of Airflow's start.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we never use its threads, which would spin as they start
    if _has_glibc():  # or each thread would keep what it has freed to itself
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def release_memory() -> None:
    """Hands back what many small arrays have freed. glibc would keep it, and never use it for a large one."""
    if _has_glibc():
        ctypes.CDLL(None).malloc_trim(0)


def command_for(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "threshold_core.process", module, *arguments]


if __name__ == "__main__":
    tune()
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
