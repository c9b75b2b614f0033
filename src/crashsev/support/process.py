"""Setting up the process of a command or a stage."""

import atexit
import gc
import os
import signal
import sys
from pathlib import Path

# Each library picks its kernels by processor, and they round differently. A network's training
# amplifies that as far as a new seed would. MKL alone also looks at the maker, and only its
# COMPATIBLE path is the same on Intel and AMD.
_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ONEDNN_DEFAULT_FPMATH_MODE": "STRICT",
    "MKL_CBWR": "COMPATIBLE",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def start() -> None:
    """Call before the numerical libraries load."""
    spin_only_briefly()
    # Imports make a million objects that are never garbage. Searching them, and again on the way
    # out, would take a fifth of a short command's time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Scratch files go.


def spin_only_briefly() -> None:
    """Idle threads that spin for long make LightGBM crawl on a busy machine."""
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")


def pin_instruction_set() -> None:
    """Round alike on every x86-64 processor that has AVX2. Call before the libraries load."""
    processor = Path("/proc/cpuinfo")
    if processor.is_file() and "avx2" in processor.read_text().split():
        os.environ.pop("NPY_ENABLE_CPU_FEATURES", None)  # NumPy refuses to be given both.
        os.environ.update(_AVX2)
