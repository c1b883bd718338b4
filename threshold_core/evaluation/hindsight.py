"""What a decision really gave, once outcomes have arrived. `status` waits for this, so it imports no NumPy."""

from threshold_core.domain.status import Hindsight, KnownOutcomes
from threshold_core.domain.threshold import reaches


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def hindsight(known: KnownOutcomes) -> Hindsight:
    """The contacted are left out of precision, since contact may be why they ended well."""
    flagged = [reaches(score, known.threshold) for score in known.scores]
    each = list(zip(flagged, known.at_risk, known.contacted, strict=True))
    left_alone = [at_risk for flagged, at_risk, contacted in each if flagged and not contacted]
    return Hindsight(
        decision_id=known.decision_id,
        as_of=known.as_of,
        promised=known.promised,
        outcomes_known=len(each),
        recall=share(sum(flagged and at_risk for flagged, at_risk, _ in each), sum(known.at_risk)),
        precision_not_contacted=share(sum(left_alone), len(left_alone)),
        contacted=sum(known.contacted),
        contacted_and_ended_well=sum(contacted and not at_risk for _, at_risk, contacted in each),
    )
