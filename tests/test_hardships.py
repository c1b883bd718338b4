"""Backups that go wrong, odd text, and small files that stand for huge ones."""

import csv
import io
import os
import resource
import signal
import subprocess
import sys
import zipfile

import psutil
import pyarrow as pa
import pyarrow.parquet
import pytest
from airflow_support import until
from support import Threshold, learners_table


def command(threshold, *arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    ran = subprocess.run(
        [sys.executable, "-m", "threshold_core", *arguments], env=os.environ | threshold.env, **options
    )
    return ran.returncode, ran.stderr.decode().splitlines()


def test_a_home_with_nothing_loaded_has_nothing_to_back_up(threshold, tmp_path):
    (tmp_path / "backup").write_text("a good one")
    mistyped = Threshold(tmp_path / "hoem", None)
    try:
        for home in (mistyped, threshold):
            assert "nothing to back up" in home("backup", tmp_path / "backup", code=2).err
        assert not mistyped.home.exists()
    finally:
        mistyped("down")
    assert (tmp_path / "backup").read_text() == "a good one"


@pytest.mark.parametrize(
    ("whom", "sent", "why"),
    [
        ("threshold", signal.SIGTERM, "Stopped by SIGTERM"),
        ("threshold", signal.SIGINT, "Stopped by SIGINT"),
        ("threshold", signal.SIGKILL, ""),
        ("pg_dump", signal.SIGKILL, "pg_dump was stopped"),
    ],
)
def test_a_backup_that_is_stopped_says_why_and_leaves_no_draft(threshold, tmp_path, whom, sent, why):
    threshold.load_table(learners_table())
    (tmp_path / "backup").write_text("a good one")
    with threshold.connected() as db, db.transaction():
        db.run("lock table flags")
        backup = threshold.spawn("backup", tmp_path / "backup")
        until(lambda: db.rows("select from pg_locks where not granted and relation = 'flags'::regclass"))
        [dump] = psutil.Process(backup.pid).children()
        (dump if whom == "pg_dump" else backup).send_signal(sent)
        assert backup.wait() != 0
    said = backup.stderr.read()
    assert why in said
    assert len(said.splitlines()) == bool(why)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"backup": "a good one"}


def test_a_backup_without_room_says_so_and_keeps_the_old_one(threshold, tmp_path):
    threshold.load_table(learners_table())
    (tmp_path / "backup").write_text("a good one")
    code, [said] = command(
        threshold,
        "backup",
        tmp_path / "backup",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9_000, 9_000)),
    )
    assert (code, "File size limit" in said) == (1, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"backup": "a good one"}
    assert "not a regular file" in threshold("backup", tmp_path, code=2).err


def test_a_carriage_return_in_a_name_starts_no_new_cell(threshold):
    learners_table().assign(name="Ann\r=2+2").to_csv(threshold.files / "t.csv", index=False, quoting=csv.QUOTE_ALL)
    threshold("load", threshold.files / "t.csv", "--at-risk", "Fail")
    threshold.scores_on()
    rows = list(csv.DictReader(io.StringIO(threshold("export", "flags").out, newline="")))
    assert {row["name"] for row in rows} == {"Ann\r=2+2"}


def test_a_bad_byte_a_full_disk_and_a_closed_pipe_each_get_one_clear_line(flagged):
    bad_byte = command(flagged, "review", "1", "confirm", "--by", b"Ren\xe9")
    assert bad_byte == (2, ["Argument 5 is not UTF-8 text. Check the encoding of your terminal or script."])
    reading, writing = os.pipe()
    os.close(reading)
    with open("/dev/full", "wb") as full, open(writing, "wb") as closed:  # noqa: PTH123
        for arguments in (("export", "scores"), ("status",)):
            for output, why in ((full, "No space left on device"), (closed, "Broken pipe")):
                assert command(flagged, *arguments, stdout=output) == (1, [f"The output could not be written: {why}."])


def sparse_ods(path):
    def row(*cells, repeated=1):
        return f'<table:table-row table:number-rows-repeated="{repeated}">{"".join(cells)}</table:table-row>'

    def cell(text):
        return f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'

    empty = '<table:table-cell table:number-columns-repeated="1000"/>'
    rows = (
        row(cell("id"), cell("outcome"))
        + row(cell("a"), cell("1"))
        + row(empty, repeated=90_000)
        + row(empty, cell("x"))
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content><table:table table:name="S">{rows}</table:table></office:document-content>',
        )


def packed_parquet(path):
    column = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int8()), 10_000_000), ["1"])
    rows = pa.table({"id": column, "outcome": column})
    with pyarrow.parquet.ParquetWriter(path, rows.schema) as writer:
        for _ in range(30):
            writer.write_table(rows)


@pytest.mark.drill
@pytest.mark.parametrize(
    ("name", "write", "words"),
    [("t.ods", sparse_ods, "row 90,003 and column 1,001"), ("t.parquet", packed_parquet, "300,000,000 rows")],
)
def test_a_small_file_that_stands_for_a_huge_one_is_refused_within_4_gb(threshold, name, write, words):
    write(threshold.files / name)
    code, [said] = command(
        threshold,
        "load",
        threshold.files / name,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
    )
    assert (code, words in said) == (2, True)
