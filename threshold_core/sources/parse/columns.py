"""Which attribute columns feed the model, which only audit it, and which are left out."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Cells, Ints
from threshold_core.domain.errors import BadInput
from threshold_core.domain.inputs import CONTACT, MAY_BE_SET_ASIDE
from threshold_core.domain.load import Column
from threshold_core.domain.source import Source
from threshold_core.sources.parse import values
from threshold_core.sources.parse.protected import topic_of, words_of
from threshold_core.sources.read.contract import Contract, report_new, require
from threshold_core.sources.read.names import without_blanks
from threshold_core.sources.read.text_table import TextTable, blank, key_of

ROWS_PER_CODE = 10  # with fewer, a column named like GradeID picks out people and not groups
GROUPS_LISTED = 30  # a protected column with more values, such as a postcode, is not listed

_IDENTIFYING = re.compile(
    r"\b(uu?id|guid|ssn|passport|login|(student|learner|user|person)(id|no|num|number)|id (student|learner|user)"
    r"|(student|learner|user|person|roll|matric\w*|registration) (id|no|num|number|code|key|ref))\b"
    r"|\b(sur|fore|first|last|full|user|nick|given|family|middle|preferred|student|learner) ?name\b"
    r"|\b(e ?mail|(tele)?phone|mobile|tel)( (address|no|number|\d))?$|\baddress\b"
)
_NAMES_A_THING = re.compile(
    r"\b(course|module|program\w*|school|faculty|department|subject|campus|college|degree|major|term|class|plan)\b"
)


@dataclass(frozen=True)
class Owner:
    """A table that has attributes."""

    table: TextTable
    reserved: Collection[str]  # columns that have another use
    row_of_enrolment: Ints | None = None  # for `learners` beside dated tables; -1 where it has no row

    @property
    def keys(self) -> list[str]:
        return sorted(set(self.table.headers) - {*self.reserved, *CONTACT})

    def has(self, column: Column) -> bool:
        return column.of_learners == (self.row_of_enrolment is not None)

    def by_enrolment(self, cells: Cells) -> Cells:
        return cells if self.row_of_enrolment is None else cells.reindex(self.row_of_enrolment).reset_index(drop=True)


def _named_like_a_code(header: str) -> bool:
    return bool(re.search(r"\bids?\b", words_of(header)))


def _identifies(table: TextTable, key: str, filled: pd.Series[str], rows: int, numeric: bool) -> str:
    """Why a column looks like something that picks out a person, or nothing."""
    words = words_of(table.headers[key])
    is_name = re.search(r"\bname\b", words) and not _NAMES_A_THING.search(words)
    is_id = _named_like_a_code(table.headers[key]) and rows < ROWS_PER_CODE * len(filled)
    if _IDENTIFYING.search(words) or is_name or is_id:
        return "named like an id, a name or a contact detail"
    if key.startswith("unnamed_"):
        return "no header"
    if not numeric and filled.str.fullmatch(r"\S+@\S+\.\S+").any():
        return "holds email addresses"
    if not numeric and len(filled) > max(10, rows / 2):
        return "text that differs from learner to learner"
    if numeric and len(filled) == rows >= 30 and filled.str.fullmatch(r"\+?\d[\d ]*").all():
        digits = filled.str.len()
        if digits.min() == digits.max() >= 5 or np.ptp(values.distinct_numbers(table, key)) < 1.5 * rows:
            return "a different whole number for every learner, like an id"
    return ""


def _rows_each(table: TextTable, key: str) -> Ints:
    """How many rows have each of the column's different texts, with none for a blank."""
    texts = table.distinct(key)
    return np.asarray(np.bincount(table.codes(key), minlength=len(texts)) * ~blank(texts))


def _use_of(table: TextTable, key: str, source: Source, *, dated: bool) -> Column:
    def named(option: tuple[str, ...]) -> bool:
        return not {key, key_of(table.headers[key])}.isdisjoint(map(key_of, option))

    header = table.headers[key]
    if named(source.ignore):
        return Column(header, key, named=True, why_not="named by --ignore")
    texts, rows_each = table.distinct(key), _rows_each(table, key)
    rows, wanted = int(rows_each.sum()), named(source.feature)
    if not rows:
        return Column(header, key, named=wanted, why_not="empty")

    is_codes = named(source.category) or _named_like_a_code(header)
    numeric = not is_codes and rows_each[values.is_number(texts)].sum() >= rows / 2
    is_dates = not numeric and rows_each[values.is_date(texts)].sum() > rows / 2
    kind: Literal["number", "category"] = "number" if numeric or is_dates else "category"
    protected = topic_of(header, key) or (header if named(source.protected) else "")
    if source.score:
        why_not = "protected" if protected else "the score is given"
        return Column(header, key, kind if protected else None, protected=protected, why_not=why_not)
    if not wanted and not protected:
        why_not = "a date" if is_dates else _identifies(table, key, texts[rows_each > 0], rows, bool(numeric))
        if dated:
            why_not = why_not or "not named by --feature as known at enrolment"
        if why_not:
            return Column(header, key, why_not=why_not)
    feeds = wanted or not protected
    why_not = "" if feeds else "protected"
    return Column(header, key, kind, feeds, protected, wanted, why_not)


def _for_audits(table: TextTable, key: str) -> Cells:
    """An audit can use any groups, so no cell refuses the load. Dates are grouped by their year."""
    texts = table.distinct(key)
    filled = ~blank(texts)
    if values.is_number(texts)[filled].all():
        return pd.Series(values.numbers(table, key))
    if values.is_date(texts)[filled].mean() > 0.5:
        return pd.Series(values.years(table, key))
    return values.categories(table, key)


