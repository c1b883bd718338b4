"""Files as people save them, in one piece or in parts, and the limits."""

import csv
import gzip
import io
import os
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TODAY, learners_table

from threshold_core.demo.simulate import simulate, write_folder
from threshold_core.domain.errors import BadInput
from threshold_core.domain.events import EVENT
from threshold_core.domain.identity import fingerprint
from threshold_core.domain.source import Source, Spelling
from threshold_core.sources.formats import matching
from threshold_core.sources.read import files
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.read.header import TableSpec
from threshold_core.sources.reading import read, stamp

SMALL = simulate(TODAY, learners=12, terms=2)
SMALL["assessments"]["weight"] = 12.5
UCI = {"format": "table", "row_ids": True, "outcome": "Target", "at_risk": ["Dropout"], "unknown": ["Enrolled"]}


def contents(path, **options):
    """Everything of a source that can reach a score."""
    data = read(Source(**{"path": str(path), "format": "folder", "at_risk": ["Fail", "Withdrawn"], **options}))
    events = [frame.sort_values(list(frame)) for run in data.events.values() for frame in vars(run).values()]
    uses = [(column.key, column.kind, column.feeds, bool(column.protected)) for column in data.columns]
    return fingerprint(data.runs, data.enrolments, data.attributes, uses, *events)


def text(table, **options):
    days = {key: pd.to_datetime(cells) for key, cells in table.items() if key.endswith("_on")}
    return table.assign(**days).to_csv(index=False, **options)


def untidy(table):
    outcomes = {key: " " + table[key].str.upper() + " " for key in ("outcome", "Target") if key in table}
    return text(table.assign(**outcomes).rename(columns=lambda name: f" {name.upper().replace('_', ' ')} "))


def with_gaps(table):
    lines = text(table).splitlines()
    return "\n".join([*lines[:2], "", "," * (table.shape[1] - 1), "   ", *lines[2:], "", ""])


def with_percent_signs(table):
    rates = [key for key in ("score", "weight", "Unemployment rate") if key in table]
    return text(table.assign(**{key: table[key].map("{}%".format, na_action="ignore") for key in rates}))


def workbook(table):
    table.to_excel(saved := io.BytesIO(), index=False, startrow=2, startcol=1)
    return saved.getvalue()


FORMS = {
    "semicolons.csv": lambda table: text(table, sep=";", decimal=","),
    "quoted-decimal-commas.csv": lambda table: text(table, decimal=",", quoting=csv.QUOTE_ALL),
    "tabs.tsv": lambda table: text(table, sep="\t"),
    "mark-and-crlf.csv": lambda table: "\ufeff" + text(table, lineterminator="\r\n"),
    "cr.csv": lambda table: text(table, lineterminator="\r"),
    "untidy.csv": untidy,
    "empty-rows.csv": with_gaps,
    "titled.csv": lambda table: 'Outcome\n"Exported; by\nthe registry", Monday\n\n' + text(table, sep=";"),
    "na.csv": lambda table: text(table, na_rep="NA"),
    "question-marks.csv": lambda table: text(table, na_rep="?"),
    "percent.csv": with_percent_signs,
    "iso-with-time.csv": lambda table: text(table, date_format="%FT09:30:00"),
    "day-first.csv": lambda table: text(table, date_format="%d/%m/%Y"),
    "day-first-with-time.csv": lambda table: text(table, date_format="%d.%m.%y 23:59"),
    "month-name.csv": lambda table: text(table, date_format="%d %B %Y"),
    "month-name-with-time.csv": lambda table: text(table, date_format="%b %d, %Y 4:15 PM"),
    "end-to-end.csv": lambda table: text(table.iloc[:3]) + text(table.iloc[3:]),
    "packed.CSV.GZ": lambda table: gzip.compress(text(table).encode()),
    "book.xlsx": workbook,
    "columns.parquet": lambda table: table.to_parquet(index=False),
}


