"""Real data gives the same result by every way in."""

import pandas as pd
import pytest
import sqlalchemy
from support import UCI_OPTIONS

from threshold_core.sources.formats.oulad import TABLES

PARTITIONS = "select digest from partitions order by digest"


@pytest.fixture(scope="module")
def some_of_oulad(oulad):
    """The course AAA, and its first 20,000 rows of activity."""
    tables = {name: pd.read_csv(oulad / f"{name}.csv", nrows=20_000) for name in TABLES}
    tables = {
        name: rows.query("code_module == 'AAA'") if "code_module" in rows else rows for name, rows in tables.items()
    }
    submitted = tables["studentAssessment"]
    return tables | {
        "studentAssessment": submitted[submitted["id_assessment"].isin(tables["assessments"]["id_assessment"])]
    }


def test_oulad_is_stored_alike_from_csv_parquet_and_postgresql(fresh, new_database, some_of_oulad):
    plain, marked, parquet, queried = (fresh() for _ in range(4))
    url = new_database("template0")
    engine = sqlalchemy.create_engine(url.replace(":", "+psycopg2:", 1), poolclass=sqlalchemy.NullPool)
    for name, table in some_of_oulad.items():
        table.to_csv(plain.files / f"{name}.csv", index=False)
        table.to_csv(marked.files / f"{name}.csv", index=False, na_rep="?")
        table.to_parquet(parquet.files / f"{name}.parquet")
        table.to_sql(name, engine, index=False)
    queried.configure("".join(f"[tables.{name}]\nquery = 'select * from \"{name}\";'\n" for name in TABLES))
    assert plain.json("load", plain.files)["terms"][0]["activity"] > 20_000
    for threshold, path in ((marked, marked.files), (parquet, parquet.files), (queried, url)):
        threshold("load", path)
        assert threshold.sql(PARTITIONS) == plain.sql(PARTITIONS)


def test_the_uci_file_saved_by_a_spreadsheet_scores_the_same_in_another_home(fresh, uci):
    original, saved = fresh(), fresh()
    table = pd.read_csv(uci, sep=";").rename(columns=str.upper)
    text = table.to_csv(index=False, sep="\t", decimal=",", float_format="%.15g")
    (saved.files / "data.txt").write_text(f"Simulated title\n\n{text}", encoding="utf-16")
    original("load", uci, *UCI_OPTIONS)
    saved("load", saved.files / "data.txt", *UCI_OPTIONS, "--encoding", "utf-16")
    assert saved.scores_on().equals(original.scores_on())
