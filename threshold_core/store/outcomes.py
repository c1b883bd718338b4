"""What came of a decision's term, for the enrolments that its first night scored."""

from datetime import date

import pandas as pd

from threshold_core.domain.status import KnownOutcomes
from threshold_core.store.database import Database
from threshold_core.store.frames import copy_out
from threshold_core.store.status import KNOWN_OUTCOMES

# A flag that was reviewed before the first night counts if this threshold would have raised it too: its learner then
# rested, where the forecast takes everybody as new.
_TERM = f"""
select e.learner_key, e.at_risk::integer,
    e.starts_on - %(as_of)s as starts_on, e.ends_on - %(as_of)s as ends_on, e.closes_on - %(as_of)s as closes_on,
    e.withdrawn_on - %(as_of)s as withdrawn_on,
    (
        select min(opened_on) - %(as_of)s from flags f
        where (f.enrolment_key, f.question) = (e.enrolment_key, e.question)
            and (f.as_of >= %(as_of)s or f.status <> 'closed' and f.score >= %(threshold)s)
    ) as first_opened
from scores s join ({KNOWN_OUTCOMES}) e using (enrolment_key)
where s.sweep_id = %(sweep_id)s and e.question = %(question)s
"""


def over_the_term(db: Database, known: KnownOutcomes, today: date) -> pd.DataFrame:
    """A row for each enrolment whose outcome has arrived. Dates are in days since the first night."""
    values = {"sweep_id": known.sweep_id, "as_of": known.as_of, "threshold": known.threshold, "today": today}
    return copy_out(db, _TERM, question=known.question, **values).astype(float)
