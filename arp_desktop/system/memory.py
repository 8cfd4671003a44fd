"""Keeping the process small. Only glibc has these calls, so elsewhere they do nothing."""

import ctypes
import gc
import platform

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Before any thread starts. Each would get a heap of its own, which is never fully given back."""
    if _has_glibc():
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def release_unused_memory() -> None:
    """glibc keeps what is freed in the middle of its heap until it is asked for it."""
    gc.collect()
    if _has_glibc():
        ctypes.CDLL(None).malloc_trim(0)


def _has_glibc() -> bool:
    return platform.system() == "Linux" and platform.libc_ver()[0] == "glibc"
