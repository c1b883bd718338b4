"""Which attribute columns feed the model, which only audit it, and which are left out."""

import re
import unicodedata
from collections.abc import Collection
from typing import Literal

import numpy as np
import pandas as pd

from threshold_core.errors import BadInput
from threshold_core.sources import values
from threshold_core.sources.sheet import Sheet, blank, key_of
from threshold_core.sources.source import Source
from threshold_core.tables import Cells, Column

CONTACT = ("name", "email", "phone", "reviewer", "do_not_contact")

# Matched against the words of a header, so that `age` does not catch `average` or `page_views`.
_PROTECTED = {
    "gender": r"gender\w*|sex|sexo|sexual\w*|(is)?(fe)?male|pronouns?|pregnan\w*",
    "age": r"age[ds]?|age(band|group|range|at)\w*|mature|dob|yob|\w*birth\w*|born",
    "ethnicity": r"ethnic\w*|race|racial|hispanic|latin[oax]|indigenous|aboriginal|minority|bame|caste",
    "nationality": r"na[tc]ionalit\w*|citizen\w*|country|international|domicile\w*|visa|(im)?migra\w*|refugee",
    "religion": r"religio\w*|faith",
    "marital status": r"marital\w*|married",
    "disability": r"disab\w*|handicap\w*|impair\w*",
    "special needs": r"special \w* ?needs?|specialneeds?|sen|iep",
    "region": r"regions?|post ?code|postal|zip|zipcode",
    "deprivation": r"depriv\w*|[sw]?imd\w*|polar|socio\w*|ses|pell|free school meals?|fsm",
}
_IDENTIFYING = re.compile(
    r"\b(ids?|uu?id|guid|ssn|passport|login|(student|learner|user|person)(id|no|num|number)"
    r"|(student|learner|user|person|roll|matric\w*|registration) (no|num|number|code|key|ref))\b"
    r"|\b(sur|fore|first|last|full|user|nick|given|family|middle|preferred|student|learner) ?name\b"
    r"|\b(e ?mail|(tele)?phone|mobile|tel)( (address|no|number|\d))?$|\baddress\b"
)
_NAMES_A_THING = re.compile(
    r"\b(course|module|program\w*|school|faculty|department|subject|campus|college|degree|major|term|class|plan)\b"
)


def _words(header: str) -> str:
    plain = unicodedata.normalize("NFKD", header).encode("ascii", "ignore").decode()
    split = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", plain)
    return key_of(split).replace("_", " ")


def _identifies(sheet: Sheet, key: str, filled: "pd.Series[str]", rows: int, numeric: bool) -> str:
    """Why a column looks like something that picks out a person, or nothing."""
    words = _words(sheet.headers[key])
    if _IDENTIFYING.search(words) or (re.search(r"\bname\b", words) and not _NAMES_A_THING.search(words)):
        return "named like an id, a name or a contact detail"
    if key.startswith("unnamed_"):
        return "no header"
    if not numeric and filled.str.fullmatch(r"\S+@\S+\.\S+").any():
        return "holds email addresses"
    if not numeric and len(filled) > max(10, rows / 2):
        return "text that differs from learner to learner"
    if numeric and len(filled) == rows >= 30 and filled.str.fullmatch(r"\+?\d[\d ]*").all():
        digits = filled.str.len()
        if digits.min() == digits.max() >= 5 or np.ptp(values.distinct_numbers(sheet, key)) < 1.5 * rows:
            return "a different whole number for every learner, like an id"
    return ""


