"""Time and peak memory of a whole ``classify``, for one cube in each file format.

Files come from the page cache. Needs Linux, and disk for two copies of the cube.
"""

import argparse
import re
import tempfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from cube_files import WRITERS
from measure import command
from scenes import enlarge


def write(folder: Path, name: str, side: int) -> None:
    """The cube in one format, its labels, and the arguments that classify it."""
    folder.mkdir(parents=True)
    cube, codes = enlarge(side, side)
    np.save(folder / "labels.npy", codes)
    scene = WRITERS[name](folder, cube).name
    (folder / "job").write_text(f"classify {scene} --labels labels.npy --split random:30")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="a pattern for the formats' names")
    parser.add_argument("--side", type=int, default=1600, help="in pixels; 1600 makes 1 GB")
    parser.add_argument("--keep", help="a folder in which the cubes stay, for another run")
    options = parser.parse_args()
    print("| format | seconds | peak GB |\n|---|--:|--:|")
    for name in (name for name in WRITERS if re.search(options.only, name)):
        with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory() as root:
            folder = Path(root, f"{name} {options.side}")
            if not folder.exists():
                write(folder, name, options.side)
            seconds, peak = command(f"{(folder / 'job').read_text()} -o map.tif -q", folder)
        print(f"| {name} | {seconds:.1f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
