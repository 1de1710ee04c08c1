import numpy as np

from pyg_hsi import ClassTable
from pyg_hsi.data import Window
from pyg_hsi.postprocess import ObjectPool


def test_pooling_by_window_equals_a_loop_over_objects():
    random, classes = np.random.default_rng(0), ClassTable.from_codes([0, 5, 9])
    objects = random.choice([-1, 0, 3, 4, 2**40], (11, 13))
    probabilities = random.dirichlet([1, 1, 1], (11, 13)).astype(np.float32)
    valid = (random.random((11, 13)) < 0.8) & (objects != 4)
    probabilities[~valid] = 0
    codes = classes.to_codes(np.where(valid, probabilities.argmax(-1), -1))
    pool = ObjectPool(objects, classes)
    for window in Window.whole(codes.shape).tiles(4, 5):
        pool.add(window, probabilities[window])
    found, expected = pool.summarise(codes), codes.copy()
    assert found.ids.tolist() == [3, 4, 2**40]
    assert (found.pixels[1], found.codes[1]) == (0, 255)
    for row in 0, 2:
        inside = valid & (objects == found.ids[row])
        mean = probabilities[inside].mean(0)
        expected[inside] = classes.codes[mean.argmax()]
        assert found.pixels[row] == inside.sum()
        np.testing.assert_allclose(found.confidence[row], mean.max(), 1e-6)
        np.testing.assert_allclose(
            found.shares[row], [(codes[inside] == n).mean() for n in (0, 5, 9)]
        )
    np.testing.assert_array_equal(pool.paint(codes, found.codes), expected)
