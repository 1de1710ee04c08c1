"""Where the training labels lay, so that what holds only among them is used only there."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pyg_hsi.data.scene import Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.estimators.diffusion.features import FeatureSpace
from pyg_hsi.estimators.layout import Layout

_PROBES = 8
_CELL = 4


@dataclass(eq=False)
class TrainingAreas:
    """For each training scene with scattered labels: its size, labels and a few spectra."""

    shapes: list[list[int]]
    pixels: list[np.ndarray]
    probes: list[np.ndarray]
    """The projected spectra of the first few labels."""
    spacing: float

    @classmethod
    def of(cls, scenes: list[Scene], layout: Layout, space: FeatureSpace) -> TrainingAreas:
        if not layout.scattered:
            return cls([], [], [], 0.0)
        pixels = [layout.pixels[layout.scenes == number] for number in range(len(scenes))]
        probes = [_probe(scene, places[:_PROBES], space) for scene, places in zip(scenes, pixels)]
        return cls([list(scene.shape[:2]) for scene in scenes], pixels, probes, layout.spacing())

    def recognise(self, scene: Scene, space: FeatureSpace) -> int:
        """Which training scene this is, in whatever file or units it comes, or -1."""
        for number, (shape, pixels, probes) in enumerate(
            zip(self.shapes, self.pixels, self.probes)
        ):
            if shape != list(scene.shape[:2]):
                continue
            valid = scene.valid[tuple(pixels[:_PROBES].T)]
            if valid.any():
                change = _probe(scene, pixels[:_PROBES][valid], space) - probes[valid]
                # Far less than the step to a neighbour, which another date or place would exceed.
                if np.median(np.square(change).sum(1)) < 0.05 * space.steps[0]:
                    return number
        return -1

    def nearness(self, number: int, window: Window) -> np.ndarray:
        """1 within twice the labels' spacing of one of them, falling to 0 at three times."""
        if number < 0 or not self.pixels or not len(self.pixels[number]):
            return np.zeros(window.shape, np.float32)
        (rows, row), (columns, column) = (
            np.unique(np.arange(side.start, side.stop) // _CELL, return_inverse=True)
            for side in window
        )
        centres = (np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1) + 0.5) * _CELL
        distance = KDTree(self.pixels[number]).query(centres)[0] - _CELL / 2
        return np.clip(3 - distance / self.spacing, 0, 1).astype(np.float32)[np.ix_(row, column)]


def _probe(scene: Scene, pixels: np.ndarray, space: FeatureSpace) -> np.ndarray:
    return space.strong_components(scene.spectra(*pixels.T))
