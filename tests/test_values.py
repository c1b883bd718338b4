"""Text to numbers and dates: one reading for a column, or a message that names the option."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from threshold_core.domain.dates import day_number
from threshold_core.domain.errors import BadInput
from threshold_core.domain.source import Spelling
from threshold_core.sources.parse import values
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.read.text_table import TextTable

DAYS = st.dates(date(1970, 1, 1), date(2068, 12, 31))


def sheet(cells, other=(), separator=";", **spelling):
    columns = {"it": cells} | ({"other": other} if other else {})
    frame = pd.DataFrame(columns, dtype="str").astype("category")
    return TextTable("t.csv", frame, {key: key for key in columns}, Spelling(**spelling), Findings(), separator)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (sheet(["1,5", "1.234", "2,25"]), [1.5, 1234, 2.25]),
        (sheet(["1.5", "1,234", "1,234,567.5"]), [1.5, 1234, 1234567.5]),
        (sheet(["1 234,5", "\u22123", "1e3", "+,5"]), [1234.5, -3, 1000, 0.5]),
        (sheet(["85%", "12,5 %", "€ 3"]), [85, 12.5, 3]),
        (sheet(["NA", "?", "", "n/a", "-", "0"]), [np.nan] * 5 + [0]),
        (sheet(["1,234"], other=["0,5"]), [1.234]),
        (sheet(["1,234"], other=["0.5"]), [1234]),
        (sheet(["1,234"], decimal="comma"), [1.234]),
        (sheet(["1.234"], decimal="comma"), [1234]),
        (sheet(["1.234"], separator=","), [1.234]),
        (sheet(["1.234"], separator="", decimal="comma"), [1.234]),
    ],
)
def test_numbers(written, expected):
    np.testing.assert_array_equal(values.numbers(written, "it"), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "12"], "--decimal comma"),
        (["1.234", "12"], "--decimal comma"),
        (["3.125", "2.750", "2,5"], "--decimal comma"),
        (["1.5", "2.5", "2,5"], "'2,5', whose decimal mark"),
        (["85%", "0.5"], "among percentages"),
        (["1", "inf"], "not a number"),
        (["1", "\uff15"], "not a number"),
        (["1", "1,2,3"], "not a number"),
    ],
)
def test_numbers_that_need_a_person(cells, message):
    with pytest.raises(BadInput, match=message):
        values.numbers(sheet(cells), "it")


@given(
    st.lists(st.decimals(-(10**7), 10**7, places=3), min_size=1, max_size=5),
    st.sampled_from(["point", "comma"]),
    st.booleans(),
)
def test_a_number_is_read_rightly_or_the_option_is_asked_for(amounts, mark, grouped):
    cells = [f"{amount.normalize():{',' if grouped else ''}f}" for amount in amounts]
    cells = [cell.translate(str.maketrans(".,", ",.")) if mark == "comma" else cell for cell in cells]
    expected = list(map(float, amounts))
    assert values.numbers(sheet(cells, decimal=mark), "it").tolist() == expected
    try:
        assert values.numbers(sheet(cells), "it").tolist() == expected
    except BadInput as refusal:
        assert "--decimal" in str(refusal)


@given(st.integers(0, 10_000))
def test_a_percentage_is_exactly_the_share(share):
    read = values.distinct_numbers(sheet([f"{share / 100:.2f}%"]), "it", shares=True)
    assert read.tolist() == [float(f"{share / 10_000:.4f}")]


@given(
    st.lists(DAYS, min_size=1, max_size=4),
    st.sampled_from(["%F", "%Y/%m/%d", "%Y%m%d", "%d %B %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %b %Y"]),
    st.sampled_from(["", " 23:59", "T00:00:01Z", ", 7:05\u202fPM", " 01:02:03.456+05:30"]),
)
def test_a_date_with_one_reading_needs_no_option(days, form, time):
    assert values.dates(sheet([f"{day:{form}}{time}" for day in days]), "it").tolist() == list(map(day_number, days))


@given(st.lists(DAYS, min_size=1, max_size=3), st.sampled_from(["day-first", "month-first"]), st.sampled_from("/.-"))
def test_a_date_is_read_rightly_or_the_option_is_asked_for(days, order, between):
    form = between.join(["%d", "%m", "%y"] if order == "day-first" else ["%m", "%d", "%Y"])
    cells, expected = [f"{day:{form}}" for day in days], list(map(day_number, days))
    assert values.dates(sheet(cells, dates=order), "it").tolist() == expected
    if any(day.day > 12 for day in days) or all(day.day == day.month for day in days):
        assert values.dates(sheet(cells), "it").tolist() == expected
    else:
        with pytest.raises(BadInput, match="--dates day-first"):
            values.dates(sheet(cells), "it")


def test_another_column_settles_the_order_and_a_mixed_one_is_refused():
    assert values.dates(sheet(["03/04/2026"], other=["04/25/2026"]), "it").tolist() == [day_number(date(2026, 3, 4))]
    with pytest.raises(BadInput, match="'04/25/2026', which is not a date when read day-first"):
        values.dates(sheet(["25/04/2026", "26/04/2026", "04/25/2026"]), "it")


@given(st.lists(st.text("0123456789.,-/e%: TMar\uff15\u0663\n", max_size=12), min_size=1, max_size=3))
def test_any_text_is_read_or_refused_by_row(cells):
    for read in (values.numbers, values.dates):
        try:
            assert len(read(sheet(cells), "it")) == len(cells)
        except BadInput as refusal:
            assert "t.csv, row " in str(refusal)
