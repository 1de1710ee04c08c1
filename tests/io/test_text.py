import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi import InputError
from pyg_hsi.io.text import read_text, read_xml

WORDS = ["é", "Maïs", "µm", "Größe", "20°C", "©", "€", "œuf", "…", "a\xa0b", "plain", "\r\n"]


@given(
    st.sampled_from(["name", "#", ";", '"', "1", "\n", "É"]),
    st.lists(st.sampled_from(WORDS), max_size=4),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]),
)
def test_short_files_come_back_as_typed(tmp_path_factory, start, words, encoding):
    path, text = tmp_path_factory.mktemp("text") / "x.txt", " ".join([start, *words])
    path.write_bytes(text.encode(encoding))
    assert read_text(path) == text


def test_a_comment_in_another_encoding_spoils_nothing_else(tmp_path):
    (tmp_path / "x.hdr").write_bytes("ENVI\n; 波長、反射率\nbands = 3".encode("shift_jis"))
    assert read_text(tmp_path / "x.hdr").endswith("\nbands = 3")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_xml_is_read_in_any_encoding_but_never_with_entities(tmp_path, encoding):
    path, start = tmp_path / "x.xml", '<?xml version="1.0" encoding="UTF-8"?>'
    path.write_text(start + "<a>Maïs &amp; oats</a>", encoding)
    assert read_xml(path, 999).text == "Maïs & oats"
    path.write_text(start + '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', encoding)
    with pytest.raises(InputError, match="entities"):
        read_xml(path, 999)
    path.write_text(start + "<a>", encoding)
    with pytest.raises(InputError, match=r"x\.xml as XML"):
        read_xml(path, 999)
