"""Whom the morning email tells of what. `test_services.py` sends it, from the DAG to a real mail server."""

from support import TODAY

from threshold_core.api import mornings
from threshold_core.api.session import connect


def told(desk, *, delivered=True):
    sent = {}

    def send(morning):
        sent[morning.email] = morning.new_cases, morning.cases
        return delivered

    with connect(desk.url) as session:
        mornings.announce(session, send)
    return sent


def test_a_reviewer_hears_of_each_new_case_once_and_again_if_the_email_failed(desk):
    desk.hire("ravi", "reviewer", reviewers=["Tutor of BIO101"], email="ravi@college.test")
    desk.hire("tara", "tutor", courses=["BIO101"], email="tara@college.test")
    theirs = desk.export("flags").query("course == 'BIO101'")["learner_id"].tolist()
    assert told(desk, delivered=False) == told(desk) == {"ravi@college.test": (len(theirs), len(theirs))}
    desk("run", "--as-of", TODAY)
    assert told(desk) == {}

    still_open, dismissed, *_ = theirs
    desk("review", "--learner", dismissed, "dismiss", "--by", "ravi")
    for who in (still_open, dismissed):
        desk("refer", who, "--by", "tara", "--note", "Seems low", "--course", "BIO101")
    assert told(desk) == {"ravi@college.test": (1, len(theirs))}
