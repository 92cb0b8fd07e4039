from types import SimpleNamespace

import pytest

from regsel.cli import console
from regsel.study import run, timing


@pytest.mark.parametrize(
    ("reports", "lines"),
    [
        pytest.param([(20, 1), (22, 3)], ["3% done, about 0:01:37 left"], id="compiling is not counted"),
        pytest.param([(1, 1), (12, 100)], [], id="finished work has no forecast"),
        pytest.param([(1, 1), (12, 99.9)], ["99% done, about 0:00:00 left"], id="nearly done"),
        pytest.param([(1, 50), (5, 90), (6, 2), (16, 12)], ["12% done, about 0:01:28 left"], id="new round"),
    ],
)
def test_a_log_forecasts_from_the_pace_of_the_work(monkeypatch, capsys, reports, lines):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(console, "time", clock)
    with console.progress("Trials") as update:
        for second, done in reports:
            clock.monotonic = lambda second=second: second
            update(done, 100)
    assert capsys.readouterr().err.splitlines() == [f"Trials: {line}" for line in lines]


def test_a_timing_run_never_reports_less_than_before(monkeypatch):
    run_tasks, reports = timing.run_tasks, []

    def with_a_growing_estimate(tasks, runner, workers, store, progress):
        progress(1, 2)
        progress(2, 10)
        run_tasks(tasks, runner, workers, store, progress)

    monkeypatch.setattr(timing, "run_tasks", with_a_growing_estimate)
    study = {"k": 1, "m": 3, "n": 20, "N": 4, "methods": ["BWE"], "cores": [1, 2]}
    run.run(study, progress=lambda done, total: reports.append(done / total))
    assert reports == sorted(reports) and reports[-1] == pytest.approx(1)
