"""Predict scene after scene, sharing either whole scenes or their tiles among the ranks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pyg_hsi.data.scene import Georeference, Scene, blank_scene
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training.parallel import ranks, shared_map
from pyg_hsi.workflows.info import scene_facts

# A rank holds a shared scene's whole map and confidence, at 6 bytes a pixel or so.
_LARGEST_SHARED_PIXELS = 2**22


class UnreadableScene(InputError):
    """A fault in one scene, as opposed to one in the outputs."""


class Stream(NamedTuple):
    """A scene's map in the making."""

    facts: dict[str, Any]
    georeference: Georeference | None
    parts: Iterable[Any] | None
    """The model's predictions; None where the scene is too large for one rank."""

    @property
    def grid(self) -> Scene:
        """The scene's size and place, without its values."""
        shape = self.facts["height"], self.facts["width"]
        return blank_scene(shape, georeference=self.georeference)


def predict_scenes(
    model: Any, openers: Sequence[Callable[[], Scene]], check_units: bool
) -> Iterator[Stream | UnreadableScene]:
    """For each scene in order and on every rank, its stream or why there is none.

    Going through a stream's parts may raise :class:`UnreadableScene` too.
    """

    def start(opener: Callable[[], Scene], whole: bool = False) -> Stream | UnreadableScene:
        try:
            scene = opener()
            if whole and scene.height * scene.width > _LARGEST_SHARED_PIXELS:
                return Stream({}, None, None)
            parts = _guarded(model.predict_windows(scene, check_units=check_units))
            return Stream(scene_facts(scene), scene.georeference, list(parts) if whole else parts)
        except (InputError, OSError) as error:
            return UnreadableScene(str(error))

    if not 1 < ranks()[1] <= len(openers):
        yield from map(start, openers)
        return
    for stream, opener in zip(shared_map(lambda one: start(one, whole=True), openers), openers):
        yield start(opener) if isinstance(stream, Stream) and stream.parts is None else stream


def _guarded(parts: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from parts
    except (InputError, OSError) as error:
        raise UnreadableScene(str(error)) from error
