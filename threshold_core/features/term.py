"""Features of a learner's term for the question `return`, from a registrar's records, and their reasons."""

from functools import cache

import numpy as np

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.display import amount, count, percent
from threshold_core.features import transcript
from threshold_core.features.feature import Feature
from threshold_core.features.logs.transcript import Transcript
from threshold_core.features.norms import AmongPeers
from threshold_core.features.snapshot import TermSnapshot

YEAR = 365.25
MANY = 0.25  # of a term's learners. Until so many have enrolled again, it says nothing that one has not

# Amounts, of each finished enrolment.


def _enrolments(log: Transcript) -> Floats:
    return np.ones(len(log.rows))


def _credits(log: Transcript) -> Floats:
    return log.rows["credits"].to_numpy()


def _ended_badly(log: Transcript) -> Floats:
    return log.rows["at_risk"].to_numpy()


def _has_a_label(log: Transcript) -> Bools:
    return log.rows["at_risk"].notna().to_numpy()


def _withdrawals(log: Transcript) -> Bools:
    return (log.rows["withdrawn_on"] <= log.rows["ends_on"]).to_numpy()


def _days_since_the_term_before(log: Transcript) -> Floats:
    return (log.rows["starts_on"] - log.rows["starts_on"].shift()).to_numpy() * log.follows


# Topics.


def not_back_yet(one: AmongPeers) -> str | None:
    if not one["share_back"] >= MANY:
        return None
    since = f", {count(int(one['days_after']), 'day')} after their term ended" if one["days_after"] > 0 else ""
    return f"Has not enrolled again{since}; {percent(one['share_back'])} of that term's learners have"


def light_load(one: AmongPeers) -> str | None:
    if one["courses_left"] > 0:
        taken, others = count(int(one["courses"] + one["courses_left"]), "course"), 1 - one.share_with("courses_left")
        return (
            f"Has left {one['courses_left']:.0f} of the term's {taken}; {percent(others)} of the others have left none"
        )
    for name, noun in (("credits", "credit"), ("courses", "course")):
        if one[name] < one.middle(name):
            load = f"{amount(one[name])} {noun}{'' if one[name] == 1 else 's'}"
            return f"Enrolled for {load} in the term; half of the others for {amount(one.middle(name))} or more"
    fewer = -round(one["credits_change"], 1)
    return f"Enrolled for {amount(fewer)} credits fewer than in their average term" if fewer >= 2 else None


def ended_badly(one: AmongPeers) -> str | None:
    for name, when in (("share_bad_latest", "in their latest term"), ("share_bad_all", "so far")):
        if one[name] > one.middle(name):
            others = f"{percent(1 - one.share_with(name))} of the others had none"
            return f"{percent(one[name])} of their courses ended badly {when}; {others}"
    return None


def enrolled_late(one: AmongPeers) -> str | None:
    later_by = one["enrolled_on_day"] - one.middle("enrolled_on_day")
    return f"Enrolled for the term {later_by:.0f} days later than half of the others" if later_by >= 7 else None


# Measures.


def _last_day(now: TermSnapshot) -> Floats:
    """Of the courses that have begun, since a later one may not be known yet."""
    return now.courses.combined(now.courses.column("ends_on"), "max")


def _load(now: TermSnapshot) -> Floats:
    return now.courses.combined(now.courses.column("credits") * ~now.courses.left, "sum")


def _days_studying(now: TermSnapshot) -> Floats:
    since_last_start = now.column("starts_on") - now.earlier.date_of_last_past("starts_on")
    return now.earlier.total(_days_since_the_term_before, "past") + np.nan_to_num(since_last_start)


def _season(now: TermSnapshot, wave: np.ufunc) -> Floats:
    return np.asarray(wave(2 * np.pi * now.column("starts_on") / YEAR)).round(1)


