"""The statuses of a register as given, and which of them a person says are absences."""

from threshold_core.domain.dataset import Tally
from threshold_core.domain.errors import BadInput
from threshold_core.domain.form import Form
from threshold_core.domain.source import Source
from threshold_core.sources.parse import values
from threshold_core.sources.read.text_table import TextTable

MAX_STATUSES = 200


def read_statuses(table: TextTable, source: Source, *, unattended: bool) -> Tally:
    found = values.tally(table, "status", values.fold(table.distinct("status")))
    refuse = table.findings.refuse
    if len(found.rows) > MAX_STATUSES:
        refuse(
            BadInput(f"{table.name}: {found.header} has {len(found.rows):,} different values, too many for a status.")
        )
        return Tally(found.header)
    if both := set(values.folded(source.absent)) & set(values.folded(source.excused)):
        refuse(BadInput(f"{min(both)} is named by both --absent and --excused. Choose one."))
    if table.headers and not source.absent and not unattended:
        problem = f"{table.name}: say with --absent, and --excused, which values of {found.header} mean so."
        refuse(BadInput(f"{problem} It has {found or 'none yet'}.", without_data=problem))
    return found


def classed_statuses(form: Form, found: Tally, source: Source, earlier: Form | None) -> Form:
    """A load with no register keeps the classes of the stored ones."""
    if not source.absent:
        kept = ("absent", "excused", "statuses")
        return form.model_copy(update={name: getattr(earlier, name) for name in kept}) if earlier else form
    absent, excused = values.folded(source.absent), values.folded(source.excused)
    seen = {*found.rows, *(earlier.statuses if earlier else ())}
    if found.rows and seen.isdisjoint(absent):
        raise BadInput(f"--absent {absent[0]}: no row has that {found.header}. The export has {found}.")
    return form.model_copy(
        update={"absent": absent, "excused": excused, "statuses": sorted({*seen, *absent, *excused})}
    )
