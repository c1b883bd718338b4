"""Learners' concerns and entries."""

from collections.abc import Sequence
from dataclasses import replace

from threshold_core.domain.case import Story
from threshold_core.store.database import Database, array, parsed_json


def _in_local_time(db: Database, story: Story) -> Story:
    if not story.entries:
        return story
    return replace(story, entries=[replace(entry, made_at=db.local(entry.made_at)) for entry in story.entries])


def of(db: Database, learner_keys: Sequence[int]) -> list[Story]:
    """In the same order, without any learner who has been erased."""
    found = parsed_json(list[Story], db.value("select stories(%(keys)s)", keys=array(learner_keys)))
    return [_in_local_time(db, story) for story in found]
