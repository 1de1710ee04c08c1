"""The models that the command line and model files know by name."""

import pkgutil
from typing import TYPE_CHECKING

from pyg_hsi.errors import InputError

if TYPE_CHECKING:
    from pyg_hsi.estimators.base import SceneEstimator

CLASSIFIERS = {
    "diffusion": "pyg_hsi.estimators.diffusion.classifier:DiffusionClassifier",
    "dapgnet": "pyg_hsi.estimators.patch.dapgnet:DAPGNetClassifier",
    "graphmamba": "pyg_hsi.estimators.patch.graphmamba:GraphMambaClassifier",
    "superpixel_gcn": "pyg_hsi.estimators.graph.baselines:SuperpixelGCNClassifier",
    "cegcn": "pyg_hsi.estimators.graph.baselines:CEGCNClassifier",
    "ssftt": "pyg_hsi.estimators.patch.baselines:SSFTTClassifier",
    "hybridsn": "pyg_hsi.estimators.patch.baselines:HybridSNClassifier",
    "svm": "pyg_hsi.estimators.spectral.classifiers:SVMClassifier",
    "lda": "pyg_hsi.estimators.spectral.classifiers:LDAClassifier",
    "forest": "pyg_hsi.estimators.spectral.classifiers:ForestClassifier",
}
CLUSTERERS = {
    "diffusion": "pyg_hsi.estimators.diffusion.clusterer:DiffusionClusterer",
    "jsrl": "pyg_hsi.estimators.jsrl.clusterer:JSRLClusterer",
    "sapc": "pyg_hsi.estimators.jsrl.sapc:SAPCClusterer",
    "kmeans": "pyg_hsi.estimators.spectral.kmeans:KMeansClusterer",
}
DEFAULT_MODEL = "diffusion"

# A model file names its class, and can only name one of these.
STORABLE = {
    target.partition(":")[2]: target
    for target in (
        *CLASSIFIERS.values(),
        *CLUSTERERS.values(),
        "pyg_hsi.estimators.patch.classifier:PatchClassifier",
        "pyg_hsi.estimators.graph.classifier:GraphClassifier",
    )
}


def estimator_class(name: str, registry: dict[str, str]) -> "type[SceneEstimator]":
    """Import the class that ``registry`` lists under ``name``."""
    if name not in registry:
        raise InputError(f"There is no model {name!r}. Choose from {', '.join(registry)}.")
    return pkgutil.resolve_name(registry[name])


def check_storable(estimator: type) -> None:
    """Refuse a class that a model file could not bring back as itself, such as a subclass."""
    if f"{estimator.__module__}:{estimator.__name__}" not in STORABLE.values():
        raise InputError(
            f"{estimator.__name__} is not in the registry, so cannot be saved: a model file holds "
            "no code, and would not predict as this class does. Give a network of your own to "
            "PatchClassifier or GraphClassifier, which can be saved, or pickle the model."
        )
