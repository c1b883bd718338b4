"""Templates to HTML. Everything is escaped, and nothing is fetched from outside."""

import jinja2

from threshold_core.domain import display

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
    "cut": display.threshold,
    "beside": display.score_beside,
    "thousands": "{:,}".format,
    "day": lambda moment: f"{moment.day} {moment:%b %Y}",
}


def render(template: str, /, **values: object) -> str:
    return templates.get_template(template).render(values)
