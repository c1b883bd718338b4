"""The `oulad` format: the Open University Learning Analytics Dataset, recast as the five dated tables.

Kuzilek, Hlosta and Zdrahal (2017), Scientific Data 4:170171. Its dates count days from the start of the course run.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from threshold_core.sources import values
from threshold_core.sources.columns import CONTACT
from threshold_core.sources.dated import DatedSheets, join_dated
from threshold_core.sources.header import Table
from threshold_core.sources.origin import Origin
from threshold_core.sources.sheet import Sheet, key_of
from threshold_core.tables import Dataset, Floats

TABLES = ("courses", "studentInfo", "studentRegistration", "assessments", "studentAssessment", "studentVle", "vle")
RUN = {"code_module": "course", "code_presentation": "term"}
ENROLMENT = {"id_student": "learner_id", **RUN}
STARTS = {"B": "-02-01", "J": "-10-01"}
AT_RISK = ("Fail", "Withdrawn")
OUTCOMES = ["distinction", "fail", "pass", "withdrawn"]
KNOWN_AT_ENROLMENT = ("highest_education", "num_of_prev_attempts", "studied_credits")


def _days_from_start(sheet: Sheet, key: str) -> tuple[Floats, bool]:
    days = values.distinct_numbers(sheet, key)
    sheet.refuse_texts(np.abs(days) > 10_000, key, "which is too many days from the start of the run.")
    sheet.read_as(key, "days from the start of the run")
    return np.clip(days, -10_000, 10_000), True


def _courses(sheet: Sheet) -> Sheet:
    terms = sheet.text("term")
    named = terms.str.fullmatch(r"20\d\d[BJ]")
    sheet.refuse_rows(~named, "term", "which is not a term like 2013B or 2014J.")
    starts = pd.to_datetime(terms.where(named).replace(STARTS, regex=True))
    length = sheet.spread("length", _days_from_start(sheet, "length")[0])
    sheet.refuse_rows(np.isnan(length), "length", "which is not a number of days.")
    ends = starts + pd.to_timedelta(length, unit="D")
    return sheet.with_columns(starts_on=starts.dt.strftime("%F").fillna(""), ends_on=ends.dt.strftime("%F").fillna(""))


def _enrolments(info: Sheet, registrations: Sheet) -> Sheet:
    keys = list(ENROLMENT.values())
    info.require(*keys)
    registrations.require_unique(*keys)
    for key in ("enrolled_on", "withdrawn_on"):  # checked here, where an error can name their own file
        _days_from_start(registrations, key)
    dates = pd.DataFrame({key: registrations.text(key) for key in (*keys, "enrolled_on", "withdrawn_on")})
    people = pd.DataFrame({key: info.text(key) for key in keys})
    joined = people.merge(dates.drop_duplicates(keys), how="left", on=keys).fillna("")
    return info.with_columns(enrolled_on=joined["enrolled_on"], withdrawn_on=joined["withdrawn_on"])


def _activity(clicks: Sheet, sites: Sheet) -> Sheet:
    sites.require_unique("site")
    kind_of = pd.Series(sites.text("kind").array, index=sites.text("site")).groupby(level=0).first()
    codes, kinds = pd.factorize(clicks.distinct("site").map(kind_of).astype("str").fillna(""))
    return clicks.with_columns(
        kind=pd.Categorical.from_codes(clicks.spread("site", codes.astype(np.min_scalar_type(-len(kinds) - 2))), kinds)
    )


def read_oulad(origin: Origin) -> Dataset:
    source = origin.source

    def sheet(table: str, *optional: str, **keys: str) -> Sheet:
        return origin.sheet(Table(table, tuple(keys), optional, attributes=table == "studentInfo")).renamed(keys)

    courses = sheet("courses", **RUN, module_presentation_length="length")
    info = sheet("studentInfo", *CONTACT, **ENROLMENT, final_result="outcome")
    registered = sheet(
        "studentRegistration", **ENROLMENT, date_registration="enrolled_on", date_unregistration="withdrawn_on"
    )
    assessments = sheet(
        "assessments", "weight", **RUN, id_assessment="assessment_id", assessment_type="kind", date="due_on"
    )
    submissions = sheet(
        "studentAssessment",
        "score",
        id_student="learner_id",
        id_assessment="assessment_id",
        date_submitted="submitted_on",
    )
    sheets = DatedSheets(
        _courses(courses),
        _enrolments(info, registered),
        _activity(
            sheet("studentVle", **ENROLMENT, id_site="site", date="date", sum_click="count"),
            sheet("vle", id_site="site", activity_type="kind"),
        ),
        assessments,
        submissions.with_columns(graded_on=submissions.text("submitted_on")),  # as published comparisons do
    )
    set_aside = set(map(key_of, source.ignore + source.protected))
    feature = source.feature + tuple(key for key in KNOWN_AT_ENROLMENT if key not in set_aside and key in info)
    defaults = {"outcome": "outcome", "at_risk": source.at_risk or AT_RISK, "feature": feature}
    dataset = join_dated(sheets, source.model_copy(update=defaults), origin.contract, _days_from_start)
    return replace(dataset, outcomes=replace(dataset.outcomes, declared=OUTCOMES))
