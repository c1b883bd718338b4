"""Text to numbers, dates and categories. A column is read one way throughout, and never by a guess."""

import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import Literal

import numpy as np
import pandas as pd
from dateutil import parser

from threshold_core.domain.arrays import Bools, Floats, Ints
from threshold_core.domain.dataset import Tally
from threshold_core.domain.dates import day_number
from threshold_core.domain.display import count
from threshold_core.sources.read.text_table import BLANKS, TextTable, blank

YES = ("1", "1.0", "y", "yes", "t", "true", "x")
NO = ("0", "0.0", "n", "no", "f", "false")

_SPACE = "[ \u00a0\u202f'\u2019]"
_WHOLE = "(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
_NUMBER = "[+-]?(?:" + _WHOLE + "(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]{{1,3}})?"
_WITH_POINT = _NUMBER.format(group=f"(?:,|{_SPACE})", mark=r"\.")
_WITH_COMMA = _NUMBER.format(group=rf"(?:\.|{_SPACE})", mark=",")
_EITHER_WAY = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"

_TIME = r"(?:,?[ Tt]+\d{1,2}:\d{2}(?::\d{2}(?:[.,]\d+)?)? *(?:[AaPp][Mm])?\s*(?:Z|UTC|[+-]\d{2}:?(?:\d{2})?)?)?"
_YEAR_FIRST = r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})"
_YEAR_LAST = r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_MONTH_NAMED = rf"(?:[A-Za-z]+,? )?(?:{_DAY}[-./ ]+{_MONTH}|{_MONTH}[-/ ]{_DAY})[-/, ]+(?:\d{{4}}|\d{{2}})"
_ANY_DATE = f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}){_TIME}"
_YEARS = range(1900, 2200)
_POINTS = {"A": 4, "B": 3, "C": 2, "D": 1, "E": 0, "F": 0}


def _bare(texts: pd.Series[str]) -> pd.Series[str]:
    return texts.str.strip("%$£€ \u00a0").str.replace("\u2212", "-")


def is_number(texts: pd.Series[str]) -> Bools:
    return _bare(texts).str.fullmatch(f"(?:{_WITH_POINT})|(?:{_WITH_COMMA})").to_numpy()


def is_date(texts: pd.Series[str]) -> Bools:
    return texts.str.fullmatch(_ANY_DATE).to_numpy()


def _settling(texts: pd.Series[str]) -> dict[str, int]:
    """How many texts can only be read with each decimal mark."""
    point, comma = texts.str.fullmatch(_WITH_POINT), texts.str.fullmatch(_WITH_COMMA)
    return {
        mark: int(only.sum()) for mark, only in (("point", point & ~comma), ("comma", comma & ~point)) if only.any()
    }


def _decimal_mark(table: TextTable, key: str, texts: pd.Series[str]) -> str:
    """From the column, else the option, else the rest of the file."""
    unsure = texts.str.fullmatch(_EITHER_WAY)
    grouped = {mark: unsure & texts.str.contains(sign, regex=False) for mark, sign in (("point", ","), ("comma", "."))}
    own = _settling(texts)
    mark = max(own, key=own.__getitem__, default="point")
    if own:
        table.findings.spelt(table.name, "decimal", mark)
    # One mistyped 2,5 must not turn a column of 3.125 and 2.750 into thousands.
    if not unsure.any() or (len(own) == 1 and own[mark] >= grouped[mark].sum()):
        return mark
    commas = texts.str.contains(",", regex=False).any()
    if not commas and not table.separator:
        return "point"
    if table.spelling.decimal or len(own) > 1:
        return table.spelling.decimal or mark
    others = {mark for other in table.headers if other != key for mark in _settling(_bare(table.distinct(other)))}
    if len(others) == 1:
        return others.pop()
    if commas or others or table.separator != ",":
        advice = "Add --decimal comma or --decimal point."
        table.refuse_texts(unsure, key, f"and the file does not settle which sign marks decimals. {advice}", once=True)
    return mark


def _rounded(found: Floats) -> Floats:
    """Programs write 13.666666666666666 with 15, 16 or 17 digits, and saving a file again must change no score."""
    fractional = (np.abs(found) > 1e-10) & (np.abs(found) < 1e11)
    scale = 10 ** (11 - np.floor(np.log10(np.abs(found), where=fractional, out=np.full(len(found), 11.0))))
    return np.where(fractional, np.round(found * scale) / scale, found)


