"""Users' text, made fit to stand in a table, a picture or a terminal."""

import re

# Control codes and line breaks, then what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]+")


def one_line(text: object) -> str:
    """``text`` with a space in place of each run of line breaks and control codes."""
    return _UNPRINTABLE.sub(" ", str(text))
