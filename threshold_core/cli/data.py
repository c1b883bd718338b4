"""`load` and `queries`."""

import textwrap
import tomllib
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from threshold_core.cli.shared import AsJson, Dates, Decimal, Encoding, connect, given, show
from threshold_core.domain.display import count, table
from threshold_core.domain.errors import BadInput
from threshold_core.domain.formats import Format

if TYPE_CHECKING:
    from threshold_core.domain.load import DryRun, LoadReport, TermCoverage, ValueCount

app = typer.Typer()


def _repeatable(metavar: str, does: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{does} Repeatable.")


def _listing(title: str, names: list[str]) -> str:
    return textwrap.fill(f"{title}: {', '.join(names) or 'none'}.", 110, subsequent_indent="  ")


def _counts(title: str, values: list[ValueCount]) -> str:
    rows = [[each.value, each.class_, each.count] for each in values]
    return table([title, "class", "rows"], rows, text_columns=2) if rows else ""


def _coverage(terms: list[TermCoverage]) -> str:
    header = ["term", "course runs", "with activity", "from", "to", "activity", "submissions", "attendance"]
    rows = [
        [
            t.term,
            t.course_runs,
            t.with_activity,
            t.first or "-",
            t.last or "-",
            round(t.activity),
            t.submissions,
            t.attendance,
        ]
        for t in terms
    ]
    if not any(term.activity or term.submissions or term.attendance for term in terms):
        return f"{count(len(terms), 'term')}, with no activity, submissions or attendance." if terms else ""
    return table(header, rows, text_columns=1)


def _text(read: LoadReport) -> str:
    columns, awards = read.columns, f", and {count(read.awards, 'award')}" if read.awards else ""
    tables = {
        "course_runs": "the course and other enrolments",
        "activity": "activity",
        "submissions": "assessed work",
        "attendance": "attendance",
    }
    built = [words for key, words in tables.items() if any(getattr(term, key) for term in read.terms)] + read.declared
    parts = [
        f"Read {count(read.enrolments, 'enrolment')} of {count(read.learners, 'learner')}{awards}.",
        _counts("outcome", read.outcomes),
        _counts("attendance", read.statuses),
        _coverage(read.terms),
    ]
    lines = [
        _listing("Feeds the model", built + [c.name for c in columns if c.feeds]),
        _listing("Protected, for audits only", [c.name for c in columns if c.why_not == "protected"]),
        _listing("Left out", [f"{c.name} ({c.why_not})" for c in columns if not c.kind]),
    ]
    if fed := [c.name for c in columns if c.feeds and c.protected]:
        lines.append(_listing("Protected, and fed because --feature names them", fed))
    return "\n\n".join([*filter(None, parts), "\n".join(lines + read.notes)])


def _groups(found: DryRun) -> str:
    lines = [
        _listing(f"  {column.header}", [f"{value} ({rows:,})" for value, rows in column.groups.items()])
        for read in found.tables
        for column in read.columns
        if column.groups
    ]
    title = "Audits take each of these values as a group. If two mean the same, spell them alike in the export."
    return "\n".join([title, *lines]) if lines else ""


def _dry_run_text(found: DryRun) -> str:
    parts = [
        f"{read.name}: {count(read.rows, 'row')}\n"
        + table(
            ["column", "read as", "use"],
            [[" ".join(c.header.split()), c.read_as, c.use] for c in read.columns],
            text_columns=3,
        )
        for read in found.tables
    ]
    if groups := _groups(found):
        parts.append(groups)
    return "\n\n".join([*parts, _text(found.report), "No problems. Nothing was loaded."] if found.report else parts)


@app.command()
def load(
    path: Annotated[str, typer.Argument(help="One table, a folder of dated tables, or a database's URL.")],
    format: Annotated[
        Format | None,
        typer.Option(
            help="What the path holds: one table, dated tables (folder), the OULAD files, or dated tables with "
            "Moodle's log reports. [default: from the path; never moodle]"
        ),
    ] = None,
    question: Annotated[list[str] | None, _repeatable("course|return", "What to ask. [default: course]")] = None,
    id: Annotated[str | None, typer.Option(metavar="COL", help="One table: the column of learner ids.")] = None,
    row_ids: Annotated[bool, typer.Option("--row-ids", help="One table with no ids: number its rows from 1.")] = False,
    outcome: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column that has each result, such as Pass or Fail. [default: outcome]"),
    ] = None,
    at_risk: Annotated[list[str] | None, _repeatable("VALUE", "An outcome that means at risk.")] = None,
    at_risk_below: Annotated[
        float | None, typer.Option(metavar="N", help="An outcome is a mark, at risk below this.")
    ] = None,
    unknown: Annotated[list[str] | None, _repeatable("VALUE", "An outcome that means not known yet.")] = None,
    absent: Annotated[list[str] | None, _repeatable("VALUE", "A status of attendance that means absent.")] = None,
    excused: Annotated[
        list[str] | None,
        _repeatable(
            "VALUE", "A status of attendance that means an excused absence, which counts as neither present nor absent."
        ),
    ] = None,
    score: Annotated[
        str | None, typer.Option(metavar="COL", help="One table: your own model's scores, from 0 to 1.")
    ] = None,
    ignore: Annotated[list[str] | None, _repeatable("COL", "Leave a column out.")] = None,
    protected: Annotated[list[str] | None, _repeatable("COL", "Use a column for audits only.")] = None,
    feature: Annotated[list[str] | None, _repeatable("COL", "Feed a column that would be left out or stopped.")] = None,
    category: Annotated[list[str] | None, _repeatable("COL", "Read a column of numbers as codes.")] = None,
    encoding: Encoding = None,
    dates: Dates = None,
    decimal: Decimal = None,
    parts: Annotated[
        Literal["add", "overlap"] | None,
        typer.Option(help="Whether several files of activity are pieces of one export, or cover the same days."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how each column would be read, and every problem. Store nothing.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop all stored history first. What this export lacks is lost.")
    ] = False,
    once: Annotated[bool, typer.Option("--once", help="Later nights do not read the path again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check and store data, and remember its source."""
    from threshold_core.api import data
    from threshold_core.domain.settings import read_settings

    options = given(
        id=id, row_ids=row_ids, outcome=outcome, at_risk=at_risk, unknown=unknown, ignore=ignore, protected=protected,
        feature=feature, category=category, parts=parts, once=once, question=question,
        at_risk_below=at_risk_below, absent=absent, excused=excused, score=score,
        spelling=given(encoding=encoding, dates=dates, decimal=decimal),
    )  # fmt: skip
    settings = read_settings()
    source = data.source_at(path, format, options, settings)
    if dry_run:
        found = data.dry_run(source, settings)
        show(found, _dry_run_text(found), as_json)
        if found.problems:
            last_lines = [found.mapping, "# Nothing was loaded."] if found.mapping else ["Nothing was loaded."]
            raise BadInput("\n".join([*found.problems, *last_lines]))
        return
    with connect() as session:
        read = data.load(session, source, replace=replace)
    show(read, _text(read), as_json)


@app.command()
def queries(
    product: Annotated[Literal["moodle", "canvas"], typer.Argument(help="Moodle's database, or Canvas Data 2.")],
    prefix: Annotated[
        str | None,
        typer.Option(
            help="What the names of Moodle's tables start with: $CFG->prefix in its config.php. [default: mdl_]"
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print Moodle's or Canvas's queries, for threshold.toml."""
    from threshold_core.api import data

    text = data.queries(product, prefix)
    show(tomllib.loads(text), f"\n{text.rstrip()}", as_json)
