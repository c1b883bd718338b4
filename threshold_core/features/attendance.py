"""Features from registers, and their reasons."""

from dataclasses import replace

from threshold_core.features.feature import VALUE_AND_RANK, Feature
from threshold_core.features.norms import AmongPeers
from threshold_core.features.snapshot import Snapshot

RECENT = 6  # classes


def missed_by(peers: str, usual: float) -> str:
    return f"half {peers} missed {f'{usual:.0f} or fewer' if usual else 'none'}"


def absences_among(one: AmongPeers, peers: str) -> str | None:
    """Lately or so far, whichever is the worse."""
    stand_out = [span for span in ("recent_", "") if one[f"{span}absences"] > one.middle(f"{span}absences")]
    if not stand_out:
        return None
    span = max(stand_out, key=lambda span: one[f"{span}absences"] / one[f"{span}classes"])
    absences, classes = one[f"{span}absences"], one[f"{span}classes"]
    which = (
        f"{absences:.0f} of the last {classes:.0f} classes"
        if span
        else f"{absences:.0f} of {classes:.0f} classes so far"
    )
    which = "the one class so far" if classes == 1 else which
    caveat = ", leaving out excused ones" if one["classes_excused"] > 0 else ""
    return f"Absent from {which}{caveat}; {missed_by(peers, one.middle(f'{span}absences'))}"


def absent(one: AmongPeers) -> str | None:
    return absences_among(one, "the course")


def _of_the_last(classes: int) -> Feature[Snapshot]:
    return Feature(
        f"absent_{classes}",
        f"share of the last {classes} classes missed",
        lambda now: now.attendance.share_absent(last=classes),
        absent,
        feeds=VALUE_AND_RANK,
    )


_DECLARED: list[Feature[Snapshot]] = [
    *map(_of_the_last, (3, RECENT, 12)),
    Feature(
        "absent_lately",
        "share of classes missed in the last 14 days",
        lambda now: now.attendance.share_absent(days=14),
        absent,
    ),
    Feature(
        "absent_all",
        "share of classes missed so far",
        lambda now: now.attendance.share_absent(),
        absent,
        feeds=VALUE_AND_RANK,
        readable=True,
    ),
    Feature("absences", "classes missed", lambda now: now.attendance.absences(), absent, readable=True),
    Feature("absent_in_a_row", "classes missed in a row", lambda now: now.attendance.absences_in_a_row(), absent),
    Feature("classes", "classes so far", lambda now: now.attendance.classes(), feeds=()),
    Feature("classes_excused", "classes excused", lambda now: now.attendance.excused(), feeds=()),
    Feature("recent_classes", "recent classes", lambda now: now.attendance.classes(last=RECENT), feeds=()),
    Feature("recent_absences", "recent classes missed", lambda now: now.attendance.absences(last=RECENT), feeds=()),
]
FEATURES = [replace(feature, needs="attendance") for feature in _DECLARED]
