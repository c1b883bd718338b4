"""Messages as a page gives them. Its reader has buttons, and no shell."""

import re

from threshold_core.domain.errors import BadInput, Forbidden, NotFound, Refused, Stale, Unusable

LABELS = {
    "per_week": "Learners a week",
    "chosen_threshold": "Threshold",
    "comparison_share": "Comparison group",
    "why": "Why this threshold",
    "must_not_be_used_for": "What the model must not be used for",
    "human_in_the_loop": "How a person reviews each flag",
    "review_by": "Review by",
    "min_recall": "Least recall",
    "max_flagged": "Most new flags a night",
}
TO_DECIDE = "An approver can open Decision and press Approve."
TO_MEND = "Please tell the person who operates Threshold."

_STATUS_CODES = {Forbidden: 403, NotFound: 404, Unusable: 422, BadInput: 409, Refused: 409}
_SENTENCE_END = re.compile(r"(?<=\.)\s+")
_COMMAND = re.compile(r"`threshold |: threshold load |(^|\s)--[a-z]")
_RECORD_KEY = re.compile(rf"\b({'|'.join(key for key in LABELS if key != 'why')}|why(?=:))\b")


def status_code_of(error: Exception) -> int:
    return next((code for kind, code in _STATUS_CODES.items() if isinstance(error, kind)), 503)


def for_a_page(message: str | Exception) -> str:
    """Advice about commands gives way to what to press, or whom to tell, and a record's keys to their labels."""
    if isinstance(message, Stale):  # it quotes what people wrote
        return str(message)
    sentences = _SENTENCE_END.split(str(message))
    kept = [sentence for sentence in sentences if not _COMMAND.search(sentence)]
    if len(kept) < len(sentences):
        kept.append(TO_DECIDE if "`threshold approve" in str(message) else TO_MEND)
    return _RECORD_KEY.sub(lambda key: f"“{LABELS[key[0]]}”", " ".join(kept))
