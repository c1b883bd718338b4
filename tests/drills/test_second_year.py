"""OULAD's second year: 2013J and 2014B are run with simulated contact, and 2014J is scored after them."""

import shutil
from datetime import date, timedelta

import pandas as pd
import pytest
from comparison_support import fix_the_secret, is_among, learners_with, saved_among, work_the_queue

KEYS = {"id_student": "learner_id", "code_presentation": "term"}
DAY_28 = date(2014, 10, 29)
NIGHTS = sorted(start + timedelta(day) for start in (date(2013, 10, 1), date(2014, 2, 1)) for day in (28, 56, 98))


@pytest.fixture(scope="module")
def untouched(fresh, oulad):
    threshold = fresh()
    threshold("load", oulad)
    return threshold.scores_on(DAY_28)


def after_contact(threshold, oulad, share):
    """Four in ten of the reached who would have failed or left pass instead. Returns the true effect of an offer."""
    threshold("load", oulad)
    fix_the_secret(threshold)
    threshold.decide(NIGHTS[0], comparison_share=share)
    for night in NIGHTS:
        threshold("run", "--as-of", night)
        work_the_queue(threshold)

    folder = shutil.copytree(oulad, threshold.files / "helped")
    results, registrations = (
        pd.read_csv(folder / f"{name}.csv", dtype=str, keep_default_na=False)
        for name in ("studentInfo", "studentRegistration")
    )
    reached = pd.DataFrame(
        threshold.sql("select learner_id, term, course from flag_details where status = 'contacted'")
    )
    saved = saved_among(reached.drop_duplicates(["learner_id", "term"]), 0.4)[["learner_id", "term"]].merge(reached)

    def were_saved(rows):
        names = ["id_student", "code_presentation", "code_module"]
        return pd.MultiIndex.from_frame(rows[names]).isin(pd.MultiIndex.from_frame(saved))

    was_at_risk = results["final_result"].isin(["Fail", "Withdrawn"])
    results.loc[was_at_risk & were_saved(results), "final_result"] = "Pass"
    registrations.loc[were_saved(registrations), "date_unregistration"] = ""
    results.to_csv(folder / "studentInfo.csv", index=False)
    registrations.to_csv(folder / "studentRegistration.csv", index=False)
    threshold("load", folder)

    rows = results.rename(columns=KEYS).assign(before=was_at_risk, after=was_at_risk & ~were_saved(results))
    offered = rows[is_among(rows, learners_with(threshold, "opened_on is not null"))]
    fates = offered.groupby(["learner_id", "term"])[["before", "after"]].any().mean()
    return fates["after"] - fates["before"]


def test_with_a_comparison_group(threshold, oulad, untouched):
    truth = after_contact(threshold, oulad, 0.3)
    *terms, whole = threshold.json("effect")["rows"]
    moved = threshold.scores_on(DAY_28).mean() - untouched.mean()
    print(f"true effect {truth:.3f}, found {whole['difference']:.3f} {whole['difference_range']}; scores {moved:+.4f}")
    assert [row["term"] for row in terms] == ["2013J", "2014B"]
    assert whole["difference"] == pytest.approx(truth, abs=0.05)
    assert abs(moved) <= 0.02


def test_without_one(threshold, fresh, oulad, untouched):
    after_contact(threshold, oulad, 0)
    unaware = fresh()
    unaware("load", threshold.files / "helped")
    moved, if_unaware = (each.scores_on(DAY_28).mean() - untouched.mean() for each in (threshold, unaware))
    contact = threshold.json("sweep", "--as-of", DAY_28)["contact"]
    print(f"scores {moved:+.4f}, and {if_unaware:+.4f} with no contact on record; {contact}")
    assert if_unaware < moved < 0
    assert -moved < contact["at_risk_at_most"] - contact["at_risk"]
