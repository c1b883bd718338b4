"""Text to numbers, dates and categories. A column is read one way throughout, and never by a guess."""

import re
from datetime import date

import numpy as np
import pandas as pd
from dateutil import parser

from threshold_core.sources.sheet import Sheet
from threshold_core.tables import Bools, Floats, day_number

BLANKS = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "\\n", "?", "-", "--")
YES = ("1", "1.0", "y", "yes", "t", "true", "x")
NO = ("0", "0.0", "n", "no", "f", "false")

_SPACE = "[ \u00a0\u202f'\u2019]"
_NUMBER = r"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d{{1,3}})?"
_WITH_POINT = _NUMBER.format(group=f"(?:,|{_SPACE})", mark=r"\.")
_WITH_COMMA = _NUMBER.format(group=rf"(?:\.|{_SPACE})", mark=",")

_TIME = r"(?:,?[ T]+\d{1,2}:\d{2}(?::\d{2}(?:[.,]\d+)?)?\s*(?:[AaPp][Mm])?\s*(?:Z|UTC|[+-]\d{2}:?(?:\d{2})?)?)?"
_YEAR_FIRST = r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})"
_YEAR_LAST = r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_MONTH_NAMED = rf"(?:[A-Za-z]+,? )?(?:{_DAY}[-./ ]+{_MONTH}|{_MONTH}[-/ ]{_DAY})[-/, ]+(?:\d{{4}}|\d{{2}})"
_ANY_DATE = f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}){_TIME}"
_YEARS = range(1900, 2200)


def blank(texts: "pd.Series[str]") -> Bools:
    return texts.str.lower().isin(BLANKS).to_numpy()


def _bare(texts: "pd.Series[str]") -> "pd.Series[str]":
    return texts.str.strip("%$£€ \u00a0").str.replace("\u2212", "-")


def is_number(texts: "pd.Series[str]") -> Bools:
    return _bare(texts).str.fullmatch(f"(?:{_WITH_POINT})|(?:{_WITH_COMMA})").to_numpy()


def is_date(texts: "pd.Series[str]") -> Bools:
    return texts.str.fullmatch(_ANY_DATE).to_numpy()


def _settling_marks(texts: "pd.Series[str]") -> set[str]:
    """The decimal marks that some text can only be read with."""
    point, comma = texts.str.fullmatch(_WITH_POINT), texts.str.fullmatch(_WITH_COMMA)
    return {mark for mark, only in (("point", point & ~comma), ("comma", comma & ~point)) if only.any()}


def _decimal_mark(sheet: Sheet, key: str, texts: "pd.Series[str]") -> str:
    """From the option, else the column, else the rest of the file."""
    if sheet.spelling.decimal or not texts.str.contains("[.,]").any():
        return sheet.spelling.decimal or "point"
    marks = _settling_marks(texts)
    if not marks:
        marks = set().union(*(_settling_marks(_bare(sheet.distinct(other))) for other in sheet.headers))
    if len(marks) == 1:
        return marks.pop()
    sheet.refuse_texts(
        texts.str.contains(",", regex=False) & is_number(texts),
        key,
        "and the file does not settle whether a comma marks decimals or thousands. "
        "Add --decimal comma or --decimal point.",
    )
    return "point"


def distinct_numbers(sheet: Sheet, key: str, advice: str = "Correct it or leave it blank.") -> Floats:
    """One number per distinct text, NaN for a blank. `85%` is 85."""
    missing = blank(sheet.distinct(key))
    texts = _bare(sheet.distinct(key))
    comma = _decimal_mark(sheet, key, texts) == "comma"
    readable = texts.str.fullmatch(_WITH_COMMA if comma else _WITH_POINT).to_numpy()
    sheet.refuse_texts(~readable & ~missing, key, f"which is not a number. {advice}")
    plain = texts.str.replace(f"[{'.' if comma else ','}]|{_SPACE}", "", regex=True).str.replace(",", ".")
    found = plain.where(readable).astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan)
    sheet.refuse_texts(np.abs(found) > 1e30, key, f"which is too large. {advice}")
    return found


def numbers(sheet: Sheet, key: str, advice: str = "Correct it or leave it blank.") -> Floats:
    return sheet.spread(key, distinct_numbers(sheet, key, advice))


def _day_first(sheet: Sheet, key: str) -> bool:
    """From the option, else from any date in the file that can only be read one way."""
    if sheet.spelling.dates:
        return sheet.spelling.dates == "day-first"

    def parts(column: str) -> pd.DataFrame:
        texts = sheet.distinct(column)
        dated = texts[texts.str.fullmatch(_YEAR_LAST + _TIME)]
        return dated.str.extract(_YEAR_LAST).astype(float).reindex(texts.index)

    own = parts(key)
    if not (own[0] - own[1]).abs().gt(0).any():
        return True
    every = pd.concat([parts(column) for column in sheet.headers])
    for found in (own, every):
        if (found[0] > 12).any() or (found[1] > 12).any():
            return bool((found[0] > 12).sum() >= (found[1] > 12).sum())
    sheet.refuse_texts(
        (own[0] - own[1]).abs() > 0,
        key,
        "and no date in the file shows whether the day or the month comes first. "
        "Add --dates day-first or --dates month-first.",
    )
    return True


def _date(text: str, day_first: bool) -> float:
    try:
        if found := re.fullmatch(_YEAR_FIRST, text):
            day = date(*map(int, found.groups()))
        elif found := re.fullmatch(_YEAR_LAST, text):
            first, second, year = map(int, found.groups())
            year += 0 if year > 99 else 2000 if year < 69 else 1900
            day = date(year, second, first) if day_first else date(year, first, second)
        elif re.fullmatch(_MONTH_NAMED, text):
            day = parser.parse(text, dayfirst=True).date()
        else:
            day = date.fromisoformat(text)
    except (ValueError, OverflowError):
        return np.nan
    return day_number(day) if day.year in _YEARS else np.nan


def distinct_dates(sheet: Sheet, key: str) -> Floats:
    """One day number per distinct text, NaN for a blank. A time of day is dropped: the date stands as written."""
    texts = sheet.distinct(key)
    day_first = _day_first(sheet, key)
    codes, days = pd.factorize(texts.str.replace(_TIME + "$", "", regex=True))
    found = np.array([_date(text, day_first) for text in days], np.float64)[codes]
    sheet.refuse_texts(np.isnan(found) & ~blank(texts), key, "which is not a date. Write it like 2026-03-24.")
    return found


def dates(sheet: Sheet, key: str) -> Floats:
    return sheet.spread(key, distinct_dates(sheet, key))


def fold(texts: "pd.Series[str]") -> "pd.Series[str]":
    """One spelling for a category: `Pass`, `PASS ` and `pass` are the same, and so are `1` and `1.0`."""
    plain = texts.str.normalize("NFC").str.lower().str.replace(r"\s+", " ", regex=True).str.strip()
    return plain.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True).where(~blank(texts))


def categories(sheet: Sheet, key: str) -> "pd.Series[str]":
    return fold(sheet.distinct(key)).take(sheet.codes(key)).reset_index(drop=True)


def yes_no(sheet: Sheet, key: str) -> Bools:
    texts = sheet.distinct(key).str.lower()
    sheet.refuse_texts(~texts.isin(YES + NO + BLANKS), key, "which is neither yes nor no.")
    return sheet.spread(key, texts.isin(YES))
