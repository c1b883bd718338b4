"""The `oulad` format: the Open University Learning Analytics Dataset, recast as the five dated tables.

Kuzilek, Hlosta and Zdrahal (2017), Scientific Data 4:170171. Its dates count days from the start of the course run.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from threshold_core.sources import values
from threshold_core.sources.dated import DatedSheets, join_dated
from threshold_core.sources.folder import find_sheet
from threshold_core.sources.sheet import Sheet, key_of
from threshold_core.sources.source import Source
from threshold_core.tables import Dataset, Floats

RUN = {"code_module": "course", "code_presentation": "term"}
ENROLMENT = {"id_student": "learner_id", **RUN}
STARTS = {"B": "-02-01", "J": "-10-01"}
AT_RISK = ("Fail", "Withdrawn")
KNOWN_AT_ENROLMENT = ("highest_education", "num_of_prev_attempts", "studied_credits")


def _with(sheet: Sheet, **columns: "pd.Series[str] | pd.Categorical") -> Sheet:
    added = {key: pd.Categorical(cells) for key, cells in columns.items()}
    return replace(sheet, cells=sheet.cells.assign(**added), headers={**{key: key for key in added}, **sheet.headers})


def _days_from_start(sheet: Sheet, key: str, starts: Floats) -> Floats:
    days = values.distinct_numbers(sheet, key)
    sheet.refuse_texts(np.abs(days) > 10_000, key, "which is too many days from the start of the run.")
    return np.asarray(starts + sheet.spread(key, days.astype(np.float32)))


def _courses(sheet: Sheet) -> Sheet:
    terms = sheet.text("term")
    sheet.refuse_rows(~terms.str.fullmatch(r"20\d\d[BJ]"), "term", "which is not a term like 2013B or 2014J.")
    starts = pd.to_datetime(terms.str[:4] + terms.str[4].map(STARTS))
    length = _days_from_start(sheet, "length", np.zeros(len(sheet)))
    sheet.refuse_rows(np.isnan(length), "length", "which is not a number of days.")
    ends = starts + pd.to_timedelta(length, unit="D")
    return _with(sheet, starts_on=starts.dt.strftime("%F"), ends_on=ends.dt.strftime("%F"))


def _enrolments(info: Sheet, registrations: Sheet) -> Sheet:
    keys = list(ENROLMENT.values())
    info.require(*keys)
    registrations.require_unique(*keys)
    for key in ("enrolled_on", "withdrawn_on"):  # checked here, where an error can name their own file
        _days_from_start(registrations, key, np.zeros(len(registrations)))
    joined = info.cells[keys].astype("str").merge(registrations.cells.astype("str"), how="left", on=keys).fillna("")
    return _with(info, enrolled_on=joined["enrolled_on"], withdrawn_on=joined["withdrawn_on"])


def _activity(clicks: Sheet, sites: Sheet) -> Sheet:
    sites.require_unique("site")
    kind_of = pd.Series(sites.text("kind").array, index=sites.text("site"))
    codes, kinds = pd.factorize(clicks.distinct("site").map(kind_of).fillna(""))
    return _with(clicks, kind=pd.Categorical.from_codes(clicks.spread("site", codes.astype(np.int16)), kinds))


def read_oulad(source: Source) -> Dataset:
    def sheet(table: str, **keys: str) -> Sheet:
        return find_sheet(source, table, list(keys)).renamed(keys)

    courses = sheet("courses", **RUN, module_presentation_length="length")
    info = sheet("studentInfo", **ENROLMENT, final_result="outcome")
    registered = sheet(
        "studentRegistration", **ENROLMENT, date_registration="enrolled_on", date_unregistration="withdrawn_on"
    )
    assessments = sheet("assessments", **RUN, id_assessment="assessment_id", assessment_type="kind", date="due_on")
    submissions = sheet(
        "studentAssessment", id_student="learner_id", id_assessment="assessment_id", date_submitted="submitted_on"
    )
    sheets = DatedSheets(
        _courses(courses),
        _enrolments(info, registered),
        _activity(
            sheet("studentVle", **ENROLMENT, id_site="site", date="date", sum_click="count"),
            sheet("vle", id_site="site", activity_type="kind"),
        ),
        assessments,
        _with(submissions, graded_on=submissions.text("submitted_on")),  # as published comparisons do
    )
    set_aside = set(map(key_of, source.ignore + source.protected))
    feature = source.feature + tuple(key for key in KNOWN_AT_ENROLMENT if key not in set_aside and key in info)
    defaults = {"outcome": "outcome", "at_risk": source.at_risk or AT_RISK, "feature": feature}
    return join_dated(sheets, source.model_copy(update=defaults), _days_from_start)
