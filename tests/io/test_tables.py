import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pyg_hsi import InputError
from pyg_hsi.io.tables import csv_text, read_table

ROLES = {"x": "x|easting", "y": "y", "class": "class"}
CLEAN = "x,y,class\n402135.5,-7,Maïs\n12.25,,\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def table(folder, content, **limits):
    (folder / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(folder / "t.csv", ROLES, "x,y,class", **limits)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        GERMAN.encode("cp1252"),
        "\ufeffsep=;\r\n" + GERMAN.replace("\n", "\r\n;;\r\n"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        'Class\n"Plots, 2024\n\n' + CLEAN + "# the end\nx,y,class\n",
        CLEAN.replace("x,y,class", "# Easting (m), Y ,CLASS"),
        CLEAN.replace("402135.5", '"402,135.50"').replace("-", "\u2212"),
        GERMAN.replace("402135", "402.135"),
        GERMAN.replace("402135", "402\xa0135"),
        CLEAN.replace("402135.5", "4.021355E+05").replace(",,", ",NA,#N/A"),
        CLEAN.replace(",,", "").replace("Maïs", '="Maïs"'),
    ],
)
def test_saved_forms_equal_the_clean_one(tmp_path, content):
    found = table(tmp_path, content)
    assert_array_equal(found.numbers("x", "y"), [[402135.5, 12.25], [-7, np.nan]])
    assert found.texts("class") == ["Maïs", ""]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column headed 'x'"),
        ("1,2,oak\n", "no column headed 'x'"),
        (b"PK\3\4\0\0", "Save it as CSV"),
        ("x,y\n\n1,two\n", "line 3 .* the y 'two' is not a number"),
        ("x,y\n1,5,2,5\n", "Line 2 .* more cells"),
        ("x;y\n1.234;5\n", "'1.234' may have decimals or thousands"),
        ('x,y\n"1,234",5\n', "'1,234' may have decimals or thousands"),
        ('x,y,note\n1,2,a\n1,2,"b\n3,4,c\n', "Line 3 .* never closed"),
        ("x,easting,y\n1,2,3\n", "two columns for the x"),
        ("x,y\n" + "1,2\n" * 9, "limit of 5 rows"),
        ("x,y\n" + " " * 99, "limit of 64 bytes"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, content, max_rows=5, max_bytes=64).numbers("x", "y")


def test_a_guard_against_formulas_is_taken_off(tmp_path):
    assert table(tmp_path, "class\n'=1+1\n'tis\n").texts("class") == ["=1+1", "'tis"]


@given(
    st.lists(
        st.tuples(
            st.floats(-1e9, 1e9),
            st.integers(-9999, 9999),
            st.from_regex(r'[a-f][a-f,;|"\t é]{0,6}[a-f]', fullmatch=True),
        )
    ),
    st.sampled_from([",.", ";,", "\t."]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_values_survive_any_dialect(tmp_path_factory, rows, marks, encoding):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        typed = [(str(x).replace(".", marks[1]), y, name) for x, y, name in rows]
        csv.writer(file, delimiter=marks[0]).writerows([("x", "y", "class"), *typed])
    found = read_table(path, ROLES, "x,y,class")
    assert list(zip(*found.numbers("x", "y"), found.texts("class"))) == rows


def test_text_stays_text_and_numbers_stay_numbers():
    rows = [["=HYPERLINK(1)", "-oak", " @x", "a-b", -1.5, 3, None, "a,b"]]
    assert csv_text(rows) == "'=HYPERLINK(1),'-oak,' @x,a-b,-1.5,3,,\"a,b\"\n"
    assert csv_text([["Fichte", "Lärche"]]).encode().startswith(b"\xef\xbb\xbfFichte")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text('=+-@a;,"\t\r\n ', max_size=6), min_size=2, max_size=3))
def test_no_cell_is_a_formula_whatever_the_spreadsheet_splits_at(cells):
    text = csv_text([["first", *cells]])
    [row] = csv.reader(io.StringIO(text))
    assert len(row) == len(cells) + 1
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(text), delimiter=separator):
            assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)
