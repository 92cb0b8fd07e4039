"""A Dask cluster in the place of the process pool."""

import pickle
import queue
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import regsel
from regsel.core.errors import InputError, RegselError
from regsel.core.pool import Outcome, keep_freed_memory, pack

_CONNECT_SECONDS = 10
_loaded: dict[str, Callable[[Any], Any]] = {}  # on a worker: the current run's function


class Cluster:
    task_seconds = 0.7

    def __init__(self, function: Callable[[Any], Any], scheduler: Any) -> None:
        """`scheduler` is an address or a Client."""
        self._function, self._scheduler = function, scheduler
        self._tasks: dict[Any, Any] = {}  # by future
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._token = uuid.uuid4().hex
        self.size = 1

    def __enter__(self) -> Self:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "A cluster needs Dask. Install regsel with its extra, as regsel[cluster]."
            ) from None
        self._own = isinstance(self._scheduler, str)
        try:
            self._client = (
                Client(self._scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
                if self._own
                else self._scheduler
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self._scheduler}: {error}. Check the address."
            ) from None
        self._job = None
        try:
            self._client.run(_version_check())
            # A task, unlike scattered data, is computed again if the worker that holds it is lost.
            self._job = self._client.submit(bytes, pack(self._function), key=f"regsel-job-{self._token}")
            self._count_threads()
        except BaseException as error:
            self.__exit__()
            raise InputError(str(error)) if isinstance(error, ImportError) else error from None
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            if self._own:
                self._client.close(timeout=1)
            else:
                self._client.cancel([*self._tasks, *([self._job] if self._job else [])])

    @property
    def busy(self) -> int:
        return len(self._tasks)

    @property
    def idle(self) -> int:
        return 2 * self.size - self.busy  # a second task for each thread hides the round trip

    def submit(self, task: Any) -> None:
        future = self._client.submit(_entry_point(), self._job, self._token, pickle.dumps(task), pure=False)
        self._tasks[future] = task
        future.add_done_callback(self._ended.put)

    def collect(self, timeout: float | None = None) -> list[Outcome]:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            if time.monotonic() - self._counted > 2:  # workers come and go
                self._count_threads()
            future = self._ended.get(timeout=timeout)
            task = self._tasks.pop(future)
            return [Outcome(task, future.result())]
        except queue.Empty:
            return []
        except ImportError as error:
            raise InputError(f"A Dask worker cannot run this study: {error}") from None
        except KilledWorker:
            return [Outcome(task, died=True)]
        except (CancelledError, OSError) as error:
            raise RegselError(
                f"The Dask scheduler was lost ({error}). Run the same command to resume."
            ) from None

    def _count_threads(self) -> None:
        self._counted = time.monotonic()
        self.size = max(1, sum(self._client.nthreads().values()))


def _version_check() -> Callable[[], None]:
    """Local functions are pickled whole, so this runs on a worker with any regsel, or none."""
    wanted = regsel.__version__

    def check() -> None:
        try:
            from regsel import __version__ as found
        except ImportError:
            found = "none"
        if found != wanted:
            raise ImportError(
                f"A Dask worker has regsel {found}, not {wanted}. Install the same on every worker."
            )

    return check


def _entry_point() -> Callable[[bytes, str, bytes], Any]:
    check = _version_check()

    def regsel_trials(job: bytes, token: str, task: bytes) -> Any:
        check()  # the worker may have joined since the start
        from regsel.study.cluster import serve

        return serve(job, token, task)

    return regsel_trials


def serve(job: bytes, token: str, task: bytes) -> Any:
    function = _loaded.get(token)
    if function is None:
        from threadpoolctl import threadpool_limits

        function = pickle.loads(job)
        threadpool_limits(1)
        keep_freed_memory()
        _loaded.clear()
        _loaded[token] = function
    return function(pickle.loads(task))
