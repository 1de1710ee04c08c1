"""Turn a model's name, class or instance into a way to build it afresh."""

import difflib
import inspect
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING

import pyg_hsi
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.registry import CLASSIFIERS, CLUSTERERS, estimator_class
from pyg_hsi.evaluation.experiments.settings import (
    import_class,
    parameters,
    parse_setting,
    split_pairs,
)

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class Recipe:
    """An estimator class with the settings that were chosen for it, to build afresh each run."""

    name: str
    cls: type
    settings: dict[str, object] = field(default_factory=dict)
    own: frozenset[str] = frozenset()
    """The keys that were written after the model's name."""

    @classmethod
    def of(cls, model: object, clusters: bool = False) -> Recipe:
        """Understand ``model``.

        Args:
            model: A registry name or ``my_package:MyModel``, either with any ``+KEY=VALUE``
                after it; an estimator or its class; or the class of a PyG network.
            clusters: A name that both registries hold means the clusterer.
        """
        if isinstance(model, str):
            name, *pairs = re.split(r"\+(?=[A-Za-z_][\w-]*=)", model.strip())
            recipe, own = cls.of(_find(name, clusters)), split_pairs(pairs)
            return replace(recipe, name=model.strip(), own=frozenset(own)).changed(own)
        if not isinstance(model, type):
            if not hasattr(model, "get_params"):
                raise InputError(
                    f"Cannot make fresh copies of a {type(model).__name__} object. "
                    "Give a class, or an estimator that has get_params."
                )
            settings = model.get_params(deep=False)
            settings.pop("random_state", None)
            recipe = cls(type(model).__name__, type(model), settings)
        elif "torch" in sys.modules and issubclass(model, sys.modules["torch"].nn.Module):
            from pyg_hsi.estimators.training.forward import classifies_nodes

            on_nodes = classifies_nodes(model)
            trainer = pyg_hsi.GraphClassifier if on_nodes else pyg_hsi.PatchClassifier
            return cls(model.__name__, trainer, {"network": model})
        else:
            recipe = cls(model.__name__, model)
        if not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InputError(f"{recipe.name} is no torch network, and lacks fit or predict.")
        return recipe

    @property
    def clusters(self) -> bool:
        """Whether the model is a clusterer."""
        return self.takes("n_clusters")

    @property
    def has_history(self) -> bool:
        """Whether the model is a network that our loop trains."""
        return issubclass(self.cls, pyg_hsi.estimators.Classifier) and self.takes("patience")

    @property
    def has_user_code(self) -> bool:
        """Whether the class or a setting may be code from outside this package."""
        objects = [one for one in self.settings.values() if not isinstance(one, str | Real | None)]
        return bool(objects) or not self.cls.__module__.startswith("pyg_hsi.")

    def takes(self, key: str) -> bool:
        return key in parameters(self.cls)

    def changed(self, settings: Mapping[str, object]) -> Recipe:
        """The recipe with more settings. Text is read as the type that the signature gives."""
        known = parameters(self.cls)
        for key in settings.keys() - known.keys():
            raise unknown_setting(key, [self])
        values = {
            key: parse_setting(known[key], value) if isinstance(value, str) else value
            for key, value in settings.items()
        }
        return replace(self, settings=self.settings | values)

    def arguments(self, seed: int, device: str | None = None) -> dict[str, object]:
        """Every argument's value, defaults included."""
        defaults = {key: one.default for key, one in parameters(self.cls).items()}
        return defaults | self._given(seed, device)

    def _given(self, seed: int, device: str | None) -> dict[str, object]:
        given = ({"random_state": seed} if self.takes("random_state") else {}) | self.settings
        return given | ({"device": device} if device and self.takes("device") else {})

    def build(self, seed: int = 0, device: str | None = None) -> "BaseEstimator":
        """A new, unfitted estimator."""
        from sklearn.base import clone

        from pyg_hsi.evaluation.experiments.adapters import adapt

        for key, value in self.arguments(seed, device).items():
            if value is inspect.Parameter.empty:
                raise InputError(f"{self.name} has no default for {key}. Give it as a setting.")
        given = self._given(seed, device)
        return adapt(self.cls(**{key: clone(value, safe=False) for key, value in given.items()}))


def unknown_setting(key: str, recipes: list[Recipe]) -> InputError:
    """The error for a setting that none of ``recipes`` takes. It lists those that they do."""
    known = sorted({name for recipe in recipes for name in parameters(recipe.cls)})
    names = " or ".join(recipe.name for recipe in recipes)
    guess = "".join(f" Did you mean {one}?" for one in difflib.get_close_matches(key, known, 1))
    return InputError(f"{key!r} is no setting of {names}.{guess} Known: {', '.join(known)}.")


def _find(name: str, clusters: bool) -> object:
    if ":" in name:
        return import_class(name)
    wanted, other = (CLUSTERERS, CLASSIFIERS) if clusters else (CLASSIFIERS, CLUSTERERS)
    name = name.lower()
    return estimator_class(name, other if name in other and name not in wanted else wanted)
