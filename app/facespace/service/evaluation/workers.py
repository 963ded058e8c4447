"""Where the work runs: in this process, in several, or on a Dask cluster, all through joblib."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from facespace.errors import InvalidRequest

CONNECT_SECONDS = 10


@contextmanager
def workers(jobs: int, cluster: str | None) -> Iterator[int]:
    """Choose where parallel_map runs in this thread, and give the number of workers there."""
    import joblib

    if cluster is None:
        with joblib.parallel_config("loky", n_jobs=jobs, inner_max_num_threads=1):
            yield jobs
        return
    with _connect(cluster) as client:
        threads = sum(client.nthreads().values())
        if threads == 0:
            raise InvalidRequest(f"The cluster at {cluster} has no workers. Start `dask worker`.")
        # joblib would run a single job here instead of sending it.
        with joblib.parallel_config("dask", n_jobs=max(2, threads), client=client):
            yield threads


def parallel_starmap(function: Callable[..., Any], calls: Iterable[Iterable[Any]]) -> Iterator[Any]:
    """Results in the order of the calls, each as soon as it is ready."""
    from joblib import Parallel, delayed

    yield from Parallel(return_as="generator")(delayed(function)(*call) for call in calls)


def parallel_map(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    return parallel_starmap(function, zip(items))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InvalidRequest(
            "A cluster needs Dask. In your clone of Facespace, run: pip install '.[cluster]'"
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InvalidRequest(
            f"No Dask scheduler answered at {address} ({error}). Give the address that "
            "`dask scheduler` printed, such as tcp://HOST:8786."
        ) from None
