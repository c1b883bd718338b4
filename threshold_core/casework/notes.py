"""Blots an erased learner out of what was written about others."""

import re

from anyascii import anyascii

from threshold_core.domain.flag import Learner

DISTINCTIVE = 5  # characters of an id or a phone number
PHONE_DIGITS = 8  # fewer could be another's number


def _phone_pattern(phone: str) -> str:
    """Its last digits, however they are spaced, after any code for the country or the area."""
    digits = re.findall(r"\d", phone)
    if len(digits) < PHONE_DIGITS:
        return re.escape(phone)
    return r"(?:[+(]?\d[\d .()-]{0,9}?)?" + r"[ .()-]{0,2}".join(digits[-PHONE_DIGITS:])


def _name_patterns(name: str) -> list[str]:
    """Also with the family name first, or last."""
    words = [re.escape(word) for word in name.replace(",", " ").split()]
    if len(words) > 1:
        return [r",?\s+".join(order) for order in (words, [words[-1], *words[:-1]], [*words[1:], words[0]])]
    spellings = "|".join(map(re.escape, {name.title(), name[0].upper() + name[1:]}))
    return [rf"(?<=[\w,;] )(?-i:{spellings})"]  # capitalised, and not at the start of a sentence


def _spellings(name: str | None) -> list[str]:
    """With and without its accents."""
    return [spelling for spelling in dict.fromkeys([name, anyascii(name or "")]) if spelling and spelling.strip(", ")]


def _patterns(learner: Learner, *, with_name: bool) -> list[str]:
    """14 is far more often a date than a learner, and Will a verb: such words count only where they must be a name."""
    learner_id = learner.learner_id
    found = [pattern for name in _spellings(learner.name) if with_name for pattern in _name_patterns(name)]
    if learner.email and len(learner.email) >= DISTINCTIVE:
        found.insert(0, re.escape(learner.email))
    if learner.phone and len(learner.phone) >= DISTINCTIVE:
        found.append(_phone_pattern(learner.phone))
    if len(learner_id) >= DISTINCTIVE and not learner_id.isalpha():
        found.append(re.escape(learner_id))
    elif learner_id.isalpha():
        found.append(rf"(?:id|user(?:name)?|login)[ .:#]+{re.escape(learner_id)}")
    else:
        found.append(rf"(?:id|learner|student|user|no)[ .:#]*{re.escape(learner_id)}")
    return found


def search_terms(learner: Learner) -> list[str]:
    """A note that names the learner has one of these."""
    texts = [learner.learner_id, learner.email, *_spellings(learner.name)]
    last_of_the_phone = re.findall(r"\d", learner.phone or "")[-1:] or [learner.phone]
    return [text.replace(",", " ").split()[0] for text in (*texts, *last_of_the_phone) if text and text.strip(", ")]


def blotted(note: str, learner: Learner, *, about: str | None) -> str:
    """In a note about somebody of the same name, that name is theirs."""
    is_namesake = f" {learner.name} ".lower() in f" {about} ".lower()
    pattern = "|".join(_patterns(learner, with_name=not is_namesake))
    return re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", "[erased]", note, flags=re.IGNORECASE)
