"""Rectangles of a scene, and ways to cover a scene with them."""

import math
from typing import NamedTuple


class Window(NamedTuple):
    """A rectangle of pixels, as row and column slices with explicit ends.

    It indexes arrays directly: ``array[window]``.

    Example:
        >>> window = Window(slice(0, 4), slice(2, 8))
        >>> window.shape, len(window.tiles(4, 4))
        ((4, 6), 2)
    """

    rows: slice
    columns: slice

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> Window:
        """The window that covers an array whose ``shape`` starts with height and width."""
        return cls(slice(0, shape[0]), slice(0, shape[1]))

    @property
    def top(self) -> int:
        """The first row."""
        return self.rows.start

    @property
    def left(self) -> int:
        """The first column."""
        return self.columns.start

    @property
    def shape(self) -> tuple[int, int]:
        """The height and the width."""
        return self.rows.stop - self.top, self.columns.stop - self.left

    def grow(self, margin: int, shape: tuple[int, ...]) -> Window:
        """This window with ``margin`` more pixels on each side, as far as ``shape`` allows."""
        rows, columns = (
            slice(max(side.start - margin, 0), min(side.stop + margin, size))
            for side, size in zip(self, shape)
        )
        return Window(rows, columns)

    def within(self, outer: Window) -> Window:
        """Where this window lies in an array that holds ``outer``."""
        rows, columns = (
            slice(side.start - origin.start, side.stop - origin.start)
            for side, origin in zip(self, outer)
        )
        return Window(rows, columns)

    def tiles(self, height: int, width: int) -> list[Window]:
        """Cover this window, row by row, with tiles cut along multiples of the given size."""
        return [
            Window(rows, columns)
            for rows in cut(self.rows, height)
            for columns in cut(self.columns, width)
        ]

    def equal_tiles(self, most: int) -> list[Window]:
        """The fewest tiles with sides up to ``most``, all of about the same size."""
        height, width = (math.ceil(side / math.ceil(side / most)) for side in self.shape)
        return self.tiles(height, width)

    def pieces(self, most_pixels: int) -> list[Window]:
        """This window or, if it has over ``most_pixels``, strips of rows that have no more."""
        height, width = self.shape
        if height * width <= most_pixels:
            return [self]
        return self.tiles(max(1, most_pixels // width), most_pixels)


def cut(side: slice, step: int) -> list[slice]:
    """Divide a slice with explicit ends at the multiples of ``step``."""
    starts = range(side.start - side.start % step, side.stop, step)
    return [slice(max(start, side.start), min(start + step, side.stop)) for start in starts]
