"""How much of a learner's story one reviewer sees.

They see the flags and referrals that have reached them. Of a colleague's they see who has it and who has acted, but
not its course, its score or what was written on it. Contacts, notes and opt-outs are the learner's, and all see them.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from threshold_core.casework.routes import reached_by
from threshold_core.domain.case import REVIEWS, Concern, Entry, Story
from threshold_core.domain.staff import StaffMember

UNCLAIMED = "the approvers"


def _as_seen(entry: Entry, visible: set[str]) -> Entry:
    theirs = [name for name in entry.concerns if name in visible]
    is_a_colleagues = entry.action in (*REVIEWS, "refer") and not theirs
    return replace(entry, concerns=theirs, note=None if is_a_colleagues else entry.note)


def _who_has(concerns: list[Concern], reviewers: Sequence[StaffMember]) -> list[str]:
    return sorted({name for concern in concerns for name in reached_by(concern.route, reviewers) or [UNCLAIMED]})


def with_colleagues(story: Story, routes: Collection[str]) -> list[Concern]:
    return [each for each in story.concerns if each.route not in routes and (each.is_open or each.is_listed)]


def with_sharers(story: Story, username: str, reviewers: Sequence[StaffMember]) -> Story:
    """Reviewers of one course have one queue, where only one can act on a card. But each could ring from the list."""
    sharers = {name for concern in story.listed for name in reached_by(concern.route, reviewers)} - {username}
    return replace(story, on_list_of=sorted({*story.on_list_of, *sharers}))


def as_seen(story: Story, routes: Collection[str], reviewers: Sequence[StaffMember]) -> Story:
    theirs = [concern for concern in story.concerns if concern.route in routes and concern.opened_on]
    if len(theirs) == len(story.concerns):
        return story
    visible, elsewhere = {concern.name for concern in theirs}, with_colleagues(story, routes)
    return replace(
        story,
        concerns=theirs,
        entries=[_as_seen(entry, visible) for entry in story.entries],
        in_queue_of=_who_has([concern for concern in elsewhere if concern.is_open], reviewers),
        on_list_of=_who_has([concern for concern in elsewhere if concern.is_listed], reviewers),
    )
