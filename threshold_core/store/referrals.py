"""Concerns that people have raised."""

from threshold_core.domain.case import Referral
from threshold_core.store.database import Database


def add(db: Database, enrolment_key: int, *, by: str, note: str | None) -> int:
    query = """insert into referrals (enrolment_key, referred_by, note) values (%(key)s, %(by)s, %(note)s)
        returning referral_id"""
    return int(db.value(query, key=enrolment_key, by=by, note=note))


def made_by(db: Database, username: str, *, limit: int) -> list[Referral]:
    """The newest first, without those that were undone."""
    return db.all(
        Referral,
        """select r.*, l.learner_id, l.name, course, latest.reviewer as reviewed_by, latest.reviewed_at
        from referrals r join learners l using (learner_key) join course_runs using (run_key),
            latest_review(r.learner_key, null, r.referral_id) latest
        where lower(referred_by) = lower(%(username)s) and r.status <> 'closed'
        order by r.referral_id desc limit %(limit)s""",
        username=username,
        limit=limit,
    )
