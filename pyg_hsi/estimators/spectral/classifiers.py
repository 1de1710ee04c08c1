"""Scikit-learn's SVM and random forest on single spectra, as yardsticks."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.estimators.base import Classifier


class _SpectrumClassifier(Classifier):
    """Stores its training spectra and fits again on loading, since a pickle could run code."""

    def _fit(self, scenes: list[Scene], labels: list[Labels]) -> None:
        spectra = [scene.spectra(*one.labelled.nonzero()) for scene, one in zip(scenes, labels)]
        targets = [one.index[one.labelled] for one in labels]
        seed = self._seed()
        self._restore({"x": np.concatenate(spectra), "y": np.concatenate(targets), "seed": seed})

    def _state(self) -> dict[str, Any]:
        return self.training_

    def _restore(self, state: dict[str, Any]) -> None:
        self.training_ = state
        self.estimator_ = self._build(state["seed"]).fit(state["x"], state["y"])

    def _predict_tile(self, tile: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        out = np.zeros((wanted.sum(), len(self.class_table_)), np.float32)
        out[:, self.estimator_.classes_] = self._probabilities(tile[wanted])
        return out

    def _build(self, seed: int) -> Any:
        raise NotImplementedError

    def _probabilities(self, spectra: np.ndarray) -> np.ndarray:
        return self.estimator_.predict_proba(spectra)


class SVMClassifier(_SpectrumClassifier):
    """An RBF support vector machine on standardised bands.

    Its probabilities are a softmax of the one-against-one votes: they rank, but are not calibrated.
    """

    def __init__(self, C: float = 100.0, gamma: float | str = "scale") -> None:
        self.C = C
        self.gamma = gamma

    def _build(self, seed: int) -> Any:
        self._require("C", 1e-12, whole=False)
        if self.gamma not in ("scale", "auto"):
            self._require("gamma", 0, whole=False)
        svc = SVC(C=self.C, gamma=self.gamma, decision_function_shape="ovo")
        return make_pipeline(StandardScaler(), svc)

    def _probabilities(self, spectra: np.ndarray) -> np.ndarray:
        margins = self.estimator_.decision_function(spectra)
        if margins.ndim == 1:
            return softmax(np.stack([-margins, margins], axis=1), axis=1)
        classes = np.eye(len(self.estimator_.classes_), dtype=np.float32)
        first, second = np.triu_indices(len(classes), 1)
        return softmax((margins > 0) @ classes[first] + (margins <= 0) @ classes[second], axis=1)


class ForestClassifier(_SpectrumClassifier):
    """A random forest with scikit-learn's defaults."""

    def __init__(self, n_estimators: int = 100, random_state: int | None = 0) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _build(self, seed: int) -> Any:
        self._require("n_estimators", 1)
        return RandomForestClassifier(self.n_estimators, random_state=seed)
