"""Guesses a mapping from the names of a source's files and columns. It is only ever shown, for a person to check."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from threshold_core.domain.errors import Unfound
from threshold_core.domain.inputs import PERSONAL_DETAILS
from threshold_core.domain.settings import TableSettings, home
from threshold_core.domain.source import FRAMES, Source, is_url
from threshold_core.sources.formats import folder, table
from threshold_core.sources.formats.likeness import (
    ALIKE,
    COLUMN_NAMES,
    FAMILY_NAMES,
    GIVEN_NAMES,
    SUBJECTS_OF_CLASSES,
    TABLE_NAMES,
    WORDS_FOR_A_CLASS,
    WORDS_FOR_A_LEARNER,
    likeness,
)
from threshold_core.sources.parse.protected import words_of
from threshold_core.sources.read.files import ENDINGS, files_in, headers_in
from threshold_core.sources.read.finder import table_key
from threshold_core.sources.read.header import TableSpec
from threshold_core.sources.read.text_table import key_of

MOST_FILES = 200
LIKELY = 0.5
CAN_BE_CONSTANT = ("course", "term", "starts_on", "ends_on")
Theirs = str | tuple[str, ...]  # a header of the source, or several to be joined


@dataclass(frozen=True)
class _Place:
    """Where a table may be. A query or a DataFrame has no file."""

    header: Sequence[str]
    file: str | None = None  # a name or a pattern
    sheet: str | None = None


@dataclass(frozen=True)
class _Guess:
    spec: TableSpec
    place: _Place
    columns: dict[str, Theirs]  # the product's name, and the source's

    @property
    def lacking(self) -> list[str]:
        supplied = (*self.columns, *self.spec.constants, *self.spec.implied)
        return [name for name in self.spec.required if name not in supplied]

    @property
    def name_fit(self) -> float:
        title = self.place.sheet or ""
        return max(likeness(name, TABLE_NAMES[self.spec.name]) for name in (Path(self.place.file or "").stem, title))

    @property
    def fit(self) -> float:
        found = sum(name in self.columns for name in self.spec.required)
        essential = [name for name in self.lacking if name not in CAN_BE_CONSTANT]
        return 2 * self.name_fit + found + 0.3 * (len(self.columns) - found) - len(self.lacking) - len(essential)


def _headers(theirs: Theirs) -> tuple[str, ...]:
    return (theirs,) if isinstance(theirs, str) else theirs


def _named_as(headers: Sequence[str], known: Sequence[str]) -> str | None:
    """The header that is one of the known names, and does not merely hold one."""
    alike = [header for header in headers if likeness(header, known) >= ALIKE]
    return max(alike, key=lambda header: likeness(header, known), default=None)


def _name_parts(headers: Sequence[str]) -> tuple[str, ...]:
    """None where a column has the whole name."""
    given, family = _named_as(headers, GIVEN_NAMES), _named_as(headers, FAMILY_NAMES)
    whole = _named_as(headers, ("name", *COLUMN_NAMES["name"]))
    return (given, family) if given and family and not whole else ()


def _subject(headers: Sequence[str], course: Theirs) -> str | None:
    """Where the course is a class, its module is the subject."""
    is_a_class = isinstance(course, str) and not WORDS_FOR_A_CLASS.isdisjoint(words_of(course).split())
    return _named_as(headers, SUBJECTS_OF_CLASSES) if is_a_class else None


def _guess(spec: TableSpec, place: _Place) -> _Guess:
    """Each header goes to the column that it is most like. What threshold.toml maps already stands, if it is there."""
    keys = set(map(key_of, place.header))
    mapped = spec.settings.columns
    columns = {ours: theirs for ours, theirs in mapped.items() if keys.issuperset(map(key_of, _headers(theirs)))}
    if "name" in spec.optional and (parts := _name_parts(place.header)):
        columns.setdefault("name", parts)
    # An outcome that is not needed leaves a column such as Final Grade to `grade`.
    head_start = {"outcome": -0.1} | dict.fromkeys(spec.required, 0.1)
    pairs = [
        (likeness(theirs, (ours, *COLUMN_NAMES.get(ours, ()))) + head_start.get(ours, 0), ours, theirs)
        for ours in (*spec.required, *spec.optional)
        for theirs in place.header
    ]
    for fit, ours, theirs in sorted(pairs, key=lambda pair: -pair[0]):
        if fit > LIKELY and ours not in columns and theirs not in columns.values():
            columns[ours] = theirs
    free = [header for header in place.header if header not in columns.values()]
    if "subject" in spec.optional and (subject := _subject(free, columns.get("course", ""))):
        columns.setdefault("subject", subject)
    return _Guess(spec, place, columns)


def _places(root: Path, source: Source) -> list[_Place]:
    """Files with one header, whose names are alike up to a number or a slash, are the parts of one table."""
    files = [file for file in files_in(root) if file == root or file.name.lower().endswith(ENDINGS)][:MOST_FILES]
    names_of: dict[tuple[tuple[str, ...], str | None], list[str]] = {}
    for file in files:
        headers = headers_in(file, source.spelling)
        for sheet, header in headers.items():
            name = file.name if file == root else file.relative_to(root).as_posix()
            names_of.setdefault((tuple(header), sheet if len(headers) > 1 else None), []).append(name)
    places = []
    for (columns, sheet), names in names_of.items():
        starts = {re.split(r"(?<=/)|\d", name)[0] for name in names}
        are_parts = len(names) > 1 and len(starts) == 1 and all(starts)
        places += [_Place(columns, name, sheet) for name in ([f"{starts.pop()}*"] if are_parts else names)]
    return places


def _is_where_it_is_sought(spec: TableSpec, place: _Place) -> bool:
    file = (place.file or "").lower()
    if spec.settings.file:
        return file == spec.settings.file.lower() or fnmatchcase(file, spec.settings.file.lower())
    return table_key(file.partition("/")[0].partition(".")[0]) == spec.name


def _lists_learners(guess: _Guess) -> bool:
    """Whatever its name, it has learners' ids and contact details, and is about no course or piece of work."""
    id_header = guess.columns.get("learner_id", "")
    if guess.spec.name != "learners" or not isinstance(id_header, str):
        return False
    words = words_of(f"{id_header} {guess.place.file} {guess.place.sheet}").split()
    has_details = any(name in guess.columns for name in PERSONAL_DETAILS)
    of_other_tables = [name for ours in ("course", "assessment_id") for name in (ours, *COLUMN_NAMES[ours])]
    is_about_more = any(likeness(header, [name]) == 1 for header in guess.place.header for name in of_other_tables)
    return has_details and not WORDS_FOR_A_LEARNER.isdisjoint(words) and not is_about_more


