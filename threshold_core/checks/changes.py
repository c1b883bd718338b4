"""What a load must put right, and remember, if it goes on in spite of its differences."""

from collections import Counter

from threshold_core.checks import activity, work
from threshold_core.checks.comparison import Comparison
from threshold_core.domain.dataset import Corrections


def corrections(comparison: Comparison, *, differs: bool) -> Corrections:
    if not (differs and comparison.has_news_of_events):
        return Corrections(renamed_runs=comparison.renamed.surely)
    return Corrections(
        renamed_runs=comparison.renamed.surely,
        superseded_assessments=work.superseded_assessments(comparison),
        restates_activity=activity.is_regrouped(comparison.activity),
    )


def thin_runs(comparison: Comparison) -> list[tuple[str, str]]:
    """See Form."""
    if not comparison.has_news_of_events:
        return []
    return activity.omissions(comparison).runs() + work.omissions(comparison).runs()


def dropped(comparison: Comparison) -> dict[int, int]:
    """See Form."""
    stored = comparison.stored
    lost = stored["run_key"][stored["gone"] & (stored["ends_on"] < comparison.today)]
    return dict(Counter(comparison.form.dropped) + Counter(lost.tolist()))
