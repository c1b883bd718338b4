"""Figures and tables as people read them, in the terminal, in task logs and on pages."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from threshold_core.domain.night import Hold, NightResult
from threshold_core.domain.question import WORDS
from threshold_core.domain.threshold import reaches

if TYPE_CHECKING:
    from threshold_core.domain.decision import QueueRules
    from threshold_core.domain.evidence import MissedMost

LISTED = 5


def percent(share: float | None) -> str:
    """Whole percent, but never 0% or 100% unless it is exactly so."""
    if share is None:
        return "n/a"
    rounded = f"{share:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(rounded, rounded) if 0 < share < 1 else rounded


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def score_beside(score: float, cut: float) -> str:
    """The score to as few places as keep it on its own side of the threshold."""
    shown = (f"{score:.{places}f}" for places in range(2, 17))
    return next((text for text in shown if reaches(float(text), cut) == reaches(score, cut)), repr(score))


def table(header: Sequence[str], rows: Sequence[Sequence[object]], *, text_columns: int = 0) -> str:
    """Aligned columns: the first `text_columns` to the left, figures to the right."""
    lines = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust if place < text_columns else str.rjust for place in range(len(header))]
    return "\n".join(
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)).rstrip()
        for line in lines
    )


def threshold(value: float) -> str:
    """Never rounded: the number shown is the number compared."""
    return f"{value:.2f}" if round(value, 2) == value else repr(value)


def pace(per_week: int | None) -> str:
    return f"at most {count(per_week, 'learner')} a week" if per_week else "with no weekly limit"


def held_back(comparison_share: float) -> str:
    """To follow the pace."""
    return f", and {100 * comparison_share:.3g}% held back for comparison" if comparison_share else ""


def queue_rules(rules: QueueRules) -> str:
    return f"threshold {threshold(rules.threshold)}, {pace(rules.per_week)}{held_back(rules.comparison_share)}"


def between(bounds: Sequence[float] | None) -> str:
    return " to ".join(map(percent, bounds)) if bounds else "n/a"


def ranged(share: float | None, bounds: Sequence[float] | None) -> str:
    return percent(share) + (f" ({100 * bounds[0]:.0f}-{100 * bounds[1]:.0f})" if bounds else "")


def run_name(course: str, term: str) -> str:
    return f"{course} {term}".strip() or "the table"


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - LISTED:,} more" if len(names) > LISTED else ""
    return ", ".join(names[:LISTED]) + more


def holds_in_brief(held: Sequence[Hold]) -> list[str]:
    """One stopped feed can hold thousands of small classes."""
    more = (
        f"{len(held):,} course runs are held in all. The night's log names each, and so does `threshold status --json`."
    )
    return [run.message for run in held[:LISTED]] + ([more] if len(held) > LISTED else [])


def missed_most(group: MissedMost) -> str:
    low, high = group.recall_range
    doubt = " The difference may be chance." if high >= group.recall_of_all else ""
    kind = f"{group.by}s" if group.by in ("course", "programme") else "protected groups"
    among = kind if group.is_small else f"{kind} with ten or more at risk"
    verb = "reached over the term" if group.over_term else "flagged"
    return (
        f"Of the {among}, the one that is missed most is {group.by} “{group.name}”: {percent(group.recall)} of its "
        f"at-risk learners are {verb} (likely {low:.0%} to {high:.0%}), "
        f"against {percent(group.recall_of_all)} of all.{doubt}"
    )


def night_summary(result: NightResult) -> str:
    night = result.publication
    about = "" if night.question == "course" else f" for the question {night.question}"
    if not result.changed:
        return f"The night of {night.as_of} was already published{about}. Nothing changed."
    scored = f"{count(night.population, WORDS[night.question].unit)} scored" if night.population else "nobody to score"
    scored += about
    if night.replay:
        return f"Replayed {night.as_of}: {scored}. The queue stands at a later night, and was left alone."
    held = listing([run_name(run.course, run.term) for run in night.held])
    outcome = (
        f"Published {night.as_of}: {scored}. At threshold {result.threshold} (decision {night.decision_id}): "
        f"{count(night.opened, 'new flag')}, {night.kept:,} still open, {night.closed:,} closed"
    )
    outcome += f", {count(night.comparison, 'flag')} held back for comparison" if night.comparison else ""
    outcome += f", {count(night.waiting, 'flag')} left waiting for a place." if night.waiting else "."
    return "\n".join([*night.drift, outcome + (f" Held: {held}." if held else "")])
