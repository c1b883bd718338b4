"""How an export's registers contradict the stored ones."""

import pandas as pd

from threshold_core.checks.comparison import Comparison
from threshold_core.checks.wholesale import MOST, TERM, differs, wholesale
from threshold_core.domain.inputs import RUN


def changed_statuses(comparison: Comparison) -> list[str]:
    """A class's register may be put right, and any absence excused. Most of a term's marks cannot turn round."""

    def by_day(classes: pd.DataFrame) -> pd.DataFrame:
        counted = classes.assign(absence=comparison.form.absence(classes["status"]))
        return counted.groupby([*RUN, "enrolment_key", "date"], observed=True)[["absence"]].max()

    stored, new = by_day(comparison.stored_events.attendance), by_day(comparison.new_events.attendance)
    both = stored.join(new.add_suffix("_new"), how="inner").reset_index()
    turned = differs(both, "absence")
    return [
        *wholesale("Stored absences are now present", both[both["absence"] == 1], turned, [TERM], MOST),
        *wholesale("Stored attendances are now absent", both[both["absence"] == 0], turned, [TERM], MOST),
    ]


CHECKS = [changed_statuses]
