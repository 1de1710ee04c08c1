"""Time and memory of the default models on a 4000 x 4000 x 200 int16 file, and on a tenth of it.

Needs 13 GB of disk. The SVM runs on the smaller file only: its time is in proportion to the pixels.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import scenes
from cube_files import envi, geotiff
from measure import command

WRITERS = {
    "envi": envi,
    "geotiff": lambda folder, cube: geotiff(folder, cube, tiled=True, BIGTIFF="YES"),
}
CLASSIFY = "classify {} --labels labels.npy --split random:30 --confidence sure.tif --plot map.png"
JOBS = {"classify": CLASSIFY, "cluster": "cluster {} -k 16", "svm": f"{CLASSIFY} --model svm"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[1265, 4000])
    parser.add_argument("--formats", nargs="+", default=list(WRITERS), choices=list(WRITERS))
    parser.add_argument("--jobs", nargs="+", default=list(JOBS), choices=list(JOBS))
    args = parser.parse_args()
    print("| file | size | job | seconds | µs per pixel | peak GB |\n" + "|---" * 6 + "|")
    for side in args.sides:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            cube = np.memmap(folder / "source", np.int16, "w+", shape=(side, side, 200))
            codes = scenes.enlarge(side, side, out=cube)[1]
            np.save(folder / "labels.npy", codes)
            for form in args.formats:
                path = WRITERS[form](folder, cube)
                for job in (job for job in args.jobs if job != "svm" or side < 2000):
                    time, peak = command(f"{JOBS[job].format(path.name)} -o map.tif -q", folder)
                    figures = f"{time:.1f} | {1e6 * time / side**2:.1f} | {peak:.2f}"
                    print(f"| {form} | {side} x {side} | {job} | {figures} |", flush=True)
                for file in folder.glob(f"{path.stem}.*"):
                    file.unlink()


if __name__ == "__main__":
    main()
