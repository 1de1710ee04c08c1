"""The rows of a benchmark: each model, at each value of each sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from pyg_hsi.errors import InputError
from pyg_hsi.evaluation.experiments.recipes import Recipe, unknown_setting


@dataclass(frozen=True)
class Variant:
    """A model on a split. In a sweep, ``key`` is the swept setting and ``value`` its value."""

    recipe: Recipe
    split: str | None
    key: str | None = None
    value: str | None = None

    @property
    def name(self) -> str:
        return f"{self.recipe.name} {self.key}={self.value}" if self.key else self.recipe.name


def plan_variants(
    models: Sequence[object] | Mapping[str, object],
    split: str | None,
    fixed_test: bool,
    settings: Mapping[str, object],
    sweep: Mapping[str, Sequence[object]],
    n_clusters: int | None,
    classes: int,
) -> list[Variant]:
    """Check a benchmark's arguments, and list what it compares."""
    tested = fixed_test or split is not None or "split" in sweep
    recipes = _recipes(models, clusters=n_clusters is not None or not tested)
    if not recipes[0].clusters and (not tested or (split is None and sweep.keys() > {"split"})):
        raise InputError(f"{recipes[0].name} is a classifier: give a split, such as random:5%.")
    settings = {**settings, **({} if n_clusters is None else {"n_clusters": n_clusters})}
    for key in [*settings, *sweep.keys() - {"split"}]:
        if not any(recipe.takes(key) for recipe in recipes):
            raise unknown_setting(key, recipes)
    recipes = [_configure(recipe, settings, classes) for recipe in recipes]
    # A model that lacks a swept setting is run as it is, and stands beside the others.
    variants = [
        Variant(recipe, split)
        for recipe in recipes
        if not sweep or not all(_varies(recipe, key) for key in sweep)
    ]
    for key, values in sweep.items():
        if isinstance(values, str) or not 0 < len(values) == len(set(map(str, values))):
            raise InputError(
                f"Give a list of different values to sweep {key} over; got {values!r}."
            )
        varied = [recipe for recipe in recipes if _varies(recipe, key)]
        for recipe, value in product(varied, values):
            if key == "split":
                variants.append(Variant(recipe, str(value), key, str(value)))
            else:
                variants.append(Variant(recipe.changed({key: value}), split, key, str(value)))
    return variants


def _recipes(models: Sequence[object] | Mapping[str, object], clusters: bool) -> list[Recipe]:
    if isinstance(models, str) or not models:
        raise InputError(f"Give a list of one model or more; got {models!r}.")
    given = list(models.values() if isinstance(models, Mapping) else models)
    recipes = [Recipe.of(model, clusters) for model in given]
    if not clusters and any(recipe.clusters for recipe in recipes):
        recipes = [Recipe.of(model, clusters=True) for model in given]
    if isinstance(models, Mapping):
        recipes = [replace(recipe, name=name) for recipe, name in zip(recipes, models)]
    names = [recipe.name for recipe in recipes]
    if len(set(names)) < len(names):
        raise InputError(f"Two models have the same name: {', '.join(names)}. Name them apart.")
    if len({recipe.clusters for recipe in recipes}) > 1:
        classifier = next(recipe.name for recipe in recipes if not recipe.clusters)
        raise InputError(
            f"{classifier} is a classifier: give a split, and benchmark the clusterers apart."
        )
    return recipes


def _configure(recipe: Recipe, settings: Mapping[str, object], classes: int) -> Recipe:
    """What was written after a model's own name stands over what was set for all."""
    defaults = {"n_clusters": classes} if recipe.clusters else {}
    shared = {
        key: value for key, value in settings.items() if recipe.takes(key) and key not in recipe.own
    }
    return replace(recipe, settings=defaults | recipe.settings).changed(shared)


def _varies(recipe: Recipe, key: str) -> bool:
    return key == "split" or recipe.takes(key)