def _best(specs: Sequence[TableSpec], places: Sequence[_Place], needed: Collection[str]) -> list[_Guess]:
    """One place for each table. An optional one needs a sign that it is that table, and all but constants."""
    guesses = [_guess(spec, place) for spec in specs for place in places]
    guesses.sort(key=lambda guess: (not _is_where_it_is_sought(guess.spec, guess.place), -guess.fit))
    chosen: dict[str, _Guess] = {}
    for guess in guesses:
        is_whole = set(guess.lacking) <= set(CAN_BE_CONSTANT)
        has_a_sign = guess.name_fit > LIKELY or _lists_learners(guess)
        is_likely = has_a_sign and is_whole if guess.spec.name not in needed else guess.fit > 0
        is_free = guess.spec.name not in chosen and all(guess.place is not other.place for other in chosen.values())
        if is_free and (is_likely or _is_where_it_is_sought(guess.spec, guess.place)):
            chosen[guess.spec.name] = guess
    return [chosen.get(spec.name) or _Guess(spec, _Place(()), {}) for spec in specs if spec.name in {*chosen, *needed}]


def _with_terms_implied(guesses: Sequence[_Guess]) -> list[_Guess]:
    """Where `courses` lists each course, no other table needs a term."""
    courses = [guess for guess in guesses if guess.spec.name == "courses"]
    if not any("course" in (*guess.columns, *guess.spec.constants) for guess in courses):
        return list(guesses)
    return [replace(guess, spec=folder.with_term_implied(guess.spec)) for guess in guesses]