def save(table, stem, form):
    saved = FORMS[form](table)
    path = stem.with_name(f"{stem.name}.{form.partition('.')[2]}")
    path.write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    return path


def save_folder(tables, folder, form):
    folder.mkdir()
    for name, table in tables.items():
        save(table, folder / name, form)
    return folder


def rows_of(path, *required, **spelling):
    return files.read_file(path.name, path, TableSpec("t", required), Spelling(**spelling), Findings())


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return contents(write_folder(SMALL, tmp_path_factory.mktemp("clean")))


@pytest.fixture(scope="module")
def uci_table(uci):
    return pd.read_csv(uci, sep=";"), contents(uci, **UCI)


@pytest.mark.parametrize("form", FORMS)
def test_a_folder_reads_the_same_in_every_form(form, clean, tmp_path):
    assert contents(save_folder(SMALL, tmp_path / "saved", form)) == clean


@pytest.mark.parametrize("form", [form for form in FORMS if not any(word in form for word in ("time", "day", "month"))])
def test_the_uci_file_reads_the_same_in_every_form(form, uci_table, tmp_path):
    table, expected = uci_table
    assert contents(save(table, tmp_path / "data", form), **UCI) == expected


def test_another_encoding_is_named_and_then_reads_the_same(tmp_path):
    table = learners_table(40, 5).replace("evening", "soirée")
    expected = contents(save(table, tmp_path / "t", "na.csv"), format="table")
    for encoding in ("windows-1252", "utf-16", "utf-16-le"):
        (tmp_path / "t.csv").write_bytes(text(table).encode(encoding))
        with pytest.raises(BadInput, match="--encoding"):
            contents(tmp_path / "t.csv", format="table")
        assert contents(tmp_path / "t.csv", format="table", spelling={"encoding": encoding}) == expected
    with pytest.raises(BadInput, match="unknown encoding"):
        contents(tmp_path / "t.csv", format="table", spelling={"encoding": "nonesuch"})


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("title\n\na,b\n1,2\n\n3,4,5\n", "row 6: it has 3 cells where the header has 2"),
        ('a,b\n1,2\n \n3,"4\n5,6\n7,8\n', "row 4: a cell runs on"),
        ('a,b\n"1,2\n3,4\n5",6\n', "row 2: a cell runs on"),
        ("a,b\n1,2\nTotal,2\n", "row 3: a is 'Total'"),
        ("a,b\n1,\0\n", "row 2: b .* NUL"),
        ("a,c\n1,2\n", "no column named b. Its columns are: a, c"),
        ("\n \n", "is empty"),
        ("a,b\n1," + "x" * 100_001, "row 2: b .* limit of 100,000 characters"),
        ("a,b," + "c," * 500_000, "columns. The limit is 2,000"),
        ("x" * 5_000_000, "over the limit of 4 MiB"),
        ("a,b\n" + "1,2\n" * 60 + "x" * 40_000_000, "over the limit of 4 MiB"),
    ],
    ids=range(11),
)
def test_a_broken_file_is_refused_by_its_cause(written, message, tmp_path):
    (tmp_path / "t.csv").write_text(written)
    with pytest.raises(BadInput, match=message):
        rows_of(tmp_path / "t.csv", "a", "b")


def test_files_that_are_huge_or_unpack_hugely_are_refused_unread(tmp_path):
    (tmp_path / "huge.csv").touch()
    os.truncate(tmp_path / "huge.csv", 17 << 30)
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"a,b\n") + gzip.compress(b"1,2\n" * 2**22) * 100)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(tmp_path / "corner.xlsx")
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.filelist[0].file_size = 2 << 30
    pyarrow.parquet.write_table(pa.table({"a": [[1]]}), tmp_path / "nested.parquet")
    for name, message in [
        ("huge.csv", "over the limit of 16 GiB"),
        ("bomb.csv.gz", "unpacks to over"),
        ("corner.xlsx", "row 1,048,576 and column 16,384"),
        ("bomb.xlsx", "unpacks to over"),
        ("nested.parquet", "a holds lists"),
    ]:
        with pytest.raises(BadInput, match=message):
            rows_of(tmp_path / name, "a")


