"""Features from a learner's earlier terms, and their reasons. Both questions have them."""

import numpy as np

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.display import amount, count, percent
from threshold_core.features.feature import Feature
from threshold_core.features.logs.transcript import LONG_BREAK, Span, Transcript
from threshold_core.features.norms import AmongPeers
from threshold_core.features.snapshot import Moment

# Amounts, of each finished enrolment.


def terms(log: Transcript) -> Bools:
    return log.opens_a_term


def long_breaks(log: Transcript) -> Bools:
    away = log.rows["starts_on"] - log.rows["ends_on"].shift()
    return np.asarray(log.follows & log.opens_a_term & (away > LONG_BREAK))


def _weight(log: Transcript) -> Floats:
    credits = log.rows["credits"].to_numpy()
    return np.where(credits > 0, credits, 1) * ~np.isnan(log.grades)


def _grade_points(log: Transcript) -> Floats:
    return _weight(log) * log.grades


def _rank_points(log: Transcript) -> Floats:
    return _weight(log) * log.grade_ranks


def _earned(log: Transcript) -> Floats:
    return log.rows["credits_earned"].to_numpy()


def _has_credits_earned(log: Transcript) -> Bools:
    return ~np.isnan(_earned(log))


def _attempted(log: Transcript) -> Floats:
    return log.rows["credits"].to_numpy() * _has_credits_earned(log)


def _earned_of_attempted(log: Transcript) -> Floats:
    return _earned(log) * (_attempted(log) > 0)


def _has_a_programme(log: Transcript) -> Bools:
    return log.rows["programme"].notna().to_numpy()


def _programme_changes(log: Transcript) -> Bools:
    programme, before = log.rows["programme"], log.rows["programme"].shift()
    return np.asarray(log.follows & log.opens_a_term & (programme != before) & programme.notna() & before.notna())


# Topics.


def low_grades(one: AmongPeers) -> str | None:
    for name, when in (("grade_latest", "in their latest term"), ("grade_all", "so far")):
        grade, usual = round(one[name], 2), round(one.middle(name), 2)
        if grade < usual:
            return f"Average grade of {amount(grade)} {when}; half of the others had {amount(usual)} or more"
    latest, before = round(one["grade_latest"], 2), round(one["grade_latest"] - one["grade_change"], 2)
    return f"Average grade fell from {amount(before)} to {amount(latest)}" if latest < before else None


def credits_lost(one: AmongPeers) -> str | None:
    for name, when in (("share_earned_latest", "in their latest term"), ("share_earned_all", "so far")):
        if one[name] < min(one.middle(name), 1):
            usual = "all" if one.middle(name) >= 1 else f"{percent(one.middle(name))} or more"
            return f"Earned {percent(one[name])} of the credits attempted {when}; half of the others earned {usual}"
    return None


def early_on(one: AmongPeers) -> str | None:
    if one["terms_so_far"] == 0 < one.middle("terms_so_far"):
        return f"In their first term on record; {percent(one.share_with('terms_so_far'))} of the others began earlier"
    earned, usual = one["earned_all"], one.middle("earned_all")
    if earned < usual:
        return f"Has earned {amount(earned)} credits so far; half of the others have {amount(usual)} or more"
    terms, usual = int(one["terms_so_far"]) + 1, int(one.middle("terms_so_far")) + 1
    if terms == usual:
        return None
    further = "later" if terms < usual else "earlier"
    return f"In term {terms} of their studies; half of the others are in term {usual} or {further}"


def time_away(one: AmongPeers) -> str | None:
    away, usual = one["days_away"], one.middle("days_away")
    if away > usual + 28:
        return f"Was away for {away:,.0f} days before this term; half of the others for {usual:,.0f} or fewer"
    if one["long_breaks"] > 0:
        breaks, others = count(int(one["long_breaks"]), "break"), percent(1 - one.share_with("long_breaks"))
        return f"Has taken {breaks} of over six months; {others} of the others have taken none"
    return None


def new_programme(one: AmongPeers) -> str | None:
    if one["new_programme"] > 0:
        return f"Changed programme this term, as {percent(one.share_with('new_programme'))} of the others did"
    changes = one["programme_changes"]
    return f"Has changed programme {count(int(changes), 'time')}" if changes > one.middle("programme_changes") else None


# Measures.


def grade(now: Moment, span: Span) -> Floats:
    return now.earlier.mean(_grade_points, _weight, span)


def grade_rank(now: Moment, span: Span) -> Floats:
    return now.earlier.mean(_rank_points, _weight, span)


def share_earned(now: Moment, span: Span) -> Floats:
    return now.earlier.mean(_earned_of_attempted, _attempted, span)


def earned(now: Moment, span: Span) -> Floats:
    return np.where(now.earlier.total(_has_credits_earned, span) > 0, now.earlier.total(_earned, span), np.nan)


def _days_away(now: Moment) -> Floats:
    return now.column("starts_on") - now.earlier.date_of_last_past("ends_on")


def _long_breaks(now: Moment) -> Floats:
    return now.earlier.total(long_breaks, "past") + (_days_away(now) > LONG_BREAK)


def _is_in_a_new_programme(now: Moment) -> Floats:
    programme, before = now.units["programme"], now.earlier.of_last_past("programme")
    return np.where(programme.notna() & before.notna(), programme != before, np.nan)


def _changes_of_programme(now: Moment) -> Floats:
    changes = now.earlier.total(_programme_changes, "past") + np.nan_to_num(_is_in_a_new_programme(now))
    return np.where(now.earlier.total(_has_a_programme, "past") > 0, changes, np.nan)


FEATURES: list[Feature[Moment]] = [
    Feature("terms_so_far", "earlier terms", lambda now: now.earlier.total(terms, "past"), early_on),
    Feature("days_away", "days between the last term and this", _days_away, time_away),
    Feature("long_breaks", "breaks of over six months", _long_breaks, time_away),
    Feature(
        "grade_latest",
        "average grade in the latest term",
        lambda now: grade(now, "latest"),
        low_grades,
        readable=True,
        needs="grade",
    ),
    Feature("grade_all", "average grade so far", lambda now: grade(now, "all"), low_grades, needs="grade"),
    Feature(
        "grade_change",
        "change in the average grade",
        lambda now: grade(now, "latest") - grade(now, "before latest"),
        low_grades,
        needs="grade",
    ),
    Feature(
        "grade_standing", "standing of grades so far", lambda now: grade_rank(now, "all"), low_grades, needs="grade"
    ),
    Feature(
        "share_earned_latest",
        "share of credits earned in the latest term",
        lambda now: share_earned(now, "latest"),
        credits_lost,
        readable=True,
        needs="credits_earned",
    ),
    Feature(
        "share_earned_all",
        "share of credits earned so far",
        lambda now: share_earned(now, "all"),
        credits_lost,
        needs="credits_earned",
    ),
    Feature("earned_all", "credits earned so far", lambda now: earned(now, "all"), early_on, needs="credits_earned"),
    Feature("new_programme", "changed programme this term", _is_in_a_new_programme, new_programme, needs="programme"),
    Feature("programme_changes", "changes of programme", _changes_of_programme, new_programme, needs="programme"),
]
