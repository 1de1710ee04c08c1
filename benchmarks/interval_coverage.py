"""How often the 95% intervals hold the truth, in simulations where it is known."""

import numpy as np

from pyg_hsi import ClassTable
from pyg_hsi.evaluation import AreaEstimates, accuracy_interval, intervals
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
    intervals._DRAWS = 500  # for speed: more only steady the limits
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
    areas(np.random.default_rng(2))
    accuracies(np.random.default_rng(2))
