import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from pyg_hsi.io.tables import csv_text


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
