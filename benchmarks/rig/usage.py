"""CPU time and memory of processes, from /proc."""

import os
import re
from pathlib import Path


def cpu_seconds(*pids):
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split() for pid in pids]
    return sum(int(field[11]) + int(field[12]) for field in fields) / os.sysconf("SC_CLK_TCK")


def megabytes(*pids, measure="Pss"):
    """Pss counts a shared page once over all who share it. VmHWM is a process's peak."""
    file = "smaps_rollup" if measure == "Pss" else "status"
    texts = (Path(f"/proc/{pid}/{file}").read_text() for pid in pids)
    return sum(int(re.search(rf"(?m)^{measure}:\s+(\d+)", text)[1]) for text in texts) / 1024


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else 'an unnamed CPU'}"
