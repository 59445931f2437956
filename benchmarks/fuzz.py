"""Fuzz one parser with coverage guidance. Needs `pip install atheris`.

    python -m benchmarks.fuzz NAME FOLDER [SECONDS]

FOLDER keeps the inputs found, and any that crashes or takes over five seconds.
"""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["filterd"]):
    from tests.support.parsers import PARSERS


def main():
    if len(sys.argv) < 3 or sys.argv[1] not in PARSERS:
        sys.exit(f"{__doc__}\nNAME is one of: {' '.join(PARSERS)}")
    parse, seeds = PARSERS[sys.argv[1]]
    folder, seconds = Path(sys.argv[2]), [*sys.argv[3:], 600][0]
    (folder / "inputs").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / "inputs" / f"seed{number}").write_bytes(seed)
    # atheris itself grows with every run, so only single allocations are limited.
    options = [
        f"-max_total_time={seconds}",
        "-timeout=5",
        "-rss_limit_mb=0",
        "-malloc_limit_mb=1024",
        "-max_len=30000",
        f"-artifact_prefix={folder}/",
    ]
    atheris.Setup([sys.argv[0], *options, str(folder / "inputs")], lambda data: parse(data) and None)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