def _text(value: Theirs) -> str:
    """As a string in TOML, or a list of them."""
    return json.dumps(value, ensure_ascii=False)


def _pairs(values: Mapping[str, Theirs]) -> str:
    return "{ " + ", ".join(f"{key_of(key)} = {_text(value)}" for key, value in values.items()) + " }"


def _section(guess: _Guess, *, is_in_a_folder: bool) -> str:
    """Nothing where the table would be read just so without it."""
    spec, place, settings = guess.spec, guess.place, guess.spec.settings
    columns = {ours: guess.columns[ours] for ours in spec.required + spec.optional if ours in guess.columns}
    renamed = {
        ours: theirs
        for ours, theirs in (columns | guess.columns).items()
        if not isinstance(theirs, str) or key_of(theirs) != key_of(ours)
    }
    is_elsewhere = is_in_a_folder and place.file and not _is_where_it_is_sought(spec, place)
    if not (guess.lacking or is_elsewhere or renamed != settings.columns):
        return ""
    constants = settings.constants | {name: "" for name in guess.lacking if name in CAN_BE_CONSTANT}
    texts = {"file": place.file if is_elsewhere else settings.file, "sheet": place.sheet, "query": settings.query}
    lines = [f"[tables.{spec.name}]", *(f"{key} = {_text(text)}" for key, text in texts.items() if text)]
    lines += [f"columns = {_pairs(renamed)}"] if renamed else []
    lines += [f"outcomes = [{', '.join(map(_text, settings.outcomes))}]"] if settings.outcomes else []
    if constants:
        advice = "" if all(constants.values()) else "  # no column looks like these: fill them in, or map yours"
        lines.append(f"constants = {_pairs(constants)}{advice}")
    if unguessed := [name for name in guess.lacking if name not in constants]:
        lines.append(f"# No column looks like {' or '.join(unguessed)}. Add yours to `columns`.")
    return "\n".join(lines)


def _specs(source: Source) -> list[TableSpec]:
    every = [table.spec_of(source)] if source.format == "table" else folder.specs_of(source).values()
    settings = {table_key(name): each for name, each in source.tables.items()}
    return [replace(spec, settings=settings.get(spec.name, TableSettings())) for spec in every]


def advice(source: Source, unfound: Sequence[Unfound]) -> str:
    """A paragraph and a mapping, or nothing. With nothing unfound, it is for the files that no table has taken."""
    if source.format == "oulad":
        return ""
    specs, root = _specs(source), Path(source.path)
    if source.format == "moodle":  # whose log reports are its activity
        specs = [spec for spec in specs if spec.name != "activity"]
    if is_url(source.path) or source.path == FRAMES:
        guesses = [
            _guess(spec, _Place(error.header)) for error in unfound for spec in specs if spec.name == error.table
        ]
    elif source.format == "table":
        guesses = [max((_guess(specs[0], place) for place in _places(root, source)), key=lambda guess: guess.fit)]
    else:
        guesses = _with_terms_implied(_best(specs, _places(root, source), folder.needed_by(source)))
    if not unfound:
        guesses = [
            guess for guess in guesses if guess.place.file and not _is_where_it_is_sought(guess.spec, guess.place)
        ]
    sections = [_section(guess, is_in_a_folder=root.is_dir() and source.format != "table") for guess in guesses]
    if not any(sections):
        return ""
    paste = f"Check it, put it in {home() / 'threshold.toml'} in place of any sections of these names, and load again:"
    return "\n\n".join(
        ["", f"This mapping is a guess from the headers, and has not been used. {paste}", *filter(None, sections)]
    )