@cache
def of_outcome(kind: str) -> list[Feature[TermSnapshot]]:
    """For each of the commonest outcomes, such as an academic standing. None needs a class."""

    def have_it(log: Transcript) -> Bools:
        return (log.rows["outcome"] == kind).to_numpy()

    def unusual(one: AmongPeers) -> str | None:
        for name, when in ((f"latest:{kind}", "in their latest term"), (f"ever:{kind}", "in an earlier term")):
            if one[name] > 0 and one.share_with(name) < 0.5:
                return f"Had the outcome “{kind}” {when}, as {percent(one.share_with(name))} of the others did"
        return None

    return [
        Feature(
            f"latest:{kind}",
            f"share of the latest term's outcomes that are {kind}",
            lambda now: now.earlier.mean(have_it, _enrolments, "latest"),
            unusual,
        ),
        Feature(
            f"ever:{kind}",
            f"share of all outcomes that are {kind}",
            lambda now: now.earlier.mean(have_it, _enrolments),
            unusual,
        ),
    ]


FEATURES: list[Feature[TermSnapshot]] = [
    # Without events nothing changes within a term, and the day would only tell the model which term it is.
    Feature(
        "day",
        "day of the term",
        lambda now: np.minimum(now.date, _last_day(now)) - now.column("starts_on"),
        needs="events",
    ),
    Feature(
        "days_after",
        "days since the term ended",
        lambda now: (now.date - _last_day(now)).clip(0),
        not_back_yet,
        leads=True,
    ),
    Feature("share_settled", "share who have enrolled again or graduated", lambda now: now.share_settled),
    Feature("share_back", "share who have enrolled again", lambda now: now.share_back, feeds=()),
    Feature("term_days", "length of the term", lambda now: _last_day(now) - now.column("starts_on")),
    Feature("winter", "how near the new year the term starts", lambda now: _season(now, np.cos)),
    Feature("spring", "how near April the term starts", lambda now: _season(now, np.sin)),
    Feature(
        "enrolled_on_day",
        "day of the term of enrolling",
        lambda now: now.column("enrolled_on") - now.column("starts_on"),
        enrolled_late,
    ),
    Feature("courses", "courses in the term", lambda now: now.courses.combined(~now.courses.left, "sum"), light_load),
    Feature(
        "courses_left",
        "courses left in the term",
        lambda now: now.courses.combined(now.courses.left, "sum"),
        light_load,
        readable=True,
    ),
    Feature(
        "share_left",
        "share of the term's courses left",
        lambda now: now.courses.combined(now.courses.left, "mean"),
        light_load,
    ),
    Feature("credits", "credits in the term", _load, light_load, readable=True, needs="credits"),
    Feature(
        "credits_change",
        "credits against the learner's average",
        lambda now: _load(now) - now.earlier.mean(_credits, transcript.terms, "past"),
        light_load,
        needs="credits",
    ),
    Feature(
        "credits_with_these",
        "credits attempted, with this term's",
        lambda now: _load(now) + now.earlier.total(_credits, "past"),
        transcript.early_on,
        needs="credits",
    ),
    Feature("days_studying", "days since the first term", _days_studying, transcript.early_on),
    Feature(
        "terms_in_a_year",
        "terms ended in the last year",
        lambda now: now.earlier.total_within(transcript.terms, 365),
        transcript.time_away,
    ),
    Feature("awards", "earlier awards", lambda now: now.earlier.awards()),
    Feature(
        "earned_latest",
        "credits earned in the latest term",
        lambda now: transcript.earned(now, "latest"),
        transcript.credits_lost,
        needs="credits_earned",
    ),
    Feature(
        "share_earned_before",
        "share of credits earned in the term before the latest",
        lambda now: transcript.share_earned(now, "before latest"),
        transcript.credits_lost,
        needs="credits_earned",
    ),
    Feature(
        "share_bad_latest",
        "share of the latest term's courses that ended badly",
        lambda now: now.earlier.mean(_ended_badly, _has_a_label, "latest"),
        ended_badly,
        readable=True,
    ),
    Feature(
        "share_bad_all",
        "share of courses that ended badly",
        lambda now: now.earlier.mean(_ended_badly, _has_a_label),
        ended_badly,
    ),
    Feature(
        "share_withdrawn",
        "share of earlier courses left",
        lambda now: now.earlier.mean(_withdrawals, _enrolments),
        ended_badly,
    ),
]
