"""Templates to HTML. Everything is escaped, and nothing is fetched from outside."""

import math
from pathlib import Path

import jinja2

from threshold_core.domain import display, effect_words, phrases, question, tables
from threshold_core.domain.errors import BadInput
from threshold_core.domain.evidence import Evidence
from threshold_core.web.wording import for_a_page


def _round_up(most: int) -> int:
    """The top of a chart's scale: an even number with at most two leading digits."""
    unit: int = 2 * 10 ** max(len(str(most)) - 2, 0)
    return max(math.ceil(most / unit), 1) * unit


templates = jinja2.Environment(
    loader=jinja2.PackageLoader("threshold_core.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {
    "percent": display.percent,
    "ranged": display.ranged,
    "count": display.count,
    "pace": display.pace,
    "held_back": display.held_back,
    "between": display.between,
    "for_a_page": for_a_page,
    "missed_most": display.missed_most,
    "whom_it_is_for": tables.whom_it_is_for,
    "term_cells": tables.term_cells,
    "when_to_change": tables.when_to_change,
    "rules_needed": tables.rules_needed,
    "round_up": _round_up,
    "cut": display.threshold,
    "beside": display.score_beside,
    "thousands": "{:,}".format,
    "day": phrases.day,
    "moment": lambda moment: f"{phrases.day(moment)}, {moment:%H:%M}",
    "what_was_done": phrases.what_was_done,
    "standing": phrases.standing,
    "listing": display.listing,
    "amount": display.amount,
}
templates.globals |= {
    "effect_words": effect_words,
    "WORDS": question.WORDS,
    "SHARED_PACE": tables.SHARED_PACE,
    "scorer_name": question.scorer_name,
}


def render(template: str, /, **values: object) -> str:
    return templates.get_template(template).render(values)


def write_report(evidence: Evidence, path: Path) -> None:
    try:
        path.write_text(render("report.html", **vars(evidence)), encoding="utf-8")
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.") from None
