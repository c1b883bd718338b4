"""What an analyst might write for MIDFIELD in pandas and LightGBM. It scores one term, and does nothing else.

usage: python plain_midfield.py FOLDER NIGHT OUTPUT
"""

import sys
from pathlib import Path

import pandas as pd
from lightgbm import LGBMClassifier

RETURN_DAYS = pd.Timedelta(days=183)
AT_ENTRY = ["entry", "hours_transfer", "sat_math", "sat_verbal", "act_comp"]

folder, night = Path(sys.argv[1]), pd.Timestamp(sys.argv[2])
runs = pd.read_csv(folder / "courses.csv", parse_dates=["starts_on", "ends_on"])
awards = pd.read_csv(folder / "awards.csv", parse_dates=["awarded_on"])
rows = pd.read_csv(folder / "enrolments.csv").merge(runs).merge(pd.read_csv(folder / "learners.csv"))
rows = rows.sort_values(["learner_id", "starts_on"], ignore_index=True)
rows = rows.assign(is_bad=rows["outcome"] != "Good Standing", points=rows["grade"] * rows["credits"])
theirs = rows.groupby("learner_id")

awarded = rows[["learner_id", "starts_on", "ends_on"]].reset_index().merge(awards)
in_time = awarded["awarded_on"].between(awarded["starts_on"], awarded["ends_on"] + RETURN_DAYS)
came_back = theirs["starts_on"].shift(-1) <= rows["ends_on"] + RETURN_DAYS
at_risk = ~came_back & ~rows.index.isin(awarded["index"][in_time])

totalled = ["credits", "credits_earned", "points", "is_bad"]
so_far = theirs[totalled].cumsum() - rows[totalled]
features = rows[["credits", *AT_ENTRY]].assign(
    entry=rows["entry"].astype("category"),
    terms=theirs.cumcount(),
    days_studying=(rows["starts_on"] - theirs["starts_on"].transform("min")).dt.days,
    days_away=(rows["starts_on"] - theirs["ends_on"].shift()).dt.days,
    month=rows["starts_on"].dt.month,
    field=(rows["programme"] // 10_000).astype("category"),
    changed_programme=rows["programme"] != theirs["programme"].shift(),
    grade_so_far=so_far["points"] / so_far["credits"],
    credits_so_far=so_far["credits"],
    share_earned_so_far=so_far["credits_earned"] / so_far["credits"],
    bad_standings=so_far["is_bad"],
)
for back in (1, 2):
    then = theirs[["grade", "credits", "credits_earned"]].shift(back)
    features = features.join(then.assign(share=then["credits_earned"] / then["credits"]).add_suffix(f"_{back}"))

is_known, is_current = rows["ends_on"] + RETURN_DAYS < night, (rows["starts_on"] <= night) & (night <= rows["ends_on"])
model = LGBMClassifier(n_estimators=300, learning_rate=0.03, num_leaves=15, verbose=-1)
scores = model.fit(features[is_known], at_risk[is_known]).predict_proba(features[is_current])[:, 1]
rows.loc[is_current, ["learner_id"]].assign(score=scores).to_csv(sys.argv[3], index=False)