def test_a_value_merged_downwards_belongs_to_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], ["x", 1], [None, 2], [None, 3]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "t.xlsx")
    assert rows_of(tmp_path / "t.xlsx", "a").text("a").tolist() == ["x", "x", ""]


@pytest.mark.parametrize("form", ["packed.CSV.GZ", "book.xlsx", "columns.parquet"])
def test_a_file_that_was_cut_short_is_refused(form, tmp_path):
    path = save(learners_table(), tmp_path / "t", form)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(BadInput, match="cannot be read"):
        rows_of(path, "outcome")


CELLS = st.text("ab é\"\t;,|'7", max_size=6)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=4), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n", "\r"]))
def test_any_cells_come_back_as_written(tmp_path_factory, rows, separator, ending):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    rows = [[str(number), *(cell.strip() for cell in row)] for number, row in enumerate(rows)]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, lineterminator=ending).writerows([["n", "a", "b"], *rows])
    assert rows_of(path, "a").cells.to_numpy().tolist() == rows


@given(st.lists(st.sampled_from([b"a", b"1", b",", b";", b'"', b"\n", b"\r", b"\0", b"\xff", b" "]), max_size=20))
def test_any_bytes_are_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "bytes.csv"
    path.write_bytes(b"a,b\n" + b"".join(pieces))
    try:
        assert list(rows_of(path, "a").headers) == ["a", "b"]
    except BadInput as refusal:
        assert "bytes.csv" in str(refusal)


def in_parts(folder, name, parts):
    (folder / f"{name}.csv").unlink()
    (folder / name).mkdir()
    (folder / name / "_SUCCESS").touch()
    for number, (part, form) in enumerate(zip(parts, ["semicolons.csv", "columns.parquet", "na.csv"], strict=False)):
        save(part.iloc[:, ::-1] if number else part, folder / name / f"part{number}", form)


def test_parts_in_any_format_read_as_one_file_and_errors_name_the_part(clean, tmp_path):
    write_folder(SMALL, tmp_path)
    for name in ("activity", "enrolments"):
        in_parts(tmp_path, name, [SMALL[name].iloc[:20], SMALL[name].iloc[20:30], SMALL[name].iloc[30:]])
    assert contents(tmp_path) == clean
    source = Source(path=str(tmp_path), format="folder")
    before = stamp(source)
    assert stamp(source) == before
    save(SMALL["enrolments"].iloc[[5]], tmp_path / "enrolments" / "part3", "na.csv")
    assert stamp(source) != before
    with pytest.raises(BadInput, match=r"part3.csv, row 2: learner_id repeats row 7 of enrolments/part0.csv"):
        contents(tmp_path)
    save(SMALL["enrolments"].drop(columns="withdrawn_on"), tmp_path / "enrolments" / "part3", "na.csv")
    with pytest.raises(BadInput, match="has withdrawn_on"):
        contents(tmp_path)


@pytest.mark.parametrize("rows_at_once", [100, matching.ROWS_AT_ONCE])
def test_overlapping_parts_are_never_counted_twice_unasked(clean, tmp_path, monkeypatch, rows_at_once):
    monkeypatch.setattr(matching, "ROWS_AT_ONCE", rows_at_once)
    activity = SMALL["activity"]
    middle = activity["date"].median()
    write_folder(SMALL, tmp_path)
    week = np.timedelta64(7, "D")
    in_parts(tmp_path, "activity", [activity[activity["date"] < middle + week], activity[activity["date"] > middle]])
    with pytest.raises(BadInput, match="--parts overlap"):
        contents(tmp_path)
    assert contents(tmp_path, parts="overlap") == clean != contents(tmp_path, parts="add")


