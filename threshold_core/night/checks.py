"""What must hold of the data before anything is trained or scored."""

import pandas as pd

from threshold_core.display import percent
from threshold_core.errors import CheckFailed
from threshold_core.evaluation import evidence
from threshold_core.features import calendar
from threshold_core.features.examples import ATTRIBUTE
from threshold_core.night.material import Night, columns_of
from threshold_core.store import nights
from threshold_core.tables import Block, Cells, Examples

NEEDED = 20  # learners of each outcome
SAMPLE = 20_000


def awaiting_results(night: Night) -> list[Block]:
    ended = (block for block in night.blocks if calendar.has_ended(block, night.today))
    return [block for block in ended if not calendar.gives_labels(block, night.today)]


def is_idle(night: Night) -> bool:
    """Whether course runs are under way, short of their last days, and nobody in any of them is to be scored."""
    running = [block for block in night.blocks if calendar.is_scored_on(block, night.today, night.settings.first_day)]
    nobody = not any(night.to_score(block).any() for block in running)
    return nobody and any(not calendar.is_ending(block, night.today) for block in running)


def check_labels(night: Night) -> None:
    rosters = [block.roster[["at_risk", "learner_key"]] for block in night.past]
    learners = pd.concat(rosters).groupby("at_risk")["learner_key"].nunique().to_dict() if rosters else {}
    bad, good = learners.get(1, 0), learners.get(0, 0)
    if min(bad, good) < NEEDED:
        where = f" in course runs that ended before {night.as_of} and have their results" if night.dated else ""
        raise CheckFailed(
            f"Training needs at least {NEEDED} learners who were at risk and {NEEDED} who were not. "
            f"The data has {bad:,} and {good:,}{where}. Load more history, or check --at-risk and --unknown."
        )


def _lost(night: Night) -> dict[str, str]:
    """Columns that fed the last model, and have since gone or emptied. A table without most of them is new."""
    load = nights.load_last_used(night.db, night.load["era"])
    before = [column for column in columns_of(load) if column.feeds] if load else []
    now = {column.key: column for column in night.columns}
    gone = [was.name for was in before if was.key not in now]
    findings = dict.fromkeys(gone if len(gone) <= max(1, len(before) / 2) else (), "fed the last model and is missing")
    for was, column in ((was, now[was.key]) for was in before if was.key in now):
        answered = column.named and not was.named
        emptied = (column.feeds or column.why_not == "empty") and column.filled < evidence.MOSTLY_EMPTY * was.filled
        if emptied and not answered:
            findings[column.name] = (
                f"was {percent(was.filled)} filled for the last model, and is now {percent(column.filled)}"
            )
    return findings


def _sample(night: Night, blocks: list[Block], *, tonight: bool) -> Examples:
    step = 1 + sum(len(block.roster) for block in blocks) // SAMPLE

    def of(block: Block) -> Examples:
        wanted = night.to_score(block) if tonight else block.roster["at_risk"].notna().to_numpy()
        return night.columns_alone(block).where(wanted & (block.roster.index % step == 0))

    return Examples.join(of(block) for block in blocks)


def _every_past_value(night: Night, feature: str) -> Cells:
    """A sample misses most values of a column that has thousands, and would take them for new."""
    return pd.concat(night.columns_alone(block).features[[feature]] for block in night.past)[feature]


def _misleading(night: Night) -> dict[str, str]:
    """A column named with --feature is the user's own judgement, and is not tested."""
    if not (columns := [column for column in night.columns if column.feeds and not column.named]):
        return {}
    past = _sample(night, night.past, tonight=False)
    tonight = _sample(night, night.current, tonight=True).features if night.current else pd.DataFrame()
    findings = {}
    for column in columns:
        before = past.features[ATTRIBUTE + column.key]
        finding = evidence.gives_outcome_away(before, past.rows["label"].to_numpy())
        if len(tonight):
            now = tonight[ATTRIBUTE + column.key]
            differs = evidence.differs_grossly(before, now)
            if differs and column.kind == "category":
                differs = evidence.differs_grossly(_every_past_value(night, ATTRIBUTE + column.key), now)
            finding = finding or evidence.empty_tonight(before, now) or differs
        if finding:
            findings[column.name] = finding
    return findings


def check_columns(night: Night) -> None:
    findings = _lost(night) | _misleading(night)
    if findings:
        listing = "".join(f"\n  {name} {finding}." for name, finding in findings.items())
        raise CheckFailed(
            f"The night stopped, because past evidence would not apply to tonight's learners:{listing}\n"
            "Mend the export, or load it again with --ignore COLUMN to leave a column out "
            "or --feature COLUMN to use it all the same."
        )
