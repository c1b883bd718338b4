"""The effect of contact as people read it, in the terminal and in the report."""

from math import ceil

from threshold_core.domain.display import count, percent, table, threshold
from threshold_core.domain.effect import ContactInHoldout, Detectable, Effect, EffectRow
from threshold_core.domain.question import WORDS, QuestionName
from threshold_core.domain.term import Range

HEADER = ("term", "offered", "comparison", "kept per 100 offered", "reviewed", "reached", "kept per 100 reached")
KEY = (
    "Offered: sent to the queue, whatever reviewers then did. Reached: somebody got through to them. Kept: how many "
    "fewer ended at risk than in the comparison group, with the 95% range. The figure for the reached assumes that "
    "nothing changed for the rest."
)
TOO_SMALL = "With these choices the college is too small to learn anything from a comparison group."


def kept(difference: float | None, bounds: Range | None) -> str:
    if difference is None or bounds is None:
        return "n/a"
    middle, low, high = (f"{-100 * share:z.1f}" for share in (difference, bounds[1], bounds[0]))
    return f"{middle} ({low} to {high})"


def cells(row: EffectRow) -> list[str]:
    """In the order of HEADER."""
    found = row.estimate
    return [
        "all" if row.term is None else row.term or "the table",
        f"{row.offered:,}",
        f"{row.comparison:,}",
        kept(found.difference, found.difference_range),
        f"{row.reviewed:,}",
        f"{row.reached:,}",
        kept(found.difference_if_reached, found.difference_if_reached_range),
    ]


def in_sentences(row: EffectRow) -> str:
    found = row.estimate
    if not row.offered:
        return row.verdict
    if found.difference is None:
        offered = f"Of {count(row.offered, 'learner')} sent to the queue"
        return f"{row.verdict} {offered}, {row.reviewed:,} were reviewed and {row.reached:,} reached."
    said = (
        f"{row.verdict} Of those sent to the queue, {found.at_risk_offered:.1%} ended at risk, against "
        f"{found.at_risk_comparison:.1%} of the comparison group. Learners kept for each 100 offered: "
        f"{kept(found.difference, found.difference_range)}."
    )
    if row.reached_in_comparison:
        said += (
            f" {row.reached_in_comparison:,} of the comparison group were reached all the same, and still count in it."
        )
    if row.outcome_unknown:
        said += (
            f" Left out for want of an outcome: {count(row.outcome_unknown, 'learner')}, "
            f"{row.outcome_unknown_in_comparison:,} of them in the comparison group. "
            f"If they all left, {row.kept_per_100_if_they_left:z.1f} were kept for each 100 offered."
        )
    return said


def left_out(rows: list[EffectRow]) -> list[str]:
    """Terms without an estimate, by their reason."""
    reasons = dict.fromkeys(row.verdict for row in rows)
    return [f"{', '.join(cells(row)[0] for row in rows if row.verdict == why)}: {why}" for why in reasons]


def _of_question(found: Effect, question: QuestionName) -> list[str]:
    *terms, whole = (row for row in found.rows if row.question == question)
    others = [row for row in found.other_terms if row.question == question]
    if not terms and not others:
        return [whole.verdict]
    shown = [*terms, whole, *others] if terms else others
    notes = [*left_out(others), KEY] if terms else []
    return [in_sentences(whole), table(HEADER, [cells(row) for row in shown], text_columns=1), *notes]


def effect_text(found: Effect) -> str:
    questions = list(dict.fromkeys(row.question for row in found.rows))
    parts = []
    for question in questions:
        parts += [f"{WORDS[question].title}:"] if len(questions) > 1 else []
        parts += _of_question(found, question)
    return "\n\n".join(parts)


def could_detect(by_threshold: dict[float, Detectable]) -> str:
    header = ("threshold", "drawn in a term", "no extra call", "one term", "three terms", "too small")
    rows = [
        [
            threshold(at),
            f"{could.learners:,}",
            f"{round(could.learners * could.comparison_share):,}",
            *(str(ceil(least)) if least else "none" for least in (could.one_term, could.three_terms)),
            "yes" if could.is_too_small else "no",
        ]
        for at, could in by_threshold.items()
    ]
    return (
        "The comparison group, and the smallest effect that it could detect, in learners kept for each 100 offered:\n"
        f"{table(header, rows)}\n"
        "Too small: learners would go without a call, and the answer would most likely be no clear effect."
    )


def about_contact(found: ContactInHoldout, unit: str) -> str:
    """What contact in past terms means for a sweep's figures."""
    said = []
    if found.stand_ins:
        said.append(
            f"To show what happens without extra contact, {count(found.stand_ins, unit)} of past comparison groups "
            "are counted several times in the holdout, in place of those who were sent to the queue."
        )
    if found.ended_well:
        said.append(
            f"Contact may have bent these figures. The holdout has {count(found.reached, unit)} of learners who were "
            f"reached, with no comparison group to stand in for them, and {found.ended_well:,} ended well. It shows "
            f"{percent(found.at_risk)} at risk. Without contact that would be {percent(found.at_risk_if_it_helps)} if "
            f"contact saves three in ten of those at risk whom it reaches, and {percent(found.at_risk_at_most)} at the "
            "very most. Scores and precision may be too low by as much, "
            "so that a threshold flags fewer than it did."
        )
    return " ".join(said)
