"""Prints the table that docs/benchmarks.md quotes. Name some parts to run only those."""

import sys
import tempfile
from pathlib import Path

from benchmarks import accuracy, classes, colleges, pages, platforms, speed, term
from benchmarks.bench import Bench, Skipped

PARTS = {
    part.__name__: part
    for part in (
        *(accuracy.on_oulad, accuracy.on_uci, accuracy.against_chance, accuracy.ranges),
        *(term.forecast_on_oulad, term.decision_page, term.filled_nights, term.forecast_on_simulated_colleges),
        *(speed.beside_triage, speed.ten_times_oulad, speed.a_long_term, speed.a_million_rows, speed.commands),
        *(classes.small_classes, classes.many_classes),
        *(colleges.on_midfield, colleges.campuses, colleges.other_scorers, colleges.rolling_starts),
        *(pages.pages, pages.demo),
        platforms.moodle_log,
    )
}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no part {min(unknown)}. The parts are: {', '.join(PARTS)}.")
print("| Measure | Threshold | Peer | Target | Met |\n|---|---|---|---|---|")
with tempfile.TemporaryDirectory(prefix="bench") as folder:
    bench = Bench(Path(folder))
    try:
        for name in sys.argv[1:] or PARTS:
            try:
                for figure in PARTS[name](bench):
                    met = "" if figure.met is None else "yes" if figure.met else "**no**"
                    print(
                        f"| {figure.measure} | {figure.threshold} | {figure.peer} | {figure.target} | {met} |",
                        flush=True,
                    )
            except Skipped as why:
                print(f"| {name} | skipped: {why} | | | |", flush=True)
    finally:
        bench.stop()
