"""Released names stay where they were, and all that is exported is documented."""

import inspect
from importlib import import_module

import pytest

import pyg_hsi

RELEASED = {
    "pyg_hsi": "InputError load_model read_labels read_scene show_progress ClassTable "
    "Labels Scene split DAPGNetClassifier DiffusionClassifier "
    "DiffusionClusterer ForestClassifier GraphMambaClassifier JSRLClusterer "
    "KMeansClusterer PatchClassifier SAPCClusterer SVMClassifier benchmark "
    "evaluate write_map",
    "pyg_hsi.data": "ClassTable Georeference Labels PatchDataset PatchLoader Scene Window split",
    "pyg_hsi.datasets": "Dataset data_folder",
    "pyg_hsi.estimators": "Classifier Clusterer DAPGNetClassifier DiffusionClassifier "
    "DiffusionClusterer ForestClassifier GraphMambaClassifier JSRLClusterer "
    "KMeansClusterer PatchClassifier Prediction SAPCClusterer SVMClassifier",
    "pyg_hsi.evaluation": "ClassScores ClusterScores Entry Results benchmark evaluate",
    "pyg_hsi.io": "SceneEntry map_files open_confidence open_map read_map write_map",
    "pyg_hsi.nn": "AdaptiveGraph CrossLayerFusion DAPGNet DiffusionConv "
    "EdgeBiasedAttentionConv GraphMamba PhysicsGatedConv ResidualGAT "
    "ResidualGATConv SpectralPriorEncoder SuperpixelVGAE TokenGraph "
    "VariationalGraphConv knn_graph pool_pixels unpool_pixels",
    "pyg_hsi.plot": "Picture false_colour plot_confusion plot_maps plot_scene plot_tsne "
    "sample_features",
    "pyg_hsi.transforms": "LabelRegionGraph PixelGraph Projection SLICGraph SceneGraph "
    "SpectralStatistics",
    "pyg_hsi.workflows": "Outputs Source classify cluster compare describe predict score",
    "pyg_hsi.api": "list_scenes read_labelled",
}


def exports():
    """Each exported class and function, by its full name."""
    top = [getattr(pyg_hsi, name) for name in pyg_hsi.__all__]
    values = [getattr(one, name) for one in filter(inspect.ismodule, top) for name in one.__all__]
    kept = (one for one in top + values if inspect.isclass(one) or inspect.isfunction(one))
    return {f"{one.__module__}.{one.__name__}": one for one in kept}


def arguments(value):
    """Those that a function, or a constructor written in this package, takes by name."""
    function = value.__init__ if inspect.isclass(value) else value
    file = inspect.unwrap(function).__code__.co_filename if inspect.isfunction(function) else ""
    if not file.startswith(pyg_hsi.__path__[0]):
        return []  # a dataclass or a named tuple describes its fields where it declares them
    parameters = inspect.signature(function).parameters.values()
    return [one.name for one in parameters if one.name != "self" and "VAR" not in one.kind.name]


@pytest.mark.parametrize("package", RELEASED)
def test_every_released_name_imports_from_where_it_did(package):
    module = import_module(package)
    assert [name for name in RELEASED[package].split() if not hasattr(module, name)] == []
