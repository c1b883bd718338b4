"""The sweep and the backtest as text, for the terminal and for task logs."""

import math
from typing import TYPE_CHECKING

from threshold_core.domain.dates import WEEK
from threshold_core.domain.display import between, count, held_back, pace, percent, ranged, table, threshold
from threshold_core.domain.effect_words import about_contact
from threshold_core.domain.question import WORDS
from threshold_core.domain.sweep import ModelBeside, SweepReport, SweepRow
from threshold_core.domain.term import Forecast, Outlook, OverTerm

if TYPE_CHECKING:
    from threshold_core.domain.evidence import Backtest

TERM_HEADER = ("at risk, reached", "in time", "precision", "others flagged", "a week", "busiest week")
SHARED_PACE = "It is as if this question had the whole pace. Flags of the other take places too, highest score first."
TERM_KEY = (
    "These count learners who reach the queue, if each flag is reviewed on its day.\n"
    "In time: in the first half of the course run or term, and 14 days or more before withdrawing."
)


def term_cells(figures: OverTerm) -> list[str]:
    """In the order of TERM_HEADER. A forecast has its ranges."""
    if isinstance(figures, Forecast):
        shares = [
            ranged(figures.recall, figures.recall_range),
            ranged(figures.in_time, figures.in_time_range),
            ranged(figures.precision, figures.precision_range),
            ranged(figures.others_flagged, figures.others_flagged_range),
        ]
    else:
        shares = [*map(percent, (figures.recall, figures.in_time, figures.precision, figures.others_flagged))]
    weekly = f"{figures.per_week:.1f}" if 0 < figures.per_week < 10 else f"{figures.per_week:,.0f}"
    return [*shares, weekly, f"{figures.busiest_week:,}"]


def term_in_brief(figures: OverTerm) -> str:
    reached, in_time, _, others, weekly, busiest = term_cells(figures)
    return (
        f"{reached} of the learners at risk reached, {in_time} in time, and {others} of the others; "
        f"{weekly} learners a week, and {busiest} in the busiest"
    )


def _one_night(rows: list[SweepRow]) -> str:
    header = ["threshold", "recall", "precision", "missed", "false alarms", "flagged in holdout", "flagged tonight"]
    columns = len(header) - (rows[0].flagged_tonight is None)
    cells = [
        [
            threshold(row.threshold),
            ranged(row.recall, row.recall_range),
            ranged(row.precision, row.precision_range),
            row.fn,
            row.fp,
            row.flagged,
            row.flagged_tonight,
        ][:columns]
        for row in rows
    ]
    return table(header[:columns], cells)


def _contact(found: SweepReport) -> list[str]:
    if not found.contact or not (said := about_contact(found.contact, found.words.past_unit)):
        return []
    header = ["threshold", "recall without contact", "precision without contact"]
    rows = [
        [threshold(row.threshold), between(row.recall_without_contact), between(row.precision_without_contact)]
        for row in found.rows
    ]
    return [said, table(header, rows)] if found.contact.ended_well else [said]


def whom_it_is_for(ahead: Outlook) -> str:
    learners, weeks = count(ahead.learners, "learner"), count(math.ceil(ahead.nights / WEEK), "week")
    whom = {
        "tonight": f"the {learners} in running courses, and the next {weeks}",
        "term and break": f"the {learners} scored tonight, and the {weeks} until it is known who came back",
        "next term": f"the {learners} enrolled for the coming term, and its {weeks}",
        "last term": f"a term like the last, with {learners} and {weeks}",
    }
    later = f" It leaves out {ahead.starting_later:,} who start later, and will add to the work or share the pace."
    return f"The forecast is for {whom[ahead.of]}." + (later if ahead.starting_later else "")


def when_to_change(model: ModelBeside) -> str:
    ranking = f"ROC-AUC {model.roc_auc:.2f}, against {model.rules_roc_auc:.2f} for the rules"
    if model.verdict != "beats it":
        return f"A model trained on the finished terms does not clearly beat the rules yet ({ranking})."
    return f"A model trained on the finished terms now beats the rules ({ranking})."


def rules_needed(rules: int) -> str:
    if rules == 1:
        return "Any threshold above 0 flags those who meet the rule."
    steps = [f"up to {100 * met // rules / 100:.2f} flags those who meet {met}" for met in range(1, rules)]
    return f"Of the {rules} rules, a threshold {', one '.join(steps)}, and a higher one those who meet all."


def _model_beside(model: ModelBeside) -> list[str]:
    header = ["rules' threshold", "flagged", "recall", "precision", "model's recall", "model's precision"]
    rows = [
        [
            f"{math.floor(100 * row.rules.threshold) / 100:.2f}",
            row.rules.flagged,
            *(percent(share) for each in (row.rules, row.model) for share in (each.recall, each.precision)),
        ]
        for row in model.rows
    ]
    advice = "To change to it, remove [rules] from threshold.toml, sweep, and approve a new record."
    return [f"{when_to_change(model)} Here it flags as many of the same learners. {advice}", table(header, rows)]


def sweep_tables(found: SweepReport) -> str:
    parts = []
    if ahead := found.outlook:
        rows = [[threshold(row.threshold), *term_cells(row.over_term)] for row in found.rows if row.over_term]
        title = f"Over the term, {pace(found.per_week)}{held_back(found.comparison_share)}. {whom_it_is_for(ahead)}"
        title += f" {SHARED_PACE}" if found.shares_the_pace and found.per_week else ""
        parts += [title, table(["threshold", *TERM_HEADER], rows), TERM_KEY]
    days = found.about.days if found.about else []
    on_days = f", on {found.words.period} day {', '.join(map(str, days))}" if days else ""
    holdout = count(found.holdout, found.words.past_unit) + on_days
    return "\n\n".join(
        [
            *parts,
            f"{'Tonight alone. ' if days else ''}Holdout: {holdout}, of which {found.at_risk:,} at risk.",
            _one_night(found.rows),
            "Recall: of those at risk, the share flagged. Precision: of those flagged, the share at risk.\n"
            + found.ranges,
            *_contact(found),
            *(_model_beside(found.model_beside) if found.model_beside else []),
        ]
    )


def backtest_tables(found: Backtest) -> str:
    learners = [[threshold(row.threshold), *term_cells(row.over_term)] for row in found.rows]
    header = ["threshold", "new flags a week", "busiest week", "at risk, ever flagged", "others, ever flagged"]
    header += ["flagged before withdrawing", "median days before"]
    enrolments = [
        [
            threshold(row.threshold),
            round(row.new_flags_per_week),
            max(row.new_flags_by_week),
            *map(percent, (row.at_risk_ever_flagged, row.others_ever_flagged, row.flagged_before_withdrawing)),
            "n/a" if row.median_days_of_warning is None else round(row.median_days_of_warning),
        ]
        for row in found.rows
    ]
    return "\n\n".join(
        [
            f"{found.term} as it would have gone: {count(found.learners, 'learner')}, {pace(found.per_week)}.",
            table(["threshold", *TERM_HEADER], learners),
            TERM_KEY,
            f"The same by flag, for its {count(found.enrolments, WORDS[found.question].unit)}:",
            table(header, enrolments),
        ]
    )
