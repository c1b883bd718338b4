"""Fills in a query's placeholders, such as `${since}`. Any other text stays as it is."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cache
from zoneinfo import ZoneInfo

from threshold_core.domain.dates import calendar_date
from threshold_core.domain.errors import BadInput

_PLACEHOLDER = re.compile(r"\$\{(\w+)(?:\(([^{}]+)\))?\}")
THE_BEGINNING = date(1971, 1, 1)
DAY = 86_400  # seconds
CLOCK_CHANGES_BETWEEN = (946_684_800, 2_524_608_000)  # the years 2000 and 2050


@cache
def _clock_changes(zone: ZoneInfo) -> tuple[list[int], list[int]]:
    """The Unix times at which the zone's offset changes, and the offsets before, between and after them."""

    def offset(moment: int) -> int:
        difference = datetime.fromtimestamp(moment, zone).utcoffset()
        return int(difference.total_seconds()) if difference else 0

    changes, offsets = [], [offset(CLOCK_CHANGES_BETWEEN[0])]
    for morning in range(*CLOCK_CHANGES_BETWEEN, DAY):
        if offset(morning + DAY) != offsets[-1]:
            seconds = range(morning, morning + DAY + 1)
            changes.append(morning + bisect_left(seconds, True, key=lambda moment: offset(moment) != offsets[-1]))
            offsets.append(offset(morning + DAY))
    return changes, offsets


def _day_in_mysql(unix_time: str, zone: ZoneInfo) -> str:
    """Few servers have MySQL's tables of time zones, so the query carries its own."""
    changes, offsets = _clock_changes(zone)
    offset = str(offsets[0])
    if changes:
        offset = f"elt(1 + interval({unix_time}, {','.join(map(str, changes))}), {','.join(map(str, offsets))})"
    return f"from_days(to_days('1970-01-01') + floor((({unix_time}) + {offset}) / {DAY}))"


@dataclass(frozen=True)
class Placeholders:
    queries: Mapping[str, str]  # by table
    backend: str
    zone: ZoneInfo
    since: date | None

    def _day(self, unix_time: str) -> str:
        if self.backend == "postgresql":  # whose session is in the time zone
            return f"date(to_timestamp({unix_time}))"
        if self.backend in ("mysql", "mariadb"):
            return _day_in_mysql(unix_time, self.zone)
        raise BadInput("${day(...)} works on PostgreSQL, MariaDB and MySQL only.")

    def _dates(self) -> dict[str, str]:
        texts = {}
        for name, day in (("today", calendar_date(self.zone)), ("since", self.since or THE_BEGINNING)):
            texts[name] = f"'{day}'"
            texts[f"{name}_unix"] = str(int(datetime.combine(day, time(), self.zone).timestamp()))
        return texts

    def query(self, table: str, within: tuple[str, ...] = ()) -> str:
        if table in within:
            raise BadInput(f"The {table} query includes itself, through ${{{table}}}.")
        dates = self._dates()

        def filled(found: re.Match[str]) -> str:
            name, argument = found.groups()
            if argument:
                return self._day(argument) if name == "day" else found[0]
            if name in self.queries:
                return f"({self.query(name, (*within, table))}\n)"
            return dates.get(name, found[0])

        return _PLACEHOLDER.sub(filled, self.queries[table].strip().rstrip(";"))
