"""Scikit-learn's SVM, random forest and discriminant analysis on single spectra, as baselines."""

import warnings

import numpy as np
import scipy.sparse
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import gen_batches

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import Classifier
from pyg_hsi.io.model_file import State
from pyg_hsi.transforms.sampling import sample_classes
from pyg_hsi.transforms.spectral import Projection

_VALUES_AT_ONCE = 2**23
_MOST_DENSE_BYTES = 2**28  # of a forest's tables
_LDA_PIXELS_PER_CLASS = 10_000


class _SpectrumClassifier(Classifier):
    """Stores its training spectra and fits again on loading, since a pickle could run code."""

    def _fit(self, scenes: list[Scene], labels: list[Labels]) -> None:
        spectra = [scene.spectra(*one.labelled.nonzero()) for scene, one in zip(scenes, labels)]
        targets = [one.index[one.labelled] for one in labels]
        seed = self._seed()
        self._restore({"x": np.concatenate(spectra), "y": np.concatenate(targets), "seed": seed})

    def _state(self) -> State:
        return self.training_

    def _restore(self, state: State) -> None:
        self.training_ = state
        self._fit_spectra(state["x"], state["y"], state["seed"])

    def _predict_tile(self, tile: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        spectra, classes = tile[wanted], np.unique(self.training_["y"])
        out = np.zeros((len(spectra), len(self.class_table_)), np.float32)
        values_per_pixel = self._values_per_pixel(len(classes))
        for batch in gen_batches(len(spectra), max(1, _VALUES_AT_ONCE // values_per_pixel)):
            out[batch, classes] = self._probabilities(spectra[batch])
        return out

    def _fit_spectra(self, x: np.ndarray, y: np.ndarray, seed: int) -> None:
        raise NotImplementedError

    def _values_per_pixel(self, classes: int) -> int:
        raise NotImplementedError

    def _probabilities(self, spectra: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class SVMClassifier(_SpectrumClassifier):
    """An RBF support vector machine on standardised bands.

    Its probabilities are a softmax of the one-against-one votes: they rank, but are not calibrated.

    Args:
        C: The cost of a training pixel on the wrong side of a margin.
        gamma: The kernel's coefficient, or ``"scale"`` or ``"auto"`` as in scikit-learn's ``SVC``.

    Example:
        >>> cube = np.array([[[1.0, 2.0], [1.1, 2.1], [8.0, 9.0], [8.1, 9.1]]])
        >>> SVMClassifier().fit(cube, np.array([[1, 0, 2, 0]])).predict(cube).tolist()
        [[1, 1, 2, 2]]
    """

    def __init__(self, C: float = 100.0, gamma: float | str = "scale") -> None:
        self.C = C
        self.gamma = gamma

    def _fit_spectra(self, x: np.ndarray, y: np.ndarray, seed: int) -> None:
        self._require("C", 1e-12, whole=False)
        if self.gamma not in ("scale", "auto"):
            self._require("gamma", 0, whole=False)
        svc = SVC(C=self.C, gamma=self.gamma, decision_function_shape="ovo")
        self.estimator_ = make_pipeline(StandardScaler(), svc).fit(x, y)

    def _values_per_pixel(self, classes: int) -> int:
        return classes * (classes - 1) // 2

    def _probabilities(self, spectra: np.ndarray) -> np.ndarray:
        margins = self.estimator_.decision_function(spectra)
        if margins.ndim == 1:
            return softmax(np.stack([-margins, margins], axis=1), axis=1)
        # The margins are those of the pairs of classes (0, 1), (0, 2) ... (1, 2) ...
        classes = len(self.estimator_.classes_)
        votes = np.zeros((len(spectra), classes), np.float32)
        for first, wins in enumerate(np.hsplit(margins > 0, np.arange(classes)[:0:-1].cumsum())):
            votes[:, first] += wins.sum(axis=1)
            votes[:, first + 1 :] += ~wins
        return softmax(votes, axis=1)


class LDAClassifier(Classifier):
    """Linear discriminant analysis on standardised bands, with a shrunken covariance.

    It fits in a moment, and is hard to beat where pixels are mixtures or differences are faint.

    Args:
        shrinkage: From 0 to 1, how far the classes' covariance is drawn towards its diagonal, or
            ``"auto"`` for the estimate of Ledoit and Wolf.

    Example:
        >>> cube = np.array([[[1.0, 2.0], [1.1, 2.2], [8.0, 9.0], [8.2, 9.1]]])
        >>> LDAClassifier().fit(cube, np.array([[1, 1, 2, 2]])).predict(cube).tolist()
        [[1, 1, 2, 2]]
    """

    def __init__(self, shrinkage: float | str = "auto") -> None:
        self.shrinkage = shrinkage

    def _fit(self, scenes: list[Scene], labels: list[Labels]) -> None:
        if self.shrinkage != "auto":
            self._require("shrinkage", 0, 1, whole=False)
        x, y = sample_classes(scenes, labels, _LDA_PIXELS_PER_CLASS)
        counts = np.sum([one.counts() for one in labels], axis=0)
        if counts.max() < 2:
            raise InputError("lda needs two labels or more of some class. Label more pixels.")
        self.present_, scaler = np.flatnonzero(counts), StandardScaler()
        # The solver ignores a band that is constant within each class, however well it tells them
        # apart. A little noise keeps it.
        x = scaler.fit_transform(x) + np.random.default_rng(0).normal(0, 1e-4, x.shape)
        priors = counts[self.present_] / counts.sum()
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a single label
            lda = LinearDiscriminantAnalysis("lsqr", self.shrinkage, priors).fit(x, y)
        self.projection_ = Projection(scaler.mean_, (lda.coef_ / scaler.scale_).T.copy())
        self.intercept_ = lda.intercept_

    def _predict_tile(self, tile: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        logits = self.projection_(tile[wanted]) + self.intercept_
        if logits.shape[1] == 1:  # of two classes, the second's lead
            logits = np.pad(logits, [(0, 0), (1, 0)])
        out = np.zeros((len(logits), len(self.class_table_)), np.float32)
        out[:, self.present_] = softmax(logits, axis=1)
        return out

    def _state(self) -> State:
        return {"present": self.present_, "intercept": self.intercept_, **vars(self.projection_)}

    def _restore(self, state: State) -> None:
        self.present_, self.intercept_ = state["present"], state["intercept"]
        self.projection_ = Projection(state["mean"], state["matrix"])


class ForestClassifier(_SpectrumClassifier):
    """A random forest with scikit-learn's defaults.

    Args:
        n_estimators: The number of trees.
        random_state: The seed.

    Example:
        >>> cube = np.array([[[1.0, 2.0], [1.1, 2.1], [8.0, 9.0], [8.1, 9.1]]])
        >>> ForestClassifier().fit(cube, np.array([[1, 1, 2, 2]])).predict(cube).tolist()
        [[1, 1, 2, 2]]
    """

    def __init__(self, n_estimators: int = 100, random_state: int | None = 0) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _fit_spectra(self, x: np.ndarray, y: np.ndarray, seed: int) -> None:
        self._require("n_estimators", 1)
        # A tree has a dense [nodes, classes] table, so a forest of many classes takes tens of GB.
        # Grow a few trees at a time, which gives the same forest, and keep sparse tables.
        self._forest = RandomForestClassifier(random_state=seed, warm_start=True)
        self._tables: list[scipy.sparse.csr_array] = []
        trees_at_once = max(1, _VALUES_AT_ONCE // (len(y) * len(self.class_table_)))
        for trees in gen_batches(self.n_estimators, trees_at_once):
            self._forest.set_params(n_estimators=trees.stop).fit(x, y)
            for tree in self._forest.estimators_[trees]:
                self._tables.append(_leaf_table(tree))
                if self.n_estimators * tree.tree_.value.nbytes > _MOST_DENSE_BYTES:
                    _drop_dense_table(tree)

    def _values_per_pixel(self, classes: int) -> int:
        return 4 * self.n_estimators + classes

    def _probabilities(self, spectra: np.ndarray) -> np.ndarray:
        first_nodes = np.cumsum([0] + [table.shape[0] for table in self._tables])
        leaves = (self._forest.apply(spectra) + first_nodes[:-1]).ravel()
        weights, starts = np.ones(len(leaves)), np.arange(len(spectra) + 1) * len(self._tables)
        reached = scipy.sparse.csr_array((weights, leaves, starts), (len(spectra), first_nodes[-1]))
        return (reached @ scipy.sparse.vstack(self._tables)).toarray() / len(self._tables)


def _leaf_table(tree: DecisionTreeClassifier) -> scipy.sparse.csr_array:
    """``[nodes, classes]``: the classes' shares in each leaf."""
    is_leaf = tree.tree_.children_left < 0
    table = scipy.sparse.csr_array(tree.tree_.value[:, 0]).multiply(is_leaf[:, None]).tocsr()
    table.eliminate_zeros()
    return table


def _drop_dense_table(tree: DecisionTreeClassifier) -> None:
    """Rebuild a tree as pickle would, but with one class. It can then only find leaves."""
    rebuild, (bands, _, *others), state = tree.tree_.__reduce__()
    tree.tree_ = rebuild(bands, np.ones(1, np.intp), *others)
    tree.tree_.__setstate__(state | {"values": np.zeros((state["node_count"], 1, 1))})
