"""Tonight's examples and scores, partition by partition."""

from collections.abc import Collection, Sequence

import pandas as pd

from threshold_core.domain.arrays import places_in
from threshold_core.domain.college import by_partition
from threshold_core.domain.examples import Examples
from threshold_core.domain.sweep import SweepSummary
from threshold_core.features import examples
from threshold_core.features.own_columns import from_columns
from threshold_core.night.running import RunningNight
from threshold_core.progress import in_parallel
from threshold_core.scorers.scorer import scorer_of
from threshold_core.store import scores


def _by_digest(running: RunningNight, shard: Collection[int] | None) -> dict[str, pd.DataFrame]:
    """The enrolments to score in each of some partitions, or of all."""
    digests = {partition.partition_key: partition.digest for partition in running.tonight.college.partitions}
    return {digests[key]: rows for key, rows in by_partition(running.tonight.current) if shard is None or key in shard}


def _built(running: RunningNight, sweep: SweepSummary, digests: Sequence[str]) -> dict[str, Examples]:
    """Peers are in several partitions, so all of tonight's features are built together, once, and kept."""
    kept = scores.kept_examples(running.db, sweep.sweep_id, list(digests))
    if len(kept) == len(digests):
        return kept
    everyone = examples.to_score(running.tonight, scorer_of(running.model(sweep.model_id)).kinds)
    built = {
        digest: everyone.where(places_in(everyone.rows["enrolment_key"], enrolments["enrolment_key"]) >= 0)
        for digest, enrolments in _by_digest(running, None).items()
    }
    scores.keep_examples(running.db, sweep.sweep_id, built)
    return built


def all_examples(running: RunningNight, sweep: SweepSummary) -> Examples:
    """There is at least one."""
    if not running.tonight.college.dated:
        return from_columns(running.tonight, running.tonight.current)
    digests = list(_by_digest(running, None))
    built = _built(running, sweep, digests)
    return Examples.join(built[digest] for digest in digests)


def plan_shards(running: RunningNight, sweep: SweepSummary, size: int) -> list[list[int]]:
    """Groups of partitions with about `size` enrolments each. There is always one, so that no task is skipped."""
    if running.tonight.college.dated:  # here, so that the shards do not each build them
        _built(running, sweep, list(_by_digest(running, None)))
    shards: list[list[int]] = [[]]
    filled = 0
    for partition_key, enrolments in by_partition(running.tonight.current):
        if filled >= size:
            shards.append([])
            filled = 0
        shards[-1].append(partition_key)
        filled += len(enrolments)
    return shards


def score(running: RunningNight, sweep: SweepSummary, shard: Collection[int] | None) -> int | None:
    """Returns how many were scored now, or nothing if all their scores were stored already."""
    wanted, done = _by_digest(running, shard), scores.scored_partitions(running.db, sweep.sweep_id)
    to_do = [digest for digest in wanted if digest not in done]
    if wanted and not to_do:
        return None
    scorer = scorer_of(running.model(sweep.model_id))
    built = _built(running, sweep, to_do) if running.tonight.college.dated else {}

    def scores_of(digest: str) -> pd.DataFrame:
        rows = built[digest] if built else from_columns(running.tonight, wanted[digest])
        return rows.rows[["enrolment_key"]].assign(score=scorer.scores(rows))

    scored = 0
    for digest, found in zip(to_do, in_parallel(scores_of, to_do, "Scoring"), strict=True):
        scores.save(running.db, sweep.sweep_id, digest, found)
        scored += len(found)
    return scored
