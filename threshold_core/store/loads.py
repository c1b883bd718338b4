"""The record of each load."""

from dataclasses import dataclass, replace
from datetime import date

from threshold_core.domain.dataset import Dataset
from threshold_core.domain.form import Form
from threshold_core.domain.identity import fingerprint
from threshold_core.domain.load import Column, Load
from threshold_core.domain.source import Source
from threshold_core.sources.parse.protected import guarded
from threshold_core.store import awards
from threshold_core.store.database import Database, as_json, parsed


@dataclass(frozen=True)
class NewLoad:
    source: Source
    stamp: str
    form: Form
    meaning: int
    loaded_on: date  # by the calendar
    replace: bool = False


def latest(db: Database) -> Load | None:
    load = db.first(
        Load,
        """select *, (select coalesce(max(load_id), 0) from loads where afresh) as era
        from loads order by load_id desc limit 1""",
    )
    return load and replace(load, columns=[guarded(column) for column in load.columns])


def latest_id(db: Database) -> int | None:
    found: int | None = db.value("select max(load_id) from loads")
    return found


def columns_last_used(db: Database, era: int) -> list[Column]:
    """Of the last load that got as far as a model."""
    columns = db.value(
        """select columns from nights join loads using (load_id)
        where model_id is not null and load_id >= %(era)s order by load_id desc limit 1""",
        era=era,
    )
    return [guarded(column) for column in parsed(list[Column], columns or [])]


def columns_of_night(db: Database, night_id: int) -> list[Column]:
    """As they were then."""
    query = "select columns from nights join loads using (load_id) where night_id = %(it)s"
    return parsed(list[Column], db.value(query, it=night_id))


def record(db: Database, dataset: Dataset, load: NewLoad) -> None:
    """A load that changes nothing for a night takes the place of the previous one, whose nights then stay current."""
    uses = [(column.key, column.kind, column.feeds, column.protected, column.named) for column in dataset.columns]
    stored = db.value("select array_agg(digest order by digest) from partitions")
    form, source = load.form, load.source
    classes = form.labelling, form.absent, form.excused, form.statuses, form.retired_kinds
    below = [] if form.at_risk_below is None else [f"below {form.at_risk_below:.12g}"]
    values = {
        "source": as_json(load.source),
        "stamp": load.stamp,
        "digest": fingerprint(uses, load.meaning, classes, source.question, stored, awards.every(db)),
        "scope": dataset.id_scope,
        "columns": as_json(dataset.columns),
        "form": as_json(load.form),
        "meaning": load.meaning,
        "means": below + [dataset.outcomes.spelt.get(value, value) for value in form.at_risk],
        "news": dataset.news,
        "replace": load.replace,
    }
    unchanged = db.run(
        """update loads set source = %(source)s, stamp = %(stamp)s, columns = %(columns)s, form = %(form)s,
            news = %(news)s, loaded_at = now()
        where load_id = (select max(load_id) from loads) and digest = %(digest)s
            and not (%(replace)s and not afresh)""",
        **values,
    )
    if not unchanged:
        db.run(
            """insert into loads (source, stamp, digest, id_scope, columns, form, meaning, at_risk_means, news, afresh)
            values (%(source)s, %(stamp)s, %(digest)s, %(scope)s, %(columns)s, %(form)s, %(meaning)s, %(means)s,
                %(news)s, %(replace)s)""",
            **values,
        )


def renew(db: Database) -> None:
    """A new load with the same source, so that the next night is worked out afresh."""
    db.run(
        """insert into loads (source, stamp, digest, id_scope, columns, form, meaning, at_risk_means, news, afresh)
        select source, stamp, md5(digest), id_scope, columns, form, meaning, at_risk_means, news, false
        from loads order by load_id desc limit 1"""
    )
