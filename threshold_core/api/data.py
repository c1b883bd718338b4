"""Loading data."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from threshold_core.api.session import Session, connect, database_exists
from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.form import Form
from threshold_core.domain.formats import Format
from threshold_core.domain.load import DryRun, LoadReport
from threshold_core.domain.settings import Settings
from threshold_core.domain.source import Source, is_url
from threshold_core.night import loading
from threshold_core.sources import reading
from threshold_core.store import clock, loads, scores


def source_at(path: str, format: Format | None, options: Mapping[str, object], settings: Settings) -> Source:
    """`options` are fields of Source. It keeps a copy of the settings that say how to read it."""
    path = path if is_url(path) else str(Path(path).absolute())
    found = {"path": path, "format": format or reading.format_of(path, settings.tables)}
    return Source.model_validate({**options, **found, "tables": settings.tables, "time_zone": settings.time_zone.key})


def load(session: Session, source: Source, *, replace: bool = False) -> LoadReport:
    report = loading.load(session.db, source, replace=replace)
    clock.set_time_zone(session.db, session.settings.time_zone)
    return report


def _stored_form() -> Form | None:
    if database_exists():
        with suppress(ThresholdError), connect() as session:
            latest = loads.latest(session.db)
            return latest.form if latest else None
    return None


def dry_run(source: Source) -> DryRun:
    """How each column would be read, and every problem. With none, also what `load` would say. Stores nothing."""
    return loading.dry_run(source, _stored_form)


def queries(product: str) -> str:
    """As TOML."""
    return reading.ready_made_queries(product)


def accept_rosters(session: Session) -> None:
    with session.db.exclusive():
        scores.forget_earlier_rosters(session.db)
        loads.renew(session.db)
