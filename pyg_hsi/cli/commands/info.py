import math
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from pyg_hsi import workflows
from pyg_hsi.cli import options
from pyg_hsi.strings import one_line

if TYPE_CHECKING:
    from pyg_hsi.workflows.info import SceneFacts

SUMMARY = "show what was understood of a scene and its labels"
EXAMPLE = "indian_pines --plot scene.png"
_QUANTITIES = {"nm": "Wavelengths", "cm-1": "Wavenumbers", "eV": "Energies"}


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="print JSON")
    group.add_argument("--plot", metavar="FILE", help="labels over the scene; mean spectra")


def run(args: Namespace) -> str:
    from pyg_hsi.evaluation.files import to_json

    source = options.call(workflows.Source, args)
    facts = workflows.describe(source, args.plot, overwrite=args.overwrite)
    if args.json:
        return to_json({"scenes": facts} if source.several else facts[0]).rstrip()
    return "\n\n".join(map(_format, facts))


def _format(facts: "SceneFacts") -> str:
    from pyg_hsi.evaluation.tables import Table
    from pyg_hsi.workflows.info import bands_in_words

    pixels, centres = facts["height"] * facts["width"], facts["band_centres"]
    unit = facts["spectral_unit"] or "nm"
    lines = {
        "Scene": facts["name"],
        "Size": f"{facts['height']} rows x {facts['width']} columns x {facts['bands']} bands",
        "Type": facts["dtype"],
        "Scale": facts["scale"] != [1] and _extent(facts["scale"]),
        "Nodata": facts["nodata"] is not None and f"{facts['nodata']:g}",
        _QUANTITIES[unit]: f"{_extent(centres)} {unit}" if centres else "not given",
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
