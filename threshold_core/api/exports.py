"""Taking the lists away."""

from datetime import date
from typing import TextIO

from threshold_core.api.session import Session
from threshold_core.casework import spreadsheet
from threshold_core.domain.caseload import Export, Listing
from threshold_core.domain.errors import BadInput
from threshold_core.domain.question import QuestionName
from threshold_core.store import exports


def export(session: Session, what: Export, as_of: date | None = None, question: QuestionName | None = None) -> Listing:
    if as_of and what != "scores":
        raise BadInput("--as-of is for scores. The other lists are exported as they stand.")
    return exports.export(session.db, what, as_of, question)


def write_csv(file: TextIO, listing: Listing) -> None:
    spreadsheet.write_csv(file, listing.header, listing.rows)
