"""The class `Threshold`. Each method imports what it needs, so that importing this loads no library."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, Unpack

from threshold_core.domain.errors import BadInput
from threshold_core.domain.formats import Format
from threshold_core.domain.question import QuestionName
from threshold_core.python import values
from threshold_core.python.values import Day, LoadOptions, Result, Thresholds

if TYPE_CHECKING:
    import pandas as pd

    from threshold_core.api.session import Session
    from threshold_core.domain import case
    from threshold_core.domain.caseload import Export
    from threshold_core.domain.evidence import Evidence

type File = str | os.PathLike[str]
type Question = QuestionName | None


def _connect() -> "AbstractContextManager[Session]":
    from threshold_core.api import session

    return session.connect()


def _evidence(at: float | None, per_week: int | None, as_of: Day, question: Question) -> "Evidence":
    from threshold_core.api import evidence

    with _connect() as session:
        return evidence.errors(session, at, _pace(per_week), values.day(as_of), question)


def _pace(per_week: int | None) -> int | None:
    return values.checked(int | None, values.native(per_week), "per_week")


def _enter(learner_id: object, **request: object) -> Result:
    from threshold_core.api import reviewing
    from threshold_core.domain.case import Request

    wanted: Request = values.checked(Request, request, "The entry")
    with _connect() as session:
        return values.result(reviewing.enter_about(session, None if learner_id is None else str(learner_id), wanted))


class Threshold:
    """The home and the database that the commands use. Each method is the command of its name.

    Tables come back as DataFrames, and anything else as the dictionary that the command's `--json` prints. Every call
    reads the settings and connects afresh, so one object serves a notebook all day.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """No connection outlives its call. The private server stays up, as it does after a command."""

    def load(
        self,
        source: "File | pd.DataFrame | Mapping[str, pd.DataFrame]",
        *,
        format: Format | None = None,
        dry_run: bool = False,
        replace: bool = False,
        **options: Unpack[LoadOptions],
    ) -> Result:
        """A path or a database's URL, one table as a DataFrame, or dated tables by their names."""
        import pandas as pd

        from threshold_core.api import data
        from threshold_core.domain.settings import read_settings

        fields, frames, settings = values.source_options(options), None, read_settings()
        if isinstance(source, str | os.PathLike):
            found = data.source_at(os.fspath(source), format, fields, settings)
        else:
            frames = {"learners": source} if isinstance(source, pd.DataFrame) else source
            if not isinstance(frames, Mapping) or not all(isinstance(it, pd.DataFrame) for it in frames.values()):
                raise BadInput("Give a path, a DataFrame, or a dictionary of DataFrames by the names of the tables.")
            found = data.source_of(frames, format, fields, settings)
        if dry_run:
            return values.result(data.dry_run(found, settings, frames))
        with _connect() as session:
            return values.result(data.load(session, found, frames, replace=replace))

    def queries(self, product: Literal["moodle", "canvas"], *, prefix: str | None = None) -> str:
        """As TOML, for threshold.toml."""
        from threshold_core.api import data

        return data.queries(values.checked(Literal["moodle", "canvas"], product, "product"), prefix)

    def accept_rosters(self) -> None:
        from threshold_core.api import data

        with _connect() as session:
            data.accept_rosters(session)

    def train(self, *, as_of: Day = None, question: Question = None) -> Result:
        from threshold_core.api import nights

        with _connect() as session:
            return values.result(nights.train(session, values.day(as_of), question))

    def run(self, *, as_of: Day = None, question: Question = None) -> Result:
        from threshold_core.api import nights

        with _connect() as session:
            return values.result(nights.run(session, values.day(as_of), question))

    score = run

    def sweep(
        self,
        *,
        at: Thresholds = None,
        per_week: int | None = None,
        comparison_share: float = 0,
        as_of: Day = None,
        question: Question = None,
        recall: float | None = None,
        capacity: int | None = None,
        cost_ratio: float | None = None,
        scores: File | None = None,
        encoding: str | None = None,
        decimal: Literal["point", "comma"] | None = None,
    ) -> "pd.DataFrame":
        """A row for each threshold. Its `attrs` has the suggestions, and all else that is not of one row."""
        from threshold_core.api import evidence
        from threshold_core.domain.source import Spelling
        from threshold_core.domain.sweep import Targets

        asked_for = {"recall": recall, "capacity": values.native(capacity), "cost_ratio": cost_ratio}
        targets: Targets = values.checked(Targets, asked_for, "A target")
        if scores and (as_of or per_week is not None):
            raise BadInput("as_of and per_week have no meaning with scores, which sweeps a file.")
        if scores:
            spelling: Spelling = values.checked(
                Spelling, values.spelling(encoding=encoding, decimal=decimal), "decimal"
            )
            return values.rows_of(evidence.sweep_file(Path(scores), spelling, values.thresholds(at), targets))
        share: float = values.checked(float, comparison_share, "comparison_share")
        with _connect() as session:
            swept = evidence.sweep(
                session, values.thresholds(at), _pace(per_week), targets, values.day(as_of), question, share
            )
        return values.rows_of(swept)

    def errors(
        self, *, at: float | None = None, per_week: int | None = None, as_of: Day = None, question: Question = None
    ) -> Result:
        return values.result(_evidence(at, per_week, as_of, question))

    def report(
        self,
        output: File = "threshold-report.html",
        *,
        at: float | None = None,
        per_week: int | None = None,
        as_of: Day = None,
        question: Question = None,
    ) -> Path:
        from threshold_core.web.rendering import write_report

        write_report(_evidence(at, per_week, as_of, question), Path(output))
        return Path(output).resolve()

    def backtest(
        self, *, term: str | None = None, at: Thresholds = None, per_week: int | None = None, question: Question = None
    ) -> "pd.DataFrame":
        from threshold_core.api import evidence

        named = None if term is None else str(term)
        with _connect() as session:
            return values.rows_of(evidence.backtest(session, values.thresholds(at), _pace(per_week), named, question))

    def effect(self, *, question: Question = None) -> "pd.DataFrame":
        """Its `attrs` has the terms that give no estimate."""
        from threshold_core.api import evidence

        with _connect() as session:
            return values.rows_of(evidence.effect(session, question))

    def approve(
        self, record: Mapping[str, object] | File, *, by: str, as_of: Day = None, question: Question = None
    ) -> Result:
        """The record is a dictionary, or a JSON file."""
        from threshold_core.api import deciding
        from threshold_core.domain.decision import parse_record

        if isinstance(record, Mapping):
            fields = parse_record({key: values.native(value) for key, value in record.items()})
        else:
            fields = deciding.read_record(Path(record))
        with _connect() as session:
            return values.result(deciding.approve(session, fields, by=by, as_of=values.day(as_of), question=question))

    def revoke(self, *, by: str, why: str, question: Question = None) -> Result:
        from threshold_core.api import deciding

        with _connect() as session:
            return {"decision_id": deciding.revoke(session, by=by, why=why, question=question), "state": "revoked"}

    def review(
        self,
        flag_id: "int | case.Action | None" = None,
        action: "case.Action | None" = None,
        *,
        by: str,
        learner: str | None = None,
        file: File | None = None,
        note: str | None = None,
        result: "case.Result | None" = None,
        until: Day = None,
        correct: bool = False,
        encoding: str | None = None,
        dates: Literal["day-first", "month-first"] | None = None,
    ) -> Result:
        """As in `review(12, "confirm", ...)`, `review("confirm", learner="L42", ...)` or `review(file=path, ...)`."""
        from threshold_core.api import batches
        from threshold_core.domain.source import Spelling

        if file is not None and not isinstance(file, str | os.PathLike):
            raise BadInput("`file` is the path of a file of entries. Save a DataFrame with `to_csv` first.")
        if file and any(value is not None for value in (flag_id, action, learner, note, result, until)):
            raise BadInput("With a file, the learner, the action and its details go in its columns.")
        if file:
            spelling: Spelling = values.checked(Spelling, values.spelling(encoding=encoding, dates=dates), "dates")
            with _connect() as session:
                return values.result(batches.enter_file(session, Path(file), spelling, by=by, corrects=correct))
        flag, what = (None, flag_id) if action is None else (values.native(flag_id), action)
        if (flag is None) == (learner is None):
            raise BadInput("Give a flag's number or a learner, and then an action. Or give a file.")
        details = {"note": note, "result": result, "until": values.day(until, "until"), "corrects": correct}
        return _enter(learner, action=what, by=by, flag_id=flag, **details)

    def refer(self, learner_id: str, *, by: str, note: str, course: str | None = None) -> Result:
        return _enter(learner_id, action="refer", by=by, note=note, course=course)

    def export(self, what: "Export", *, as_of: Day = None, question: Question = None) -> "pd.DataFrame":
        """Lists stay lists, and no cell is altered for a spreadsheet's sake."""
        import pandas as pd

        from threshold_core.api import exports
        from threshold_core.domain.caseload import Export

        about: Question = values.checked(Question, question, "question")
        with _connect() as session:
            listing = exports.export(session, values.checked(Export, what, "what"), values.day(as_of), about)
        return pd.DataFrame(listing.rows, columns=listing.header)

    def audit(self, learner_id: str) -> Result:
        from threshold_core.api import rights

        with _connect() as session:
            return values.result(rights.audit(session, str(learner_id)))

    def erase(self, learner_id: str, *, by: str) -> None:
        from threshold_core.api import rights

        with _connect() as session:
            rights.erase(session, str(learner_id), by=by)

    def status(self, *, check: bool = False, max_age: float = 26) -> Result:
        from threshold_core.api.status import current_status, require_a_recent_night

        with _connect() as session:
            now = current_status(session)
        if check:
            require_a_recent_night(now, max_age)
        return values.result(now)

    def backup(self, file: File) -> None:
        from threshold_core.api import operating

        operating.backup(Path(file))

    def restore(self, file: File) -> None:
        from threshold_core.api import operating

        operating.restore(Path(file))

    def grant_reading(self, role: str) -> tuple[str, ...]:
        """Returns what the role can then read."""
        from threshold_core.api import operating

        with _connect() as session:
            return operating.grant_reading(session, role)
