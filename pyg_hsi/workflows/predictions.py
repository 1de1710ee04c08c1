"""A scene's predicted windows, from this process or from another rank."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import repeat
from typing import NamedTuple

from pyg_hsi.data.scene import Georeference, Scene
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import Prediction, SceneEstimator
from pyg_hsi.estimators.training.parallel import ranks, shared_map
from pyg_hsi.workflows.info import SceneFacts, scene_facts

# A rank holds a shared scene's whole map and confidence, at 6 bytes a pixel or so.
_LARGEST_SHARED_PIXELS = 2**22


class UnreadableScene(InputError):
    """A fault in one scene, as opposed to one in the outputs."""


class PredictedScene(NamedTuple):
    """All that is needed to write a scene's map, without the scene."""

    facts: SceneFacts
    georeference: Georeference | None
    windows: Iterable[Prediction]


class Predictor(NamedTuple):
    """A fitted model, and a function that opens a job's scene by its position."""

    model: SceneEstimator
    open_scene: Callable[[int], Scene]
    check_units: bool = True

    def predict(self, place: int) -> PredictedScene:
        """Check a scene. Its windows are predicted as they are asked for."""
        with _blaming_the_scene():
            scene = self.open_scene(place)
            windows = self.model.predict_windows(scene, check_units=self.check_units)
            return PredictedScene(scene_facts(scene), scene.georeference, _guarded(windows))

    def predict_on_ranks(self, count: int) -> Iterator[PredictedScene | None]:
        """Deal whole scenes to the ranks, if there are enough. None is left to ``predict``."""
        if 1 < ranks()[1] <= count:
            return shared_map(self._predict_whole, range(count))
        return repeat(None, count)

    def _predict_whole(self, place: int) -> PredictedScene | None:
        with suppress(UnreadableScene):  # all ranks will meet it again, and so stay in step
            scene = self.predict(place)
            if scene.facts["height"] * scene.facts["width"] <= _LARGEST_SHARED_PIXELS:
                return scene._replace(windows=list(scene.windows))
        return None


@contextmanager
def _blaming_the_scene() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        raise UnreadableScene(str(error)) from error


def _guarded(windows: Iterator[Prediction]) -> Iterator[Prediction]:
    with _blaming_the_scene():
        yield from windows
