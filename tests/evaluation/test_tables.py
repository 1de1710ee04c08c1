import csv
import io
import re

from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi.evaluation.tables import Table

awkward = st.text('ab =+-@,"|&%$#_{}[]*\\~^<>\n\x1b', min_size=1)


@given(awkward)
def test_a_name_stays_one_cell_of_text_in_every_form(name):
    table = Table(["Class", "Pixels"], [[name, -1]])
    _, (cell, number) = csv.reader(io.StringIO(table.csv()))
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert number == "-1"
    assert len(str(table).splitlines()) == 2
    assert "\x1b" not in str(table)
    row = table.markdown().splitlines()[2]
    assert re.sub(r"\\.", "", row).count("|") == 3
    bare = re.sub(r"\\text\w+\{\}|\\[&%$#_{}]|\{[][*]\}", "", table.latex().splitlines()[4][:-2])
    assert re.findall(r"[][&%$#_{}\\~^*]", bare) == ["&"]


def test_latex_by_hand():
    row = Table(["a", "b"], [["$a_b$ 5%", "1 ± 2"]]).latex().splitlines()[4]
    assert row == r"\$a\_b\$ 5\% & 1 $\pm$ 2 \\"
