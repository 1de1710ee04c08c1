"""A scene's facts, laid out for a terminal."""

import math

from pyg_hsi.evaluation.tables import Table
from pyg_hsi.strings import one_line
from pyg_hsi.workflows.info import SceneFacts, bands_in_words


def format_facts(facts: SceneFacts) -> str:
    """What ``scene_facts`` gave, as lines of text and a table of the classes."""
    pixels, wavelengths = facts["height"] * facts["width"], facts["wavelengths_nm"]
    lines = {
        "Scene": facts["name"],
        "Size": f"{facts['height']} rows x {facts['width']} columns x {facts['bands']} bands",
        "Type": facts["dtype"],
        "Scale": facts["scale"] != [1] and _extent(facts["scale"]),
        "Nodata": facts["nodata"] is not None and f"{facts['nodata']:g}",
        "Wavelengths": f"{_extent(wavelengths)} nm" if wavelengths else "not given",
        "Good bands": str(facts["good_bands"]),
        "Dropped bands": bands_in_words(facts["dropped_bands"]) or "none",
        "Valid pixels": f"{facts['valid_pixels']:,} of {pixels:,}",
        "CRS": facts["crs"] or "none",
        "Pixel size": facts["transform"] and _pixel_size(*facts["transform"]),
    }
    text = "\n".join(f"{key:<15}{one_line(value)}" for key, value in lines.items() if value)
    if facts["classes"] is None:
        return text
    rows = [[one["name"], one["code"], f"{one['pixels']:,}"] for one in facts["classes"]]
    rows.append(["All", "", f"{sum(one['pixels'] for one in facts['classes']):,}"])
    return f"{text}\n\n{Table(['Class', 'Code', 'Pixels'], rows)}"


def _extent(values: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end(values):g}" for end in (min, max)))


def _pixel_size(a: float, b: float, _: float, d: float, e: float, __: float) -> str:
    return f"{math.hypot(a, d):g} x {math.hypot(b, e):g}{', rotated' if b or d else ''}"
