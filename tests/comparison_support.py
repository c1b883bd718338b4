"""A term run under a comparison group, with reviewers who ring people, and outcomes that this changes."""

import numpy as np
import pandas as pd


def fix_the_secret(threshold, secret=b"a test's"):
    threshold.sql("update comparison_secret set secret = %(it)s", it=secret)


def work_the_queue(threshold, rings="true"):
    """Every open flag is reviewed. The learners for whom the SQL condition holds are confirmed and reached."""
    threshold.sql(
        f"""insert into reviews (flag_id, action, reviewer)
        select flag_id, case when {rings} then 'confirm' else 'dismiss' end, 'Ravi' from review_queue order by flag_id;
        insert into reviews (flag_id, action, reviewer)
        select flag_id, 'contacted', 'Ravi' from flags where status = 'confirmed' order by flag_id"""
    )


def learners_with(threshold, condition):
    rows = threshold.sql(f"select distinct learner_id, term from flag_details where {condition} order by 1, 2")
    return pd.DataFrame(rows, columns=["learner_id", "term"])


def saved_among(reached, share, seed=0):
    return reached[np.random.default_rng(seed).random(len(reached)) < share]


def is_among(rows, learners):
    keys = ["learner_id", "term"]
    return pd.MultiIndex.from_frame(rows[keys].astype(str)).isin(pd.MultiIndex.from_frame(learners[keys].astype(str)))
