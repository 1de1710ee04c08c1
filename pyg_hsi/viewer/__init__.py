"""Paint labels in napari, and see the map after each stroke. It needs the extra ``viewer``."""

import lazy_loader

from pyg_hsi.viewer.preload import preload_triton

preload_triton()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
