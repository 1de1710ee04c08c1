"""Bring back a saved model, of today's format or an earlier one."""

from pathlib import Path

import numpy as np

from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import SceneEstimator
from pyg_hsi.estimators.registry import STORABLE, estimator_class
from pyg_hsi.io.model_file import State, read_model
from pyg_hsi.signatures import parameters_of


def load_model(path: str | Path, **settings: object) -> SceneEstimator:
    """Read a model file, with ``settings`` such as ``device`` in place of the stored ones."""
    content = read_model(path)
    if content["version"] == 1:
        _migrate_from_1(content)
    estimator = estimator_class(content["estimator"], STORABLE)
    known = parameters_of(estimator)
    if "device" not in known:
        settings.pop("device", None)
    if unknown := [key for key in content["settings"] | settings if key not in known]:
        raise InputError(
            f"{estimator.__name__} has no setting {unknown[0]!r}. It has {', '.join(known)}."
        )
    return estimator.from_content(content, **settings)


def _migrate_from_1(content: State) -> None:
    """Change the content of format 1 into today's, so that it gives the maps that it gave."""
    low, high = content["bands"].pop("bounds")
    content["bands"]["fences"] = {"low": low, "high": high, "lines": np.zeros(len(low), bool)}
    content |= {"reference": None, "known": None, "drops_background": False}
    if content["estimator"] == "DiffusionClassifier":
        state = content["state"]
        state["ensemble"] |= {"present": state.pop("present"), "smoothing": 0}
        state["areas"], state["position_share"] = state.pop("footprints"), None
    if content["estimator"] == "DiffusionClusterer":
        _mixture_from_centres(content["state"])


def _mixture_from_centres(state: State) -> None:
    """K-means is a mixture of equal, round Gaussians in the space that its centres span."""
    centres, shares = state.pop("centers"), state["context"]
    axes = np.linalg.svd(centres, full_matrices=False).Vh.T
    spread = max(state.pop("spread"), 1e-12 * np.square(centres).max())
    state["embedding"] = {"scalers": state["mixture"], "axes": axes}
    state["mixture"] = {
        "weights_": np.full(len(centres), 1 / len(centres)),
        "means_": centres @ axes,
        "precisions_cholesky_": np.full(len(centres), spread**-0.5),
        "covariance_type": "spherical",
    }
    contexts = {"fields": "fields", "objects": "local", "pixels": "none"}
    state["context"] = contexts[max(shares, key=shares.get)]
