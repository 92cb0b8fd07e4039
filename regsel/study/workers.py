"""Starts a study's workers: a pool on this machine, with the kernels compiled first, or a Dask cluster."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from regsel.core.pool import Pool
from regsel.study.dispatch import Workers
from regsel.study.trials import WARM_UP, Done, Runner, TrialRange

if TYPE_CHECKING:
    from distributed import Client


def start_workers(runner: Runner, scheduler: "str | Client | None") -> AbstractContextManager[Workers]:
    if scheduler:
        from regsel.study.cluster import Cluster

        return Cluster(runner, scheduler)
    _compile_on_two_cores(runner)
    runner.warm_up()  # once here, not once in each worker
    return make_pool(runner, runner.plan.cores[0])


def _compile_on_two_cores(runner: Runner) -> None:
    """The exact search takes longest to compile, so a worker caches the other kernels meanwhile."""
    searching = tuple(series for series, method in runner.methods.items() if method.traits.exhaustive)
    others = tuple(series for series in runner.methods if series not in searching)
    if runner.plan.engine != "fast" or runner.plan.cores[0] == 1 or not searching or not others:
        return
    from regsel.core.compiling import announce, must_compile
    from regsel.engines.search.boxes import explore

    if must_compile(explore):
        announce()
        with make_pool(runner, 1) as pool:
            pool.submit(WARM_UP._replace(series=others))
            runner.warm_up(searching[:1])
            while pool.busy:
                pool.collect()


def make_pool(runner: Runner, cores: int) -> Pool[TrialRange, Done]:
    return Pool(runner, cores, runner.has_users_code)