def _cells(table: TextTable, column: Column) -> Cells:
    key = column.key
    if column.kind == "category":
        return values.categories(table, key)
    if not column.feeds:
        return _for_audits(table, key)
    if column.named:
        rows_each = _rows_each(table, key)
        if rows_each[values.is_date(table.distinct(key))].sum() > rows_each.sum() / 2:
            return pd.Series(values.dates(table, key))
    advice = f"Correct it or leave it blank; if the column holds codes, add --category {column.name!r}."
    return pd.Series(values.numbers(table, key, advice), copy=False)


def _list_groups(table: TextTable, column: Column) -> None:
    """So that a person can see where F and Female would be audited as two groups."""
    tally = values.tally(table, column.key, values.fold(table.distinct(column.key)))
    if len(tally.rows) <= GROUPS_LISTED:
        groups = {tally.spelt[value]: rows for value, rows in tally.rows.items()}
        table.findings.grouped_as(table.name, column.name, groups)


def _names_in(table: TextTable, keys: Collection[str]) -> set[str]:
    """What an option may call these columns."""
    return {*keys, *(key_of(table.headers[key]) for key in keys)}


def _check_options(owners: Sequence[Owner], source: Source) -> None:
    tables, refuse = [owner.table for owner in owners if owner.table.headers], owners[0].table.findings.refuse
    present = {name for table in tables for name in _names_in(table, table.headers)}
    allowed = {name for owner in owners for name in _names_in(owner.table, owner.keys)}
    allowed |= {name for table in tables for name in _names_in(table, set(MAY_BE_SET_ASIDE) & set(table.headers))}
    for option, names in (("feature", source.feature), ("protected", source.protected), ("category", source.category)):
        for name in () if any(owner.table.unread for owner in owners) else names:
            if key_of(name) not in present:
                where = " or ".join(table.name for table in tables)
                refuse(BadInput(f"--{option} {name}: {where} has no such column."))
            elif key_of(name) not in allowed:
                refuse(BadInput(f"--{option} {name}: ids, outcomes, enrolment dates and contact details never feed."))
    if both := set(map(key_of, source.feature)) & set(map(key_of, source.ignore)):
        refuse(BadInput(f"{min(both)} is named by both --feature and --ignore. Choose one."))


def _chosen(owners: Sequence[Owner], source: Source, *, dated: bool) -> list[Column]:
    """A column that both tables have is read from the first."""
    _check_options(owners, source)
    columns: dict[str, Column] = {}
    for owner in owners:
        for key in [key for key in owner.keys if key not in columns]:
            use = _use_of(owner.table, key, source, dated=dated)
            columns[key] = replace(use, of_learners=owner.row_of_enrolment is not None)
    present = {name for owner in owners for name in _names_in(owner.table, owner.table.headers)}
    absent = [
        Column(name, key_of(name), named=True, why_not="named by --ignore, and not in the file")
        for name in source.ignore
        if key_of(name) not in present
    ]
    return [columns[key] for key in sorted(columns)] + absent


def _as_loaded(owners: Sequence[Owner], contract: Contract) -> list[Column]:
    loaded = {column.key for column in contract.columns}
    for owner in owners:
        require(owner.table, [column.key for column in contract.columns if column.kind and owner.has(column)])
        report_new(owner.table, [key for key in owner.keys if key not in loaded])
    return list(contract.columns)


def set_aside(table: TextTable, source: Source, contract: Contract | None) -> list[str]:
    """The declared columns of enrolments that are to be sorted like any other."""
    named = {each.key for each in contract.columns} if contract else set(map(key_of, source.ignore + source.protected))
    return [key for key in MAY_BE_SET_ASIDE if key in table and named & _names_in(table, [key])]


def read_attributes(
    owners: Sequence[Owner], source: Source, contract: Contract | None, *, dated: bool
) -> tuple[list[Column], pd.DataFrame]:
    """Sort the columns, and read those that are kept, row for row with the first table.

    A night sorts none: each keeps the use that it had when a person loaded it.
    """
    uses = _as_loaded(owners, contract) if contract else _chosen(owners, source, dated=dated)
    columns, kept = [], {}
    for column in uses:
        owner = next(owner for owner in owners if owner.has(column))
        use = "feeds the model" if column.feeds else "for audits only" if column.kind else f"left out: {column.why_not}"
        owner.table.findings.used_as(owner.table.name, column.name, use)
        if column.kind:
            kept[column.key] = owner.by_enrolment(_cells(owner.table, column))
            column = replace(column, filled=float(kept[column.key].notna().mean()))
        if column.protected and column.kind == "category" and owner.table.findings.dry_run:
            _list_groups(owner.table, column)
        columns.append(column)
    return columns, pd.DataFrame(kept, index=pd.RangeIndex(len(owners[0].table)), copy=False)


def read_contacts(table: TextTable) -> pd.DataFrame:
    """The details that serve reviewers, for the columns that the file has."""
    texts = {key: table.text(key) for key in CONTACT if key in table}
    details: dict[str, object] = {key: without_blanks(text) for key, text in texts.items()}
    if "do_not_contact" in table:
        details["do_not_contact"] = values.yes_no(table, "do_not_contact")
    return pd.DataFrame(details, index=pd.RangeIndex(len(table)))
