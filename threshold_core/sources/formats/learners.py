"""The dated tables that are about a learner, and no course run: `learners` and `awards`."""

from dataclasses import dataclass

import pandas as pd

from threshold_core.domain import inputs
from threshold_core.domain.arrays import Ints
from threshold_core.domain.display import count
from threshold_core.domain.identity import is_among
from threshold_core.sources.formats.matching import first_places, refuse_respelt
from threshold_core.sources.parse.columns import Owner, read_contacts
from threshold_core.sources.parse.declared import declared_columns
from threshold_core.sources.read.text_table import TextTable


def _check_ids(table: TextTable, enrolments: TextTable) -> None:
    table.require_id("learner_id")
    ids, enrolled = table.distinct("learner_id"), enrolments.distinct("learner_id")
    refuse_respelt(table, ids[~is_among(ids, enrolled)], enrolled)


@dataclass(frozen=True)
class Learners:
    table: TextTable
    row_of_enrolment: Ints  # or -1

    @staticmethod
    def of(table: TextTable, enrolments: TextTable) -> Learners:
        if len(table):
            _check_ids(table, enrolments)
            table.require_unique("learner_id")
        row_of_id = first_places(enrolments, "learner_id", pd.Index(table.text("learner_id")))
        lacking = int((row_of_id < 0).sum()) if len(table) and len(enrolments) else 0
        if lacking == len(row_of_id):
            table.refuse(0, "learner_id", "has no enrolment, and nor does any other row. Ids are text: 007 is not 7.")
        elif lacking:
            table.findings.notes.append(
                f"{table.name} has no row for {count(lacking, 'enrolled learner')}. If it leaves out those who have "
                "gone, a column that feeds from it gives that away: export everybody."
            )
        return Learners(table, enrolments.spread("learner_id", row_of_id))

    @property
    def owner(self) -> Owner:
        return Owner(self.table, ["learner_id"], self.row_of_enrolment)

    def contacts(self, of_enrolments: pd.DataFrame) -> pd.DataFrame:
        """Of the two tables' values, the learner's details stand, the enrolment's reviewer, and any opt-out."""
        both = of_enrolments.copy()
        for key, cells in read_contacts(self.table).items():
            own = self.owner.by_enrolment(cells)
            if key not in of_enrolments:
                both[key] = own
            elif key == "do_not_contact":
                both[key] = pd.concat([own, of_enrolments[key]], axis=1).max(axis=1)
            else:
                both[key] = of_enrolments[key].fillna(own) if key == "reviewer" else own.fillna(of_enrolments[key])
        return both

    def not_enrolled(self) -> pd.DataFrame:
        details = read_contacts(self.table).assign(learner_id=self.table.text("learner_id"))
        return details[~details.index.isin(self.row_of_enrolment)]


def read_awards(table: TextTable, enrolments: TextTable) -> pd.DataFrame:
    """A blank date, or one such as 1900-01-01 that stands for a blank, is an award that has not been made."""
    _check_ids(table, enrolments)
    awards = declared_columns(table, inputs.AWARDS)
    is_made = awards["awarded_on"] > 0
    if undated := int((~is_made).sum()):
        table.findings.notes.append(f"{table.name}: left out {count(undated, 'row')} with no date.")
    return awards[is_made].drop_duplicates()
