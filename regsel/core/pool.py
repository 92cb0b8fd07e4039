"""A process pool that notices when a worker dies, and leaves none behind."""

import ctypes
import gc
import math
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from regsel.core.errors import InputError, RegselError

_PR_SET_PDEATHSIG, _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = 1, -1, -3  # from the C headers


class Outcome(NamedTuple):
    task: Any
    value: Any = None
    died: bool = False  # the worker ended before it answered


def available_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may use, given its CPU affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroups 2, then 1
        with suppress(OSError, ValueError):  # no such file, or the quota "max"
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in files).split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores


def map_tasks(
    function: Callable[[Any], Any],
    tasks: Sequence[Hashable],
    cores: int,
    progress: Callable[[float, float], None] | None = None,
) -> list[Any]:
    """`function` of each of the distinct tasks, in order. Compile kernels first, or each worker will."""
    values = {}
    with closing(_outcomes(function, deque(tasks), min(cores, len(tasks)))) as outcomes:
        for outcome in outcomes:
            if outcome.died:
                raise RegselError("A worker was killed, perhaps for lack of memory. Try fewer --cores.")
            values[outcome.task] = outcome.value
            if progress:
                progress(len(values), len(tasks))
    return [values[task] for task in tasks]


def _outcomes(function: Callable[[Any], Any], waiting: deque[Hashable], cores: int) -> Generator[Outcome]:
    if cores <= 1:
        yield from (Outcome(task, function(task)) for task in waiting)
        return
    with Pool(function, cores) as pool:
        while waiting or pool.busy:
            while waiting and pool.idle:
                pool.submit(waiting.popleft())
            yield from pool.collect()


class Pool:
    """Workers that each apply `function` to one task at a time, so that no task waits behind a slow one."""

    task_seconds = 0.2

    def __init__(self, function: Callable[[Any], Any], size: int) -> None:
        import multiprocess

        self.size = size
        self._function = function
        self._context = multiprocess.get_context(os.environ.get("REGSEL_START_METHOD") or _start_method())
        self._processes: dict[Any, Any] = {}  # by our end of the worker's pipe
        self._tasks: dict[Any, Any] = {}  # likewise, for the busy ones

    def __enter__(self) -> Self:
        from threadpoolctl import threadpool_limits

        # Forked workers inherit the limit, which saves each of them a search for the libraries.
        self._limits = threadpool_limits(1)
        return self

    def __exit__(self, *_: object) -> None:
        for pipe in list(self._processes):
            self._bury(pipe)
        self._limits.restore_original_limits()

    @property
    def busy(self) -> int:
        return len(self._tasks)

    @property
    def idle(self) -> int:
        return self.size - self.busy

    def submit(self, task: Any) -> None:
        """Give `task` to an idle worker."""
        pipe = next((pipe for pipe in self._processes if pipe not in self._tasks), None) or self._start()
        self._tasks[pipe] = task
        with suppress(OSError):  # `collect` reports a dead worker
            _send(pipe, task)

    def collect(self, timeout: float | None = None) -> list[Outcome]:
        """Wait for some tasks to end. A task's exception is raised here."""
        from multiprocess.connection import wait

        ready = wait([*self._tasks, *(self._processes[pipe].sentinel for pipe in self._tasks)], timeout)
        ended = [pipe for pipe in self._tasks if pipe in ready or self._processes[pipe].sentinel in ready]
        return [self._receive(pipe) for pipe in ended]

    def _receive(self, pipe: Any) -> Outcome:
        task = self._tasks.pop(pipe)
        with suppress(EOFError, ConnectionError):
            if pipe.poll():
                value = pickle.loads(pipe.recv_bytes())
                if isinstance(value, Exception):
                    raise value
                return Outcome(task, value)
        self._bury(pipe)
        return Outcome(task, died=True)

    def _start(self) -> Any:
        ours, theirs = self._context.Pipe()
        spawned = self._context.get_start_method() != "fork"
        function = pack(self._function) if spawned else self._function
        process = self._context.Process(target=_serve, args=(theirs, function))
        process.start()
        theirs.close()
        self._processes[ours] = process
        return ours

    def _bury(self, pipe: Any) -> None:
        process = self._processes.pop(pipe)
        with suppress(AttributeError, OSError):  # there are no groups here, or it has not made its own yet
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()
        pipe.close()


def _start_method() -> str:
    """Forking saves half a second, but GNU OpenMP does not survive it."""
    with suppress(KeyError, ValueError):  # numba is not loaded, or has started no threads
        if sys.modules["numba"].threading_layer() == "omp":
            return "spawn"
    return "fork" if sys.platform == "linux" else "spawn"


def pack(function: Any) -> bytes:
    """A pickle that carries the code of a user's function, for workers that cannot import it."""
    import cloudpickle

    try:
        return cloudpickle.dumps(function)
    except Exception as error:
        raise InputError(
            f"A method cannot be sent to the workers: {error}. Create such objects inside the function."
        ) from None


def keep_freed_memory() -> None:
    """Each batch frees what the next needs. Handing it back each time can cost a third of a run."""
    if mallopt := sys.platform == "linux" and getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)


def _serve(pipe: Any, function: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)  # so that whatever a task starts can be ended with it
    if sys.platform == "linux":  # unlike the thread below, this works while a task holds the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    keep_freed_memory()
    gc.freeze()  # the parent's objects stay shared, and tasks' garbage is collected as usual
    gc.set_threshold(2000)
    os.dup2(2, 1)  # whatever a task prints stays out of the results
    # For libraries that load from now on.
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"))
    if isinstance(function, bytes):  # a spawned worker inherits nothing
        from threadpoolctl import threadpool_limits

        try:
            function = pickle.loads(function)
        except RegselError as error:
            return _send(pipe, error)
        threadpool_limits(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            task = pickle.loads(pipe.recv_bytes())
            try:
                value = function(task)
            except Exception as error:
                value = error
            _send(pipe, value)


def _send(pipe: Any, value: Any) -> None:
    pipe.send_bytes(pickle.dumps(value))  # `send` would use dill, which is slower, and tasks are plain data


def _end_with_parent() -> None:
    import multiprocess

    multiprocess.parent_process().join()
    os._exit(1)
