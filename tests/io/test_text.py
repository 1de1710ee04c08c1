from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi.io.text import read_text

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
