"""The `oulad` format: the Open University Learning Analytics Dataset, recast as the dated tables.

Kuzilek, Hlosta and Zdrahal (2017), Scientific Data 4:170171. Its dates count days from the start of the course run.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.domain.dataset import Dataset
from threshold_core.domain.inputs import CONTACT
from threshold_core.sources.formats.dated import DatedTables, join_dated
from threshold_core.sources.parse import values
from threshold_core.sources.read.coding import code_type
from threshold_core.sources.read.finder import TableFinder
from threshold_core.sources.read.header import TableSpec
from threshold_core.sources.read.text_table import TextTable, key_of

TABLES = ("courses", "studentInfo", "studentRegistration", "assessments", "studentAssessment", "studentVle", "vle")
RUN = {"code_module": "course", "code_presentation": "term"}
ENROLMENT = {"id_student": "learner_id", **RUN}
STARTS = {"B": "-02-01", "J": "-10-01"}
AT_RISK = ("Fail", "Withdrawn")
OUTCOMES = ["distinction", "fail", "pass", "withdrawn"]
KNOWN_AT_ENROLMENT = ("highest_education", "num_of_prev_attempts", "studied_credits")


def _days_from_start(table: TextTable, key: str) -> tuple[Floats, bool]:
    days = values.distinct_numbers(table, key)
    table.refuse_texts(np.abs(days) > 10_000, key, "which is too many days from the start of the run.")
    table.read_as(key, "days from the start of the run")
    return np.clip(days, -10_000, 10_000), True


def _courses(table: TextTable) -> TextTable:
    terms = table.text("term")
    named = terms.str.fullmatch(r"20\d\d[BJ]")
    table.refuse_rows(~named, "term", "which is not a term like 2013B or 2014J.")
    starts = pd.to_datetime(terms.where(named).replace(STARTS, regex=True))
    length = table.spread("length", _days_from_start(table, "length")[0])
    table.refuse_rows(np.isnan(length), "length", "which is not a number of days.")
    ends = starts + pd.to_timedelta(length, unit="D")
    return table.with_columns(starts_on=starts.dt.strftime("%F").fillna(""), ends_on=ends.dt.strftime("%F").fillna(""))


def _enrolments(info: TextTable, registrations: TextTable) -> TextTable:
    keys = list(ENROLMENT.values())
    info.require(*keys)
    registrations.require_unique(*keys)
    for key in ("enrolled_on", "withdrawn_on"):  # checked here, where an error can name their own file
        _days_from_start(registrations, key)
    dates = pd.DataFrame({key: registrations.text(key) for key in (*keys, "enrolled_on", "withdrawn_on")})
    people = pd.DataFrame({key: info.text(key) for key in keys})
    joined = people.merge(dates.drop_duplicates(keys), how="left", on=keys).fillna("")
    return info.with_columns(enrolled_on=joined["enrolled_on"], withdrawn_on=joined["withdrawn_on"])


def _activity(clicks: TextTable, sites: TextTable) -> TextTable:
    sites.require_unique("site")
    kind_of = pd.Series(sites.text("kind").array, index=sites.text("site")).groupby(level=0).first()
    codes, kinds = pd.factorize(clicks.distinct("site").map(kind_of).astype("str").fillna(""))
    kind = clicks.spread("site", codes.astype(code_type(len(kinds))))
    return clicks.without(["site"]).with_columns(kind=pd.Categorical.from_codes(kind, kinds, validate=False))


def read_oulad(finder: TableFinder) -> Dataset:
    source = finder.source

    def table(name: str, *optional: str, **keys: str) -> TextTable:
        return finder.table(TableSpec(name, tuple(keys), optional, attributes=name == "studentInfo")).renamed(keys)

    courses = table("courses", **RUN, module_presentation_length="length")
    info = table("studentInfo", *CONTACT, **ENROLMENT, final_result="outcome")
    registered = table(
        "studentRegistration", **ENROLMENT, date_registration="enrolled_on", date_unregistration="withdrawn_on"
    )
    assessments = table(
        "assessments", "weight", **RUN, id_assessment="assessment_id", assessment_type="kind", date="due_on"
    )
    submissions = table(
        "studentAssessment",
        "score",
        id_student="learner_id",
        id_assessment="assessment_id",
        date_submitted="submitted_on",
    )
    none = TextTable("", pd.DataFrame(), {}, source.spelling, finder.findings)
    tables = DatedTables(
        courses=_courses(courses),
        enrolments=_enrolments(info, registered),
        activity=_activity(
            table("studentVle", **ENROLMENT, id_site="site", date="date", sum_click="count"),
            table("vle", id_site="site", activity_type="kind"),
        ),
        assessments=assessments,
        submissions=submissions.with_columns(graded_on=submissions.text("submitted_on")),  # as published comparisons do
        learners=none,
        awards=none,
        attendance=none,
    )
    set_aside = set(map(key_of, source.ignore + source.protected))
    feature = source.feature + tuple(key for key in KNOWN_AT_ENROLMENT if key not in set_aside and key in info)
    defaults = {"outcome": "outcome", "at_risk": source.at_risk or AT_RISK, "feature": feature}
    dataset = join_dated(tables, source.model_copy(update=defaults), finder.contract, _days_from_start)
    return replace(dataset, outcomes=replace(dataset.outcomes, declared=OUTCOMES))
