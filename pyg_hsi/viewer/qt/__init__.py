"""The parts of the viewer that need Qt and napari."""