def test_a_large_run_taken_in_pieces_reads_the_same(clean, tmp_path, monkeypatch):
    monkeypatch.setattr(matching, "ROWS_AT_ONCE", 500)
    assert contents(write_folder(SMALL, tmp_path)) == clean


@pytest.mark.parametrize(("seed", "amounts"), [(0, [0, 1, 2]), (1, [0.5, 3]), (2, [1, 20_000])])
def test_activity_in_any_order_and_any_pieces_adds_up_as_in_pandas(seed, amounts, tmp_path, monkeypatch):
    monkeypatch.setattr(matching, "ROWS_AT_ONCE", 4_000 * 4**seed)
    rng, size = np.random.default_rng(seed), 150_000
    enrolled = SMALL["enrolments"][["learner_id", "course", "term"]].reset_index(drop=True)
    rows = enrolled.sample(size, replace=True, weights=rng.random(len(enrolled)) ** 4, random_state=rng).assign(
        date=rng.integers(20_100, 20_200, size), kind=rng.choice(["a", "b"], size), count=rng.choice(amounts, size)
    )
    strays = rows.iloc[:5].assign(learner_id="nobody")
    written = pd.concat([strays, rows]).assign(date=lambda rows: pd.to_datetime(rows["date"], unit="D"))
    data = read(
        Source(path=str(write_folder(SMALL | {"activity": written}, tmp_path)), format="folder", at_risk=["Fail"])
    )
    found = pd.concat(events.activity for events in data.events.values()).astype({"kind": str})
    expected = rows.rename_axis("enrolment_key").groupby(EVENT)["count"].sum()
    assert (
        sorted(found[[*EVENT, "count"]].to_numpy().tolist()) == expected[expected > 0].reset_index().to_numpy().tolist()
    )
    assert "activity.csv: left out 5 rows with no matching enrolment." in data.notes


def test_a_file_of_many_blocks_has_one_code_for_each_text_and_names_a_late_row(tmp_path):
    cells = [f"{' ' * (number % 2)}{number % 50_000:030}" for number in range(300_001)]
    written = "a,b\n" + "".join(f"{cell},x\n" for cell in cells)
    (tmp_path / "t.csv").write_text(written + " 1,y\n1 ,y\n")
    table = rows_of(tmp_path / "t.csv", "a")
    assert table.text("a").tolist() == [*map(str.strip, cells), "1", "1"]
    assert len(table.distinct("a")) == 50_001
    (tmp_path / "t.csv").write_text(written + '1,"y\n2,y\n')
    with pytest.raises(BadInput, match="row 300003: a cell runs on"):
        rows_of(tmp_path / "t.csv", "a")
    (tmp_path / "t.csv").write_bytes(written.encode() + b"1,\xff\n")
    with pytest.raises(BadInput, match="is not UTF-8 text"):
        rows_of(tmp_path / "t.csv", "a")


def test_one_table_and_a_file_of_scores_can_come_in_parts(threshold, tmp_path):
    table = learners_table(40, 5).assign(score=np.arange(40) / 40)
    for number in (0, 1):
        save(
            table.iloc[20 * number :][:20].replace({"Fail": "1", "Pass": "0", "": "0"}),
            tmp_path / str(number),
            "na.csv",
        )
    assert threshold.json("load", tmp_path, "--format", "table")["enrolments"] == 40
    assert threshold.json("sweep", "--scores", tmp_path, "--at", 0.25)["rows"][0]["flagged"] == 30


def test_a_messy_folder_scores_as_a_clean_one_in_another_home(fresh, simulated, tmp_path):
    tidy, messy = fresh(), fresh()
    tidy.load_folder(simulated)
    forms = ["month-name.csv", "untidy.csv", "day-first-with-time.csv", "book.xlsx", "semicolons.csv"]
    for (name, table), form in zip(simulated.items(), forms, strict=True):
        save(table, tmp_path / name, form)
    messy("load", tmp_path, "--at-risk", "Fail", "--at-risk", "Withdrawn")
    assert messy.scores_on(TODAY).equals(tidy.scores_on(TODAY))
