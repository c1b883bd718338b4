"""Seeded sequences of changes on a simulated platform, after which nothing is lost and nobody is scored twice."""

import random
from datetime import timedelta

import pandas as pd
import pytest
from platform_support import activity, roster
from test_platforms import NOW, TABLES, loaded, platform  # noqa: F401

SEEDS = [*range(6), 100, 101]
KINDS = "rename rename_term swap unenrol reenrol move hide show reset add_run erase".split()  # noqa: SIM905
RUN = ["course", "term"]


class Site:
    """The platform's state, by ids. It exports three days of activity, as a night's query does."""

    def __init__(self, rng, threshold):
        self.rng, self.threshold, self.made = rng, threshold, 0
        self.runs = TABLES["courses"].set_index("platform_id")
        ids = TABLES["courses"][[*RUN, "platform_id"]].rename(columns={"platform_id": "run"})
        self.enrolments, self.clicks, self.work = (
            TABLES[name].merge(ids).drop(columns=RUN) for name in ("enrolments", "activity", "assessments")
        )
        self.clicks = self.clicks[pd.to_datetime(self.clicks["date"]).dt.date >= NOW - timedelta(3)]
        self.clicks = self.clicks.merge(self.enrolments[["learner_id", "run", "platform_id"]]).drop(columns="run")
        self.hidden, self.gone, self.erased = set(), set(), set()

    def fresh(self):
        self.made += 1
        return f"N{self.made}"

    def running(self):
        return [run for run, end in self.runs["ends_on"].items() if pd.Timestamp(end).date() >= NOW]

    def somebody(self):
        rows = self.enrolments
        return self.rng.choice(rows.index[rows["run"].isin(self.running()) & rows["withdrawn_on"].isna()].tolist())

    def rename(self):
        self.runs.loc[run := self.rng.choice(self.runs.index.tolist()), "course"] = self.fresh()
        return run

    def rename_term(self):
        self.runs["term"] = self.runs["term"].replace(term := self.rng.choice(self.runs["term"].tolist()), self.fresh())
        return term

    def swap(self):
        two = self.rng.sample(self.runs.index.tolist(), 2)
        self.runs.loc[two, RUN] = self.runs.loc[two[::-1], RUN].to_numpy()
        return two

    def unenrol(self):
        self.gone.add(it := self.enrolments["platform_id"][self.somebody()])
        return it

    def reenrol(self):
        self.gone.clear()

    def move(self):
        row, rows = self.somebody(), self.enrolments
        theirs = set(rows["run"][rows["learner_id"] == rows["learner_id"][row]])
        if free := [run for run in self.running() if run not in theirs]:
            rows.loc[row, "run"] = self.rng.choice(free)
        return rows.loc[row, ["platform_id", "run"]].tolist()

    def hide(self):
        if not self.hidden:
            self.hidden.add(self.rng.choice(self.runs.index.tolist()))
        return set(self.hidden)

    def show(self):
        self.hidden.clear()

    def add_run(self):
        self.runs.loc[self.fresh()] = [self.fresh(), self.rng.choice(["T2", "T3"]), *self.runs.loc["c3"][2:]]

    def reset(self):
        run = self.rng.choice(["c0", "c1"])
        start = pd.Timestamp(self.runs["starts_on"][run]).date() + timedelta(80)
        if start < NOW:
            self.runs = self.runs.astype(object)
            self.runs.loc[run, ["starts_on", "ends_on"]] = [start, start + timedelta(112)]
            old = self.enrolments["run"] == run
            new = self.enrolments[old][:4].assign(outcome=None, withdrawn_on=None, enrolled_on=start)
            new["platform_id"] = [self.fresh() for _ in range(len(new))]
            self.enrolments = pd.concat([self.enrolments[~old], new], ignore_index=True)
            self.work = self.work[self.work["run"] != run]
        return run

    def erase(self):
        if (who := self.enrolments["learner_id"][self.somebody()]) not in self.erased:
            self.threshold("erase", who, "--by", "Priya")
            self.erased.add(who)
        return who

    def export(self):
        runs = self.runs.drop(list(self.hidden))

        def named(rows):
            return rows.join(runs[RUN], on="run", how="inner").drop(columns="run")

        enrolments = named(self.enrolments[~self.enrolments["platform_id"].isin(self.gone)])
        work, handed_in = named(self.work), TABLES["submissions"]
        return {
            "courses": runs.reset_index(),
            "enrolments": enrolments,
            "learners": TABLES["learners"],
            "activity": self.clicks.merge(enrolments[["platform_id", *RUN]]).drop(columns="platform_id"),
            "assessments": work,
            "submissions": handed_in[handed_in["assessment_id"].isin(work["assessment_id"])],
        }


def state(threshold):
    rows = roster(threshold, NOW).sort_values("enrolment_key")
    return rows[["enrolment_key", *RUN, "outcome", "withdrawn_on", "label", "is_scored"]].to_csv()


def clicks(threshold):
    rows = activity(threshold, NOW)
    return (
        rows[rows["enrolment_key"].isin(roster(threshold, NOW)["enrolment_key"])].groupby("learner_id")["count"].sum()
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sequence_of_changes(platform, seed, monkeypatch):  # noqa: F811
    if seed >= 100:  # several partitions in a term
        monkeypatch.setattr("threshold_core.store.partitioning.ENROLMENTS", 70)
    site, story = Site(random.Random(seed), platform), []
    first, labels = clicks(platform), roster(platform, NOW)["label"].dropna()
    for _ in range(6):
        story.append([(kind, getattr(site, kind)()) for kind in site.rng.choices(KINDS, k=3)])
        tables = site.export()
        ran = platform.night(tables, NOW, code=None)
        assert ran.code == 0, (story, ran.err)
        rows, now = roster(platform, NOW), clicks(platform)
        assert not rows.loc[rows["is_scored"], "platform_enrolment_id"].duplicated().any(), ("scored twice", story)
        change = now.sub(first.drop(list(site.erased), errors="ignore"), fill_value=0)
        assert not change.any(), ("activity lost or doubled", change[change != 0].to_dict(), story)
        old = rows[pd.to_datetime(rows["starts_on"]) == pd.to_datetime(TABLES["courses"]["starts_on"]).min()]
        assert old["label"].count() == (~labels.index.isin(site.erased)).sum(), ("labels", story)
        before = state(platform)
        platform.night(tables | {"learners": tables["learners"][::-1]}, NOW)  # so that it is read again
        assert state(platform) == before, ("a second night changed it", story)
