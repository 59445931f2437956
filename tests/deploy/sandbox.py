"""sandbox.py UNIT COMMAND...: run a command under a unit's limits on system calls and memory, without systemd.

A call that systemd would only refuse kills the process here, so that a new one is noticed.
"""

import ctypes
import errno
import mmap
import os
import re
import subprocess
import sys
from pathlib import Path

# seccomp.h
KILL, ERRNO, ALLOW, MASKED_EQUAL = 0x80000000, 0x00050000, 0x7FFF0000, 7
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p


def allowed_calls(unit):
    listing = subprocess.run(["systemd-analyze", "syscall-filter"], capture_output=True, text=True).stdout
    blocks = re.findall(r"(?m)^(@\S+)\n((?: .*\n)*)", listing)
    groups = {name: re.findall(r"(?m)^ +([@\w-]+)$", lines) for name, lines in blocks}

    def expand(names):
        return {call for name in names for call in (expand(groups[name]) if name[0] == "@" else [name])}

    calls = set()
    for minus, names in re.findall(r"(?m)^SystemCallFilter=(~?)(.*)", unit):
        calls = calls - expand(names.split()) if minus else calls | expand(names.split())
    return calls


def load_filter(otherwise, rules):
    context = ctypes.c_void_p(seccomp.seccomp_init(otherwise))
    for action, call, bits in rules:
        if (number := seccomp.seccomp_syscall_resolve_name(call.encode())) >= 0:
            has_bits = (ctypes.c_uint64 * 3)(2 | MASKED_EQUAL << 32, bits, bits)  # in the third argument
            assert seccomp.seccomp_rule_add_array(context, action, number, int(bits > 0), has_bits) == 0
    assert seccomp.seccomp_load(context) == 0


if __name__ == "__main__":
    calls = allowed_calls(Path(sys.argv[1]).read_text())
    # MemoryDenyWriteExecute, as systemd does it.
    writable_code = [("mmap", mmap.PROT_EXEC | mmap.PROT_WRITE), ("mprotect", mmap.PROT_EXEC)]
    load_filter(ALLOW, [(KILL, call, bits) for call, bits in writable_code])
    # OpenBLAS asks for NUMA placement, and does without.
    load_filter(KILL, [*((ALLOW, call, 0) for call in calls), (ERRNO | errno.EPERM, "mbind", 0)])
    os.execv(sys.argv[2], sys.argv[2:])
