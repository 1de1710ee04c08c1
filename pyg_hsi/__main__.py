"""``python -m pyg_hsi``, which is also what ``torchrun -m pyg_hsi`` starts."""

import sys

from pyg_hsi.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
