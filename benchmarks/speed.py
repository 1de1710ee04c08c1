"""Print every speed table, one after another. Run it on an idle machine.

With --device cuda it prints the tables of the layers and models, and needs only torch, PyG, SciPy,
scikit-learn and scikit-image.
"""

import argparse
import subprocess
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    device = ["--device", args.device]
    scripts = [
        ["layer_speed.py", *device],
        ["graph_speed.py", *device],
        ["patch_speed.py", *device],
        ["diffusion_speed.py", *device],
        ["jsrl_speed.py", *device],
    ]
    if args.device == "cpu":
        scripts += [["io_speed.py", "--side", "800"], ["command_speed.py"]]
    for script, *options in scripts:
        print(f"\n## {script}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(script), *options], check=True)


if __name__ == "__main__":
    main()
