from threadpoolctl import threadpool_info, threadpool_limits

from pyg_hsi.estimators.training.parallel import shared_map


def blas_threads(*_):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_maps_that_take_turns_give_numpy_its_threads_back():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        first, second = (shared_map(blas_threads, range(3), str) for _ in range(2))
        assert [next(first), next(second), *first] == [{1}] * 4
        assert len(list(second)) == 2
        assert blas_threads() == before