def distinct_numbers(
    table: TextTable, key: str, advice: str = "Correct it or leave it blank.", *, shares: bool = False
) -> Floats:
    """One number per distinct text, NaN for a blank. `85%` is 85, or 0.85 in a column of `shares`."""
    missing = blank(table.distinct(key))
    texts = _bare(table.distinct(key))
    comma = _decimal_mark(table, key, texts) == "comma"
    table.read_as(key, "number, decimal comma" if comma else "number")
    readable = texts.str.fullmatch(_WITH_COMMA if comma else _WITH_POINT).to_numpy()
    if (unreadable := ~readable & ~missing).any():
        other_mark = unreadable & is_number(texts)
        table.refuse_texts(other_mark, key, "whose decimal mark is not that of the rest. Correct it.")
        table.refuse_texts(unreadable, key, f"which is not a number. {advice}")
    plain = texts.str.replace(f"[{'.' if comma else ','}]|{_SPACE}", "", regex=True).str.replace(",", ".")
    percent = table.distinct(key).str.contains("%", regex=False).to_numpy() & readable
    if shares:  # moving the point is exact, and dividing by 100 is not
        plain = plain.mask(percent, plain[percent].map(lambda text: str(Decimal(text).scaleb(-2))))
    found = plain.where(readable).astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan)
    table.refuse_texts(np.abs(found) > 1e30, key, f"which is too large. {advice}")
    if not shares and (found[percent] > 1).any() and not (found[~percent] > 1).any():
        table.refuse_texts(~percent & (found > 0) & (found < 1), key, "among percentages. Write the column one way.")
    return found if shares else _rounded(found)


def numbers(table: TextTable, key: str, advice: str = "Correct it or leave it blank.") -> Floats:
    return table.spread(key, distinct_numbers(table, key, advice))


def numbers_among_words(table: TextTable, key: str) -> Floats:
    """One number per distinct text, and NaN for a text that is none."""
    texts = table.distinct(key)
    are_numbers = is_number(texts)
    if not are_numbers.any():
        return np.full(len(texts), np.nan)
    only_numbers = table if are_numbers.all() else table.where(table.spread(key, are_numbers))
    found = pd.Series(distinct_numbers(only_numbers, key), only_numbers.distinct(key))
    return np.asarray(found.reindex(texts))


def grades(table: TextTable, key: str) -> Floats:
    """Numbers or, where most are letters and some an A, points from 0 to 4. Any other, such as W, is no grade."""
    texts = table.distinct(key)
    letters = texts.str.upper().str.replace("\u2212", "-").str.extract(r"^([A-F]) ?([+-]?)$")
    points = letters[0].map(_POINTS).astype(float) + letters[1].map({"+": 0.3, "": 0, "-": -0.3}).astype(float)
    as_letters, as_numbers = table.spread(key, points.clip(0, 4)), table.spread(key, numbers_among_words(table, key))
    are_letters = letters[0].eq("A").any() and np.isfinite(as_letters).sum() > np.isfinite(as_numbers).sum()
    found = as_letters if are_letters else as_numbers
    table.read_as(key, "letter grade" if are_letters else "number")
    others = table.text(key)[np.isnan(found) & ~table.spread(key, blank(texts))]
    if len(others):
        cells = f"{count(len(others), 'cell')} of {table.headers[key]} as no grade"
        table.findings.notes.append(f"{table.name}: took {cells}. The commonest is {others.mode()[0][:20]!r}.")
    return found


def _days(texts: pd.Series[str]) -> tuple[Ints, pd.Series[str]]:
    """The different days among texts that may have times, and which of them each text has."""
    spaced = texts.str.normalize("NFKC").str.replace(" +", " ", regex=True)
    codes, days = pd.factorize(spaced.str.replace(_TIME + "$", "", regex=True))
    return codes, pd.Series(days, dtype="str")


def _leading_parts(days: pd.Series[str]) -> pd.DataFrame:
    dated = days[days.str.fullmatch(_YEAR_LAST)]
    return dated.str.extract(_YEAR_LAST).astype(float).reindex(days.index)


def date_order(table: TextTable, *keys: str) -> Literal["day-first", "month-first"] | None:
    """What the columns show, through dates that can only be read one way."""
    parts = pd.concat([_leading_parts(_days(table.distinct(key))[1]) for key in keys])
    days_first, months_first = (((parts[day] > 12) & (parts[1 - day] <= 12)).sum() for day in (0, 1))
    if not days_first + months_first:
        return None
    return "day-first" if days_first >= months_first else "month-first"