def _read(sheet: Sheet, key: str, source: Source, *, dated: bool) -> "tuple[Column, Cells | None]":
    def named(option: tuple[str, ...]) -> bool:
        return not {key, key_of(sheet.headers[key])}.isdisjoint(map(key_of, option))

    header = sheet.headers[key]
    if named(source.ignore):
        return Column(header, key, named=True, why_not="named by --ignore"), None

    texts = sheet.distinct(key)
    rows_each = np.bincount(sheet.codes(key), minlength=len(texts)) * ~blank(texts)
    rows = int(rows_each.sum())
    numeric = not named(source.category) and rows_each[values.is_number(texts)].sum() >= rows / 2
    is_dates = not numeric and rows_each[values.is_date(texts)].sum() > rows / 2
    wanted = named(source.feature)
    names = f"{_words(header)}, {_words(key)}"  # they differ where the column is mapped
    topics = (topic for topic, pattern in _PROTECTED.items() if re.search(rf"\b({pattern})\b", names))
    protected = next(topics, header if named(source.protected) else "")

    if not rows:
        return Column(header, key, named=wanted, why_not="empty"), None
    if not wanted:
        why_not = "a date" if is_dates else _identifies(sheet, key, texts[rows_each > 0], rows, numeric)
        if dated and not protected:
            why_not = why_not or "not named by --feature as known at enrolment"
        if why_not:
            return Column(header, key, protected=protected, why_not=why_not), None

    feeds = wanted or not protected
    if not feeds:  # an audit can use any groups, so an odd word among the numbers need not refuse the load
        numeric = numeric and rows_each[values.is_number(texts)].sum() == rows
    kind: Literal["number", "category"] = "number" if numeric or is_dates else "category"
    column = Column(header, key, kind, feeds, protected, wanted, "" if feeds else "protected", rows / len(sheet))
    if is_dates:
        return column, pd.Series(values.dates(sheet, key))
    if numeric:
        advice = f"Correct it or leave it blank; if the column holds codes, add --category {header!r}."
        return column, pd.Series(values.numbers(sheet, key, advice))
    return column, values.categories(sheet, key)


def read_attributes(
    sheet: Sheet, reserved: Collection[str], source: Source, *, dated: bool
) -> tuple[list[Column], pd.DataFrame]:
    """Sort every column outside `reserved` and the contact details, and read those that are kept."""
    keys = sorted(set(sheet.headers) - {*reserved, *CONTACT})
    present = {*sheet.headers, *map(key_of, sheet.headers.values())}
    attributes = {*keys, *(key_of(sheet.headers[key]) for key in keys)}
    refuse = sheet.findings.refuse
    for option, names in (("feature", source.feature), ("protected", source.protected), ("category", source.category)):
        for name in () if sheet.unread else names:
            if key_of(name) not in present:
                refuse(BadInput(f"--{option} {name}: {sheet.name} has no such column."))
            elif key_of(name) not in attributes:
                refuse(BadInput(f"--{option} {name}: ids, outcomes, enrolment dates and contact details never feed."))
    if both := set(map(key_of, source.feature)) & set(map(key_of, source.ignore)):
        refuse(BadInput(f"{min(both)} is named by both --feature and --ignore. Choose one."))
    read = [_read(sheet, key, source, dated=dated) for key in keys]
    for column, _ in read:
        use = "feeds the model" if column.feeds else "for audits only" if column.kind else f"left out: {column.why_not}"
        sheet.findings.used_as(sheet.name, column.name, use)
    kept = {column.key: cells for column, cells in read if cells is not None}
    absent = [
        Column(name, key_of(name), named=True, why_not="named by --ignore, and not in the file")
        for name in source.ignore
        if key_of(name) not in present
    ]
    return [column for column, _ in read] + absent, pd.DataFrame(kept, index=pd.RangeIndex(len(sheet)))


def read_contacts(sheet: Sheet) -> pd.DataFrame:
    """The details that serve reviewers, for the columns that the file has."""
    texts = {key: sheet.text(key) for key in CONTACT if key in sheet}
    details: dict[str, object] = {
        key: text.where(~blank(text) | text.isin(["Na", "Nan", "Nat"])) for key, text in texts.items()
    }
    if "do_not_contact" in sheet:
        details["do_not_contact"] = values.yes_no(sheet, "do_not_contact")
    return pd.DataFrame(details, index=pd.RangeIndex(len(sheet)))
