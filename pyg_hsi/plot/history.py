"""A network's training and validation curves."""

from collections.abc import Mapping, Sequence

import numpy as np

from pyg_hsi.errors import InputError
from pyg_hsi.plot.picture import Picture, shorten


def plot_history(history: Mapping[str, Sequence[float]], title: str = "") -> Picture:
    """Draw the loss by epoch and, if the model had ``validation``, the accuracy beside it.

    Args:
        history: A trained network's ``history_``, or the model itself.
        title: The picture's heading.

    Example:
        >>> picture = plot_history({"epoch": [1, 2, 3], "loss": [2.0, 0.9, 0.5]})
    """
    history = getattr(history, "history_", history)
    if not isinstance(history, Mapping) or "loss" not in history:
        raise InputError("There are no curves to draw. Give a trained network's history_.")
    epochs, panels = history["epoch"], 1 + ("validation_loss" in history)
    dots = "." if len(epochs) <= 50 else ""
    picture = Picture(4.8 * panels, 3.6)
    picture.suptitle(shorten(title), size=10, parse_math=False)
    loss = picture.add_subplot(1, panels, 1, xlabel="Epoch", ylabel="Loss", yscale="log")
    loss.plot(epochs, history["loss"], label="Training", marker=dots)
    if panels == 2:
        loss.plot(epochs, history["validation_loss"], label="Validation", marker=dots)
        accuracy = picture.add_subplot(1, 2, 2, xlabel="Epoch", ylabel="Validation OA (%)")
        accuracy.plot(epochs, np.multiply(history["validation_accuracy"], 100), "C1", marker=dots)
        best = epochs[int(np.argmin(history["validation_loss"]))]
        for axes in picture.axes:
            axes.axvline(best, color="0.5", linestyle=":", label="Lowest validation loss")
    for axes in picture.axes:
        axes.locator_params("x", integer=True)
        axes.grid(alpha=0.3)
    loss.legend(frameon=False)
    return picture
