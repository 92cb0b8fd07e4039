"""Whole studies through the command and through Python, beside the same work in R."""

import os
import tempfile
from pathlib import Path

from timing import REGSEL, ROOT, SHARED, best_seconds, print_table, r_has, run_command

import regsel
from regsel.core.pool import available_cores

TABLE1, HASTIE = ROOT / "configs/table1.yaml", ROOT / "configs/hastie-low.yaml"


def against_r(run):
    table1 = SHARED / "peers/table1.R"
    if not table1.exists():
        print(f"Skipping Table 1 in R: there is no {table1}.\n")
    leaps, rows = r_has("leaps"), []
    for name, config, trials, script in [
        ("Table 1", TABLE1, 1000, table1),
        ("Table 1", TABLE1, 10_000, table1),
        ("hastie-low", HASTIE, 1000, ROOT / "experiments/hastie_low.R"),
    ]:
        seconds, memory = run_command([*run, config, "-N", trials], 5)
        python = best_seconds(lambda: regsel.run(config, N=trials, seed=77))  # noqa: B023
        row = [name, trials, f"{seconds:.2f}", f"{memory:.0f}", f"{python:.2f}", "–", "–"]
        if leaps and script.exists():
            peer, _ = run_command(["Rscript", script, trials, available_cores()], 1 if trials > 1000 else 2)
            row[-2:] = f"{peer:.1f}", f"{peer / seconds:.1f}"
        rows.append(row)
    print_table("Studies", ["study", "N", "command, s", "MB", "Python, warm, s", "R, s", "R / command"], rows)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        run = [*REGSEL, "run", "--fresh", "--seed", 77, "--out", Path(scratch, "out")]
        cold = os.environ | {"NUMBA_CACHE_DIR": str(Path(scratch, "cache"))}
        first, memory = run_command([*run, TABLE1], 1, env=cold)
        against_r(run)
    study = {"k": 5, "m": 14, "N": 50_000, "cores": 1}
    few, many = (best_seconds(lambda: regsel.run(study, n=n)) for n in (100, 100_000))  # noqa: B023
    rows = [
        ["The first run of Table 1, which compiles", f"{first:.1f} s, {memory:.0f} MB"],
        ["A trial at n = 100,000 over one at n = 100", f"{many / few:.2f}"],
    ]
    print_table("Other figures", ["what", "measured"], rows)


if __name__ == "__main__":
    main()
