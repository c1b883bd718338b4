"""One learner's rows."""

from collections.abc import Collection

from threshold_core.domain.flag import FlagRecord, Learner
from threshold_core.domain.record import DrawRecord, Enrolment, Handover, ReferralRecord, Score
from threshold_core.store.database import Database, parsed


def with_ids(db: Database, learner_ids: Collection[str]) -> dict[str, Learner]:
    """A row number means a row of the file that is loaded now."""
    found = db.all(
        Learner,
        """select * from learners where learner_id = any(%(ids)s)
            and id_scope in ('', (select id_scope from loads order by load_id desc limit 1))
        order by id_scope""",
        ids=list(learner_ids),
    )
    return {learner.learner_id: learner for learner in found}


def find(db: Database, learner_id: str) -> Learner | None:
    return with_ids(db, [learner_id]).get(learner_id)


def with_keys(db: Database, learner_keys: list[int]) -> list[Learner]:
    query = """select l.* from unnest(%(keys)s::bigint[]) with ordinality wanted (learner_key, place)
        join learners l using (learner_key) order by place"""
    return db.all(Learner, query, keys=learner_keys)


def under_other_ids(db: Database, learner_key: int) -> list[Learner]:
    return db.all(
        Learner,
        """select l.* from same_person p join learners l on l.learner_key = other_key
        where p.learner_key = %(it)s and other_key <> %(it)s""",
        it=learner_key,
    )


def enrolments(db: Database, learner_key: int) -> list[Enrolment]:
    """Those in which they are still studying come first, and then the newest."""
    query = """select * from enrolment_details where learner_key = %(it)s
        order by is_running desc, starts_on > (table tonight), on_roster desc, starts_on desc, course"""
    return db.all(Enrolment, query, it=learner_key)


def flags(db: Database, learner_key: int) -> list[FlagRecord]:
    found = db.rows(
        """select f.*, d.why, d.approved_by, d.approved_at, m.trained_at
        from flag_details f join decisions d using (decision_id) join models m on m.model_id = f.model_id
        where learner_key = %(it)s order by flag_id""",
        it=learner_key,
    )
    reviews = db.rows("select * from reviews where learner_key = %(it)s order by review_id", it=learner_key)
    for flag in found:
        flag["reviews"] = [review for review in reviews if review["flag_id"] == flag["flag_id"]]
    return [parsed(FlagRecord, flag) for flag in found]


def draws(db: Database, learner_key: int) -> list[DrawRecord]:
    query = """select * from draws join enrolments using (enrolment_key, learner_key) join course_runs using (run_key)
        where learner_key = %(it)s order by drawn_on"""
    return db.all(DrawRecord, query, it=learner_key)


def referrals(db: Database, learner_key: int) -> list[ReferralRecord]:
    query = "select * from referrals join course_runs using (run_key) where learner_key = %(it)s order by referral_id"
    return db.all(ReferralRecord, query, it=learner_key)


def scores(db: Database, enrolment_key: int) -> list[Score]:
    """Also those of sweeps and replays, which are not `published`. Of one date's, the last stands."""
    return db.all(
        Score,
        """select n.as_of, n.question, w.model_id, score,
            exists (select from publications p where p.sweep_id = w.sweep_id and not replay) as published
        from sweeps w join nights n using (night_id),
            lateral (select score from scores where sweep_id = w.sweep_id and enrolment_key = %(it)s limit 1) theirs
        order by n.as_of, w.sweep_id""",
        it=enrolment_key,
    )


def handovers(db: Database, enrolment_key: int) -> list[Handover]:
    query = """select * from assigned_enrolments join assignments using (assignment_id)
        where enrolment_key = %(it)s order by assignment_id"""
    return db.all(Handover, query, it=enrolment_key)
