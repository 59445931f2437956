"""CPU time and memory of processes."""

import os
import re
import time
from pathlib import Path


def cpu_seconds(*pids):
    """From each process's own clock, as clock_getcpuclockid(3) names it. /proc counts in steps of 10 ms."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def megabytes(*pids, measure="Pss"):
    """Pss counts a shared page once over all who share it. VmHWM is a process's peak."""
    file = "smaps_rollup" if measure == "Pss" else "status"
    texts = (Path(f"/proc/{pid}/{file}").read_text() for pid in pids)
    return sum(int(re.search(rf"(?m)^{measure}:\s+(\d+)", text)[1]) for text in texts) / 1024


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else 'an unnamed CPU'}"
