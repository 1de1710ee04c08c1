"""Graph builders, spectral transforms and the loader beside scikit-image, scikit-learn and PyG."""

import argparse
from itertools import islice

import numpy as np
import scenes
import skimage.graph
import skimage.measure
import skimage.segmentation
from measure import compare, heading
from sklearn.decomposition import PCA
from torch_geometric.loader import DataLoader

from pyg_hsi import Scene
from pyg_hsi.data import PatchDataset, PatchLoader
from pyg_hsi.transforms import LabelRegionGraph, PixelGraph, SLICGraph, SpectralStatistics


def regions(side: int, device: str) -> None:
    """On three bands, which is all that ``rag_mean_color`` takes."""
    cube, codes = scenes.enlarge(side, side, 3)

    def connect(segments: np.ndarray) -> None:
        skimage.graph.rag_mean_color(cube, segments, connectivity=1)

    compare(
        f"`LabelRegionGraph`, {side} x {side} x 3",
        lambda: LabelRegionGraph(device=device)(cube, codes),
        "`label`, `rag_mean_color`",
        lambda: connect(skimage.measure.label(codes, background=-1, connectivity=1)),
    )
    compare(
        f"`SLICGraph`, {side} x {side} x 3",
        lambda: SLICGraph(device=device)(cube),
        "`slic`, `rag_mean_color`",
        lambda: connect(skimage.segmentation.slic(cube, 300, 0.1, convert2lab=False)),
    )


def pixels(side: int, device: str) -> None:
    cube = scenes.enlarge(side, side, 100)[0]
    scene, size = Scene(cube), f"{side} x {side} x 100"

    def plain_graph() -> None:
        x = cube.reshape(side**2, -1).astype(np.float32)
        graph = skimage.graph.pixel_graph(np.ones((side, side), bool), connectivity=2)[0].tocoo()
        steps = x[graph.row] - x[graph.col]
        distances = np.einsum("eb,eb->e", steps, steps)
        np.stack([graph.row, graph.col])[:, distances <= np.quantile(distances, 0.9)]

    build = PixelGraph(neighbors=8, device=device)
    compare(f"`PixelGraph`, {size}", lambda: build(scene), "`pixel_graph`, NumPy", plain_graph)
    compare(
        f"`SpectralStatistics.pca`, {size}",
        lambda: SpectralStatistics.of(scene).pca(15).read(scene),
        "`PCA`",
        lambda: PCA(15).fit_transform(cube.reshape(side**2, -1)),
    )


def loader(size: int, bands: int, batch: int, device: str) -> None:
    scene, labels = scenes.load("indian_pines")
    dataset = PatchDataset(scene.read()[..., :bands], labels, size, device=device)

    def read(kind: type) -> None:
        for _ in islice(kind(dataset, batch, shuffle=True), 20):
            pass

    name = f"`PatchLoader`, 20 batches of {batch}, {size} x {size} x {bands}"
    compare(name, lambda: read(PatchLoader), "`DataLoader`", lambda: read(DataLoader))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    heading("ms")
    for side in 145, 460:
        regions(side, device)
        pixels(side, device)
    for shape in (8, 15, 256), (9, 200, 64), (15, 200, 64):
        loader(*shape, device)


if __name__ == "__main__":
    main()
