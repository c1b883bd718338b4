"""Where an export contradicts the stored history, and what a load must put right if it goes on."""

from collections import Counter
from dataclasses import dataclass, field, replace

from threshold_core.checks import events, identities, rosters
from threshold_core.checks.wholesale import MOST, RUN, listing, run_names
from threshold_core.form import Form
from threshold_core.night.comparison import Comparison
from threshold_core.store import blocks, people
from threshold_core.store.database import Database
from threshold_core.tables import Corrections, Dataset


@dataclass(frozen=True)
class Changes:
    differences: list[str] = field(default_factory=list)
    corrections: Corrections = field(default_factory=Corrections)  # for a person's load, which goes on all the same
    thin_runs: list[tuple[str, str]] = field(default_factory=list)
    dropped: dict[int, int] = field(default_factory=dict)  # see Form


def _in_enrolments(comparison: Comparison, form: Form) -> list[str]:
    dataset, today = comparison.dataset, comparison.today
    found = []
    if suspects := comparison.renamed[1]:
        names = listing(run_names(dataset.runs.loc[suspects]))
        found.append(f"Stored course runs have arrived under other names: {names}.")
    found += rosters.lost_history(comparison.stored, today, form.dropped)
    found += rosters.replaced_rosters(comparison.stored, comparison.new, today)
    if comparison.both.empty:
        return found
    found += rosters.changed_results(comparison.settled, form)
    found += rosters.changed_dates(comparison.settled, today)
    found += rosters.changed_contacts(comparison.sampled_details())
    if columns := [column for column in dataset.columns if column.kind]:
        found += rosters.changed_attributes(comparison.sampled_attributes(columns), columns, dated=bool(dataset.events))
    return found


def _in_events(comparison: Comparison, form: Form) -> Changes:
    if not comparison.dataset.events or comparison.both.empty or comparison.with_news.empty:
        return Changes()
    stored, new = comparison.sampled_events()
    activity = events.side_by_side(stored.activity, new.activity)
    superseded = events.renamed_assessments(stored, new)
    found = [f"Stored assessments have arrived under other ids: {listing(superseded)}."] if superseded else []
    found += events.changed_kinds(stored.activity, new.activity)
    found += events.backdated_activity(new.activity, new.activity.join(comparison.began(), on=RUN)["began"])
    found += events.raised_activity(activity)
    found += events.changed_assessments(stored.assessments, new.assessments, comparison.today)
    found += events.changed_submissions(stored.submissions, new.submissions)
    thin_runs: list[tuple[str, str]] = []
    for what, (rows, omitted) in {
        "Stored activity is missing or lower on days that the export covers": events.omitted_activity(activity),
        "Learners have lost all their submissions": events.omitted_work(stored.submissions, new.submissions),
    }.items():
        difference, thin = events.thinner(what, rows, omitted, form.thin_runs)
        found += difference
        thin_runs += thin
    regrouped = bool(found) and events.is_regrouped(activity)
    return Changes(found, Corrections(superseded_assessments=superseded, restates_activity=regrouped), thin_runs)


def _in_history(comparison: Comparison, form: Form) -> Changes:
    in_events, stored = _in_events(comparison, form), comparison.stored
    lost = stored["run_key"][stored["gone"] & (stored["ends_on"] < comparison.today)]
    return Changes(
        differences=_in_enrolments(comparison, form) + in_events.differences,
        corrections=replace(in_events.corrections, renamed_runs=comparison.renamed[0]),
        thin_runs=in_events.thin_runs,
        dropped=Counter(form.dropped) + Counter(lost.tolist()),
    )


def _by_count(db: Database, dataset: Dataset) -> Changes:
    """The rows of a file without ids can only be counted."""
    stored = sum(int(block.roster["outcome"].count()) for block in blocks.all_blocks(db))
    left = int(dataset.enrolments["outcome"].count())
    return Changes([f"Past learners are gone: {stored - left:,} of {stored:,}."] if left < MOST * stored else [])


def changes_of(db: Database, dataset: Dataset, comparison: Comparison | None, form: Form) -> Changes:
    row_ids = bool(dataset.id_scope)
    changes = _in_history(comparison, form) if comparison else _by_count(db, dataset) if row_ids else Changes()
    enrolments = dataset.enrolments[~dataset.enrolments["erased"]]
    if comparison and len(comparison.both) == len(enrolments):  # nobody is new
        return changes
    pairs = identities.known_before(people.identities(db, dataset.id_scope), enrolments, row_ids=row_ids)
    known_before = dict(zip(pairs["learner_id_new"], pairs["learner_key"].tolist(), strict=True))
    return replace(
        changes,
        differences=([] if row_ids else identities.changed_ids(pairs)) + changes.differences,
        corrections=replace(changes.corrections, known_before=known_before),
    )
