"""Blots an erased learner out of what was written about others."""

import re

from threshold_core.domain.flag import Learner

DISTINCTIVE = 5  # characters of an id or a phone number


def _patterns(learner: Learner, *, with_name: bool) -> list[str]:
    """14 is far more often a date than a learner, and Will a verb: such words count only where they must be a name."""
    learner_id, name = learner.learner_id, learner.name or ""
    found = [re.escape(text) for text in (learner.email, learner.phone) if text and len(text) >= DISTINCTIVE]
    if len(learner_id) >= DISTINCTIVE and not learner_id.isalpha():
        found.append(re.escape(learner_id))
    elif learner_id.isalpha():
        found.append(rf"(?:id|user(?:name)?|login)[ .:#]+{re.escape(learner_id)}")
    else:
        found.append(rf"(?:id|learner|student|user|no)[ .:#]*{re.escape(learner_id)}")
    if with_name and " " in name:
        found.insert(0, r"\s+".join(map(re.escape, name.split())))
    elif with_name and name:
        spellings = "|".join(map(re.escape, {name.title(), name[0].upper() + name[1:]}))
        found.append(rf"(?<=[\w,;] )(?-i:{spellings})")  # capitalised, and not at the start of a sentence
    return found


def search_terms(learner: Learner) -> list[str]:
    """A note that names the learner has one of these."""
    return [text.split()[0] for text in (learner.learner_id, learner.name, learner.email, learner.phone) if text]


def blotted(note: str, learner: Learner, *, about: str | None) -> str:
    """In a note about somebody of the same name, that name is theirs."""
    is_namesake = f" {learner.name} ".lower() in f" {about} ".lower()
    pattern = "|".join(_patterns(learner, with_name=not is_namesake))
    return re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", "[erased]", note, flags=re.IGNORECASE)
