"""How often the 95% intervals hold the truth, in simulations where it is known.

Give accuracies, folds or areas to print that table alone.
"""

import sys

import numpy as np
from scipy.spatial.distance import cdist

from pyg_hsi import ClassTable, Labels
from pyg_hsi.evaluation import AreaEstimates, accuracy_interval, cross_validate, intervals
from pyg_hsi.evaluation.areas import Areas
from pyg_hsi.evaluation.sampling import allocate

TRIALS = 1000
# A unit's accuracy has a beta distribution with these parameters.
MAPS = {"80%, all or nothing": (0.08, 0.02), "80%, mixed": (1.6, 0.4), "97%": (0.97, 0.03)}
# The spread of the logarithm of the units' sizes. At 1.5, a tenth of them hold 60% of the pixels.
SIZES = {"equal": 0, "unequal": 1.5}


def bootstrap(right: np.ndarray, tested: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    drawn = rng.integers(len(right), size=(500, len(right)))
    return np.quantile(right[drawn].sum(1) / tested[drawn].sum(1), [0.025, 0.975])


def by_pixel(right: np.ndarray, tested: np.ndarray) -> tuple[float, float]:
    accuracy = right.sum() / tested.sum()
    margin = 1.96 * np.sqrt(accuracy * (1 - accuracy) / tested.sum())
    return accuracy - margin, accuracy + margin


def accuracies(rng: np.random.Generator) -> None:
    print("| map | sizes | units | ours | its width | plain bootstrap | by pixel |")
    for name, (a, b) in MAPS.items():
        for sizes, spread in SIZES.items():
            for units in 5, 20, 100:
                limits = []
                for _ in range(TRIALS):
                    tested = np.ceil(50 * rng.lognormal(0, spread, units)).astype(int)
                    counts = rng.binomial(tested, rng.beta(a, b, units)), tested
                    ours = accuracy_interval(*counts)
                    limits.append([ours, bootstrap(*counts, rng), by_pixel(*counts)])
                low, high = np.transpose(limits)
                ours, *others = 100 * np.mean((low <= a / (a + b)) & (a / (a + b) <= high), 1)
                figures = (f"{one:.0f}" for one in (ours, 100 * np.mean(high - low, 1)[0], *others))
                print("|", " | ".join([name, sizes, str(units), *figures]), "|", flush=True)


class NearestMean:
    """A model that is quick enough for thousands of cross-validations of one scene."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> NearestMean:
        self.means = np.stack([x[y == place].mean(0) for place in range(3)])
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return cdist(x, self.means).argmin(1)

    def cross_validate(self, scenes: list, labels: list, folds: list) -> list[np.ndarray]:
        x, y, fold = scenes[0].read()[0], labels[0].index[0], folds[0][0]
        found = np.empty(len(y), int)
        for held in (fold == number for number in np.unique(fold)):
            found[held] = self.fit(x[~held], y[~held]).predict(x[held])
        return [np.eye(3)[found]]


def fields(count: int, spread: float, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Spectra, classes and field numbers. Fields differ more than the pixels of one do."""
    field = np.repeat(np.arange(count), np.ceil(10 * rng.lognormal(0, spread, count)).astype(int))
    centres = 2.5 * np.eye(3, 4)[np.arange(count) % 3] + rng.normal(size=(count, 4))
    return centres[field] + rng.normal(0, 0.4, (len(field), 4)), field % 3, field


def folds(rng: np.random.Generator) -> None:
    """The truth is the accuracy, on new fields, of the model that all the labels train."""
    new_x, new_y, _ = fields(3000, 0, rng)
    print("\n| sizes | fields in 5 folds | covered | width |")
    for sizes, spread in SIZES.items():
        for count in 9, 30, 90:
            found = []
            for _ in range(TRIALS // 2):
                x, y, field = fields(count, spread, rng)
                labels = Labels(
                    y[None].astype(np.int16), ClassTable.from_codes([1, 2, 3]), field[None]
                )
                low, high = cross_validate(NearestMean(), x[None], labels, buffer=0).oa_interval
                truth = np.mean(NearestMean().fit(x, y).predict(new_x) == new_y)
                found.append((low <= truth <= high, high - low))
            covered, width = 100 * np.mean(found, 0)
            print(f"| {sizes} | {count} | {covered:.0f} | {width:.0f} |", flush=True)


def areas(rng: np.random.Generator) -> None:
    """The truth is the error matrix that Olofsson et al. (2014) estimate in their example."""
    mapped = Areas(ClassTable.from_codes([1, 2, 3, 4]))
    mapped.pixels[:] = 200_000, 150_000, 3_200_000, 6_450_000
    rates = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]], float)
    rates /= rates.sum(1, keepdims=True)
    shares = mapped.pixels / mapped.pixels.sum()
    truth = np.r_[shares @ rates.diagonal(), shares @ rates]
    print("\n| points | OA |", " | ".join(f"class of {share:.1%}" for share in truth[1:]), "|")
    for count in 150, 300, 640, 2000:
        points, covered = allocate(mapped, count, None), []
        for _ in range(4 * TRIALS):
            found = AreaEstimates(mapped, rng.multinomial(points, rates))
            low, high = np.vstack([found.oa.interval(), found.shares.interval()]).T
            most = np.r_[high[0], found.largest_shares]
            covered.append([(low <= truth) & (truth <= limit) for limit in (high, most)])
        cells = (f"{one:.0f} ({wider:.0f})" for one, wider in 100 * np.mean(covered, 0).T)
        print(f"| {count} |", " | ".join(cells), "|")


if __name__ == "__main__":
    intervals._DRAWS = 500  # for speed: more only steady the limits
    for table in accuracies, folds, areas:
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table(np.random.default_rng(2))
