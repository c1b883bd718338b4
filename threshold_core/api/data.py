"""Loading data."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from threshold_core.api.session import Session, connect, database_exists
from threshold_core.domain.errors import BadInput, ThresholdError
from threshold_core.domain.form import Form
from threshold_core.domain.formats import Format
from threshold_core.domain.load import DryRun, LoadReport
from threshold_core.domain.question import QUESTIONS
from threshold_core.domain.settings import Settings, problems
from threshold_core.domain.source import FRAMES, Asking, Source, is_url
from threshold_core.night import loading
from threshold_core.sources import reading
from threshold_core.sources.read.finder import Frames
from threshold_core.store import clock, loads, scores


def _source(found: Mapping[str, object], options: Mapping[str, object], settings: Settings) -> Source:
    kept = {"tables": settings.tables, "time_zone": settings.time_zone.key, "has_rules": bool(settings.rules)}
    try:
        source = Source.model_validate({**options, **found, **kept})
    except ValidationError as error:
        raise BadInput(f"An option cannot be used: {problems(error)}. Nothing was loaded.") from None
    return source.model_copy(update={"question": tuple(each for each in QUESTIONS if each in source.question)})


def source_at(path: str, format: Format | None, options: Mapping[str, object], settings: Settings) -> Source:
    """`options` are fields of Source. It keeps a copy of the settings that say how to read it."""
    path = path if is_url(path) else str(Path(path).absolute())
    return _source({"path": path, "format": format or reading.format_of(path, settings.tables)}, options, settings)


def source_of(frames: Frames, format: Format | None, options: Mapping[str, object], settings: Settings) -> Source:
    """No night can read DataFrames again."""
    return _source({"path": FRAMES, "format": format or reading.format_among(frames), "once": True}, options, settings)


def load(session: Session, source: Source, frames: Frames | None = None, *, replace: bool = False) -> LoadReport:
    report = loading.load(session.db, source, Asking(session.settings.query_seconds), frames, replace=replace)
    clock.set_time_zone(session.db, session.settings.time_zone)
    return report


def _stored_form() -> Form | None:
    if database_exists():
        with suppress(ThresholdError), connect() as session:
            latest = loads.latest(session.db)
            return latest.form if latest else None
    return None


def dry_run(source: Source, settings: Settings, frames: Frames | None = None) -> DryRun:
    """How each column would be read, and every problem. With none, also what `load` would say. Stores nothing."""
    return loading.dry_run(source, Asking(settings.query_seconds), _stored_form, frames)


def queries(product: str, prefix: str | None = None) -> str:
    """As TOML."""
    return reading.ready_made_queries(product, prefix)


def accept_rosters(session: Session) -> None:
    with session.db.exclusive():
        scores.forget_earlier_rosters(session.db)
        loads.renew(session.db)
