"""Keep freed memory for the next large message, and give it back to the system now and then.

Left alone, glibc returns each large block at once, and the kernel must clear and map every page again
for the next. That is a fifth of the cost of a 10 MB message. Other C libraries have no such settings.
"""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # malloc.h
_LARGEST_FROM_HEAP = 32 << 20  # The most that mallopt(3) allows.
_MOST_KEPT = 1 << 30

_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "gnu_get_libc_version")


def keep(size: int) -> None:
    if _IS_GLIBC:
        _libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_FROM_HEAP)
        _libc.mallopt(_M_TRIM_THRESHOLD, min(size, _MOST_KEPT))


def give_back() -> None:
    if _IS_GLIBC:
        _libc.malloc_trim(ctypes.c_size_t(0))
