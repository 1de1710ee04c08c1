"""Keep torch's CUDA build from crashing a process that already has a window."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec


def preload_triton() -> None:
    """Load Triton, which importing PyG does anyway, so that it calls its own copy of LLVM.

    On Linux, Mesa's OpenGL drivers load another LLVM for the whole process. A Triton that is
    loaded after them in the usual way binds to that one, and ends in a segmentation fault.
    """
    if not (hasattr(os, "RTLD_DEEPBIND") and find_spec("triton")):
        return
    flags = sys.getdlopenflags()
    sys.setdlopenflags(flags | os.RTLD_DEEPBIND)
    try:
        import_module("triton")
    finally:
        sys.setdlopenflags(flags)
