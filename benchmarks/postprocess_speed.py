"""What --min-area, --objects and polygons add to classify, on 4000 x 4000 pixels of 20 bands.

Few bands make the mapping quick, so that what is added to it shows. The objects are 40,000 squares.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import scenes
from cube_files import geotiff
from measure import command

import pyg_hsi

CLASSIFY = "classify cube.tif --labels train.npy -q"
JOBS = {
    "plain": "-o map.tif",
    "min-area": "-o map.tif --min-area 20",
    "objects": "-o map.tif --objects objects.npy --table table.csv",
    "polygons": "-o map.gpkg",
    "all": "-o map.gpkg --objects objects.npy --table table.csv --min-area 2ha "
    "--confidence sure.tif --novelty novel.tif --unknown --plot map.png "
    "--report report.html --save model",
}


def write_inputs(folder: Path, side: int) -> None:
    cube, codes = scenes.enlarge(side, side, 20)
    geotiff(folder, cube, tiled=True)
    np.save(folder / "train.npy", pyg_hsi.split(codes, "random:30")[0])
    rows, columns = np.ogrid[:side, :side]
    squares = rows // 20 * side + columns // 20 + 1
    np.save(folder / "objects.npy", np.int32(squares * (rows % 20 > 1) * (columns % 20 > 1)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4000)
    parser.add_argument("--jobs", nargs="*", default=list(JOBS), choices=list(JOBS))
    parser.add_argument("--model", default="diffusion", help="lda is the quickest and the noisiest")
    parser.add_argument("--folder", type=Path, help="keeps the inputs for another run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = args.folder or Path(name)
        if not (folder / "objects.npy").exists():
            write_inputs(folder, args.side)
        print("| job | seconds | peak GB |\n|---|--:|--:|")
        for job in args.jobs:
            time, peak = command(f"{CLASSIFY} --model {args.model} {JOBS[job]}", folder)
            print(f"| {job} | {time:.1f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
