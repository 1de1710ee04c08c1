"""Let scikit-learn's own estimators, which take a table of spectra, stand beside ours."""

import numpy as np
from sklearn.base import BaseEstimator

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene, sample_spectra
from pyg_hsi.estimators.base import Classifier, Clusterer, SceneEstimator
from pyg_hsi.signatures import parameters_of

_SAMPLE = 100_000


def adapt(model: BaseEstimator) -> BaseEstimator:
    """Wrap a model whose ``fit`` calls its first argument ``X``. Others take scenes already."""
    if isinstance(model, SceneEstimator) or [*parameters_of(model.fit)][:1] != ["X"]:
        return model
    if hasattr(model, "n_clusters"):
        return TableClusterer(model, model.n_clusters)
    return TableClassifier(model)


class _TableEstimator(SceneEstimator):
    estimator: BaseEstimator

    def _predict_tile(self, tile: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        found = self.estimator.predict(tile[wanted])
        return np.eye(len(self.class_table_), dtype=np.float32)[found]


class TableClassifier(_TableEstimator, Classifier):
    """Classifies each pixel by its spectrum alone. Every confidence is 1."""

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def _fit(self, scenes: list[Scene], labels: list[Labels]) -> None:
        pairs = [
            (scene.spectra(*one.labelled.nonzero()), one.index[one.labelled])
            for scene, one in zip(scenes, labels)
        ]
        self.estimator.fit(*map(np.concatenate, zip(*pairs)))


class TableClusterer(_TableEstimator, Clusterer):
    """Clusters a sample of spectra, and gives each pixel the cluster of its own."""

    def __init__(self, estimator: BaseEstimator, n_clusters: int) -> None:
        self.estimator = estimator
        self.n_clusters = n_clusters

    def _fit(self, scenes: list[Scene]) -> None:
        self.estimator.fit(sample_spectra(scenes, _SAMPLE))
