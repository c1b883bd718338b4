"""Every check. Each is a function in the list of one of these modules."""

from threshold_core.checks import activity, attendance, columns, feeds, holds, labels, rosters, runs, work
from threshold_core.checks.comparison import Comparison
from threshold_core.checks.inspection import Inspection
from threshold_core.domain.errors import CheckFailed
from threshold_core.domain.night import Hold


def differences(comparison: Comparison) -> list[str]:
    """Where an export contradicts the stored history. Any stops a night; a person's load lists them and goes on."""
    checks = [*runs.CHECKS, *rosters.CHECKS]
    if comparison.has_news_of_events:
        checks += [*activity.CHECKS, *attendance.CHECKS, *work.CHECKS]
    return [difference for check in checks for difference in check(comparison)]


def _one_each(found: list[Hold]) -> list[Hold]:
    """Of several reasons to hold one course run, the last is given."""
    return list({hold.run_key: hold for hold in found}.values())


def rosters_to_hold(inspection: Inspection) -> list[Hold]:
    return _one_each([hold for check in holds.CHECKS for hold in check(inspection)])


def runs_to_hold(inspection: Inspection) -> list[Hold]:
    return _one_each([hold for check in (*feeds.CHECKS, *holds.CHECKS) for hold in check(inspection)])


def require_sound_data(inspection: Inspection) -> None:
    for check in (*labels.CHECKS, *columns.CHECKS):
        if problem := check(inspection):
            raise CheckFailed(problem)
