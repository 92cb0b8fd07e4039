"""What the benchmarks share."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from regsel.report.document import Table, to_markdown

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
REGSEL = [sys.executable, "-m", "regsel"]


def best_seconds(function, repeats=3):
    """The least wall time of some calls: other load only ever adds to it."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def run_command(argv, repeats=3, **options):
    """The least wall time of a command, and the peak memory in MB of its largest process."""
    peaks = []

    def once():
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(list(map(str, argv)), **quiet | options)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, argv)
        peaks.append(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))

    return best_seconds(once, repeats), max(peaks)


def r_has(package):
    """Whether R and this package of it are installed. Says so if not."""
    probe = ["Rscript", "-e", f"library({package})"]
    if shutil.which("Rscript") and subprocess.run(probe, capture_output=True).returncode == 0:
        return True
    print(f"Skipping the comparison with R's {package}, which is not installed.\n")
    return False


def print_table(title, header, rows):
    print(to_markdown(Table(title, header, [list(map(str, row)) for row in rows])), end="\n\n", flush=True)
