"""Keeping the process small. Only glibc has these calls, so elsewhere they do nothing."""

import ctypes
import gc
import platform
import sys

def release_unused_memory() -> None:
    """glibc keeps what is freed in the middle of its heap until it is asked for it."""
    gc.collect()
    if _has_glibc():
        ctypes.CDLL(None).malloc_trim(0)


def _has_glibc() -> bool:
    return platform.system() == "Linux" and platform.libc_ver()[0] == "glibc"


if sys.platform == "win32":
    import ctypes

    class _Counters(ctypes.Structure):
        """PROCESS_MEMORY_COUNTERS"""

        _fields_ = (
            ("size", ctypes.c_uint32),
            ("page_faults", ctypes.c_uint32),
            ("peak_working_set", ctypes.c_size_t),
            ("others", ctypes.c_size_t * 7),
        )

    def peak_memory() -> int:
        counters, this_process = _Counters(), ctypes.c_void_p(-1)
        ask = ctypes.windll.kernel32.K32GetProcessMemoryInfo
        ask(this_process, ctypes.byref(counters), ctypes.sizeof(counters))
        return int(counters.peak_working_set)

elif sys.platform == "linux":
    from pathlib import Path

    def peak_memory() -> int:
        # Here getrusage would start from the peak of the process that started this one.
        status = Path("/proc/self/status").read_bytes()
        return int(status.partition(b"VmHWM:")[2].split()[0]) * 1024

else:
    import resource

    def peak_memory() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