def _year(written: int) -> int:
    return written + (0 if written > 99 else 2000 if written < 69 else 1900)


def _date(text: str, day_first: bool) -> float:
    try:
        if found := re.fullmatch(_YEAR_FIRST, text):
            day = date(*map(int, found.groups()))
        elif found := re.fullmatch(_YEAR_LAST, text):
            first, second, year = map(int, found.groups())
            day = date(_year(year), second, first) if day_first else date(_year(year), first, second)
        elif re.fullmatch(_MONTH_NAMED, text):
            day = parser.parse(re.sub(r"\b\d\d$", lambda year: str(_year(int(year[0]))), text), dayfirst=True).date()
        else:
            day = date.fromisoformat(text)
    except ValueError, OverflowError:
        return np.nan
    return day_number(day) if day.year in _YEARS else np.nan


def distinct_dates(table: TextTable, key: str) -> Floats:
    """One day number per distinct text, NaN for a blank. A time of day is dropped: the date stands as written."""
    texts = table.distinct(key)
    codes, days = _days(texts)
    parts = _leading_parts(days)
    order = None
    if (ordered := ((parts[0] - parts[1]).abs() > 0).to_numpy()).any():
        order = table.spelling.dates or date_order(table, key) or date_order(table, *table.headers)
        table.refuse_texts(
            ordered[codes] & (order is None),
            key,
            "and no date in the file shows whether the day or the month comes first. "
            "Add --dates day-first or --dates month-first.",
            once=True,
        )
    table.read_as(key, f"date, {order}" if order else "date")
    if order:
        table.findings.spelt(table.name, "dates", order)
    found = np.array([_date(text, order != "month-first") for text in days], np.float64)[codes]
    problem = f"which is not a date{f' when read {order}' if order else ''}. Write it like 2026-03-24."
    table.refuse_texts(np.isnan(found) & ~blank(texts), key, problem)
    return found


def dates(table: TextTable, key: str) -> Floats:
    return table.spread(key, distinct_dates(table, key))


def years(table: TextTable, key: str) -> Floats:
    """The year of each date, which needs no order of day and month. NaN for anything else."""
    table.read_as(key, "year of the date")
    codes, days = _days(table.distinct(key))
    either_way = np.array([np.fmin(_date(text, True), _date(text, False)) for text in days], np.float64)
    return table.spread(key, pd.to_datetime(either_way, unit="D").year.to_numpy(float)[codes])


def fold(texts: pd.Series[str]) -> pd.Series[str]:
    """One spelling for a category: `Pass`, `PASS ` and `pass` are the same, and so are `1` and `1.0`."""
    plain = texts.str.normalize("NFKC").str.lower().str.replace(r"\s+", " ", regex=True).str.strip()
    return plain.str.replace(r"^(\d+)[.,]0+$|^(\w+)\.$", r"\1\2", regex=True).where(~blank(texts))


def folded(names: Iterable[str]) -> list[str]:
    return sorted(set(fold(pd.Series(list(names), dtype="str")).dropna()))


def tally(table: TextTable, key: str, categories: pd.Series[str]) -> Tally:
    """`categories` has one for each distinct text, or none where that is not counted."""
    rows = pd.Series(np.bincount(table.codes(key), minlength=len(categories))).groupby(categories).sum()
    spelt = table.distinct(key).groupby(categories).min()
    counts = {str(value): int(number) for value, number in rows.items() if number}
    return Tally(table.headers.get(key, key), counts, {str(value): str(text) for value, text in spelt.items()})


def categories(table: TextTable, key: str) -> pd.Series[str]:
    table.read_as(key, "category")
    return fold(table.distinct(key)).take(table.codes(key)).reset_index(drop=True)


def yes_no(table: TextTable, key: str) -> pd.Series[bool]:
    """A blank is neither. The column's own name, as in `excused`, is a yes."""
    table.read_as(key, "yes or no")
    texts = table.distinct(key).str.lower()
    yes = (*YES, key.replace("_", " "))
    table.refuse_texts(~texts.isin(yes + NO + BLANKS), key, "which is neither yes nor no.")
    return pd.Series(table.spread(key, texts.isin(yes)), dtype="boolean").mask(table.spread(key, blank(texts)))
