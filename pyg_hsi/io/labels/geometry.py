"""Points, lines and polygons with all their vertices in one array."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

POINT, LINE, POLYGON = 1, 2, 3
"""The kinds of shape. Each is also the least number of vertices in one of its rings."""

_KINDS = {"Point": POINT, "LineString": LINE, "Polygon": POLYGON}
_SHAPELY_KINDS = np.array([POINT, LINE, LINE, POLYGON])  # by type id; collections come after


@dataclass(frozen=True, eq=False)
class Shapes:
    """Single shapes, of which a feature may have several. A point or a line is one ring."""

    features: np.ndarray
    """The number of each shape's feature."""
    kinds: np.ndarray
    ring_counts: np.ndarray
    """How many rings each shape has: its outline, then its holes."""
    ring_sizes: np.ndarray
    """How many vertices each ring has."""
    vertices: np.ndarray
    """``[2, vertices]`` x and y."""

    @classmethod
    def from_geojson(cls, geometries: Iterable[Mapping[str, Any] | None]) -> "Shapes":
        found = [(n, *part) for n, geometry in enumerate(geometries) for part in _parts(geometry)]
        rings = [ring for _, _, shape in found for ring in shape]
        points = list(chain.from_iterable(rings))
        vertices = np.array([[point[axis] for point in points] for axis in (0, 1)], float)
        facts = np.array([(n, kind, len(shape)) for n, kind, shape in found], int).reshape(-1, 3)
        features, kinds, counts = facts.T
        return cls(features, kinds, counts, np.array(list(map(len, rings)), int), vertices)._sound()

    @classmethod
    def from_shapely(cls, geometries: np.ndarray) -> "Shapes":
        import shapely

        parts, features = geometries, np.arange(len(geometries))
        while (shapely.get_type_id(parts) >= len(_SHAPELY_KINDS)).any():
            parts, owners = shapely.get_parts(parts, return_index=True)
            features = features[owners]
        is_filled = shapely.get_num_coordinates(parts) > 0
        parts, features = parts[is_filled], features[is_filled]
        kinds = _SHAPELY_KINDS[shapely.get_type_id(parts)]
        counts = shapely.get_num_interior_rings(parts) + 1
        rings, is_holed = parts.repeat(counts), counts > 1
        rings[is_holed.repeat(counts)] = shapely.get_rings(parts[is_holed])
        sizes = shapely.get_num_coordinates(rings)
        return cls(features, kinds, counts, sizes, shapely.get_coordinates(rings).T)._sound()

    @property
    def starts(self) -> np.ndarray:
        """Each shape's first vertex."""
        return _starts(self.ring_sizes)[_starts(self.ring_counts)]

    def to_geojson(self, chosen: np.ndarray) -> list[dict[str, Any]]:
        """The geometries of the shapes with these numbers."""
        (x, y), edges = self.vertices, [0, *self.ring_sizes.cumsum().tolist()]
        facts = self.kinds, _starts(self.ring_counts), self.ring_counts
        geometries: list[dict[str, Any]] = []
        for kind, first, count in zip(*(fact[chosen].tolist() for fact in facts)):
            spans = (slice(edges[n], edges[n + 1]) for n in range(first, first + count))
            rings = [list(zip(x[span].tolist(), y[span].tolist())) for span in spans]
            if kind == POLYGON:
                closed = [[*ring, ring[0]] for ring in rings]
                geometries.append({"type": "Polygon", "coordinates": closed})
            elif kind == LINE:
                geometries.append({"type": "LineString", "coordinates": rings[0]})
            else:
                geometries.append({"type": "Point", "coordinates": rings[0][0]})
        return geometries

    def _sound(self) -> "Shapes":
        """Without holes of too few vertices, or shapes with such an outline or a NaN anywhere."""
        owners = np.arange(len(self.kinds)).repeat(self.ring_counts)
        is_ring = self.ring_sizes >= self.kinds[owners]
        is_shape = is_ring[_starts(self.ring_counts)]
        is_shape[owners.repeat(self.ring_sizes)[~np.isfinite(self.vertices).all(0)]] = False
        is_ring &= is_shape[owners]
        return Shapes(
            self.features[is_shape],
            self.kinds[is_shape],
            np.bincount(owners[is_ring], minlength=len(is_shape))[is_shape],
            self.ring_sizes[is_ring],
            self.vertices.compress(is_ring.repeat(self.ring_sizes), axis=1),
        )


def _starts(sizes: np.ndarray) -> np.ndarray:
    return sizes.cumsum() - sizes


def _parts(geometry: Mapping[str, Any] | None) -> Iterator[tuple[int, list]]:
    """The kind and the rings of each single shape in a GeoJSON geometry."""
    if not geometry:
        return
    if geometry["type"] == "GeometryCollection":
        yield from chain.from_iterable(map(_parts, geometry["geometries"]))
        return
    name, coordinates = geometry["type"].removeprefix("Multi"), geometry["coordinates"]
    for member in filter(None, [coordinates] if name == geometry["type"] else coordinates or []):
        kind = _KINDS[name]
        yield kind, {POINT: [[member]], LINE: [member], POLYGON: member}[kind]
