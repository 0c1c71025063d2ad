"""Where things are, what the machine is, and the namespaces in which the benchmark runs."""
import ctypes
import os
import platform
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = (ROOT / os.environ.get("BUILD", "build")).resolve()
REC_TRACE = Path(os.environ.get("REC_TRACE", BUILD / "rec-trace")).resolve()
BASELINE = Path(os.environ["BASELINE"]).resolve() if "BASELINE" in os.environ else None
DRIVERS = BUILD / "bench"
TMP = Path("/tmp")
SCRATCH = TMP / "bench-scratch"
TRACEFS = Path("/sys/kernel/tracing")


class BenchError(Exception):
    """A measurement could not be made."""


def output_of(*argv: str | Path) -> str:
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = (done.stderr.strip() or done.stdout.strip())[-600:]
        raise BenchError(f"{argv[0]} ended with status {done.returncode}: {said}")
    return done.stdout.strip()


@cache
def dotnet_program(project: str, assembly: str) -> Path:
    return Path(output_of(ROOT / "tests/build-dotnet", ROOT / project)) / assembly


@cache
def dotnet_trace() -> str:
    return output_of(ROOT / "tests/workloads/dotnet-trace")


def has_user_events() -> bool:
    return (TRACEFS / "user_events_data").exists()


def describe() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (f"{os.cpu_count()} CPUs ({model[1] if model else platform.machine()}), {gigabytes:.0f} GB, "
            f"Linux {platform.release()}; load average {os.getloadavg()[0]:.1f} at the start")


def make_tmp_private(folders: list[Path]) -> None:
    """Covers /tmp, all but these folders, with memory that goes when the mount namespace does.

    Perf maps and diagnostics sockets are named by pid, so they would collide with those of other PID namespaces.
    """
    kept = {path: os.open(path, os.O_PATH) for path in sorted(set(folders)) if TMP in path.parents}
    output_of("mount", "-t", "tmpfs", "-o", "size=75%", "tmpfs", TMP)
    for path, fd in kept.items():
        path.mkdir(parents=True, exist_ok=True)
        output_of("mount", "--no-canonicalize", "--bind", f"/proc/{os.getpid()}/fd/{fd}", path)
        os.close(fd)
    os.environ["TMPDIR"] = str(TMP)
    if not (TRACEFS / "events").exists():
        output_of("mount", "-t", "tracefs", "tracefs", TRACEFS)


@contextmanager
def bpf_statistics() -> Iterator[None]:
    """The kernel times BPF programs while a descriptor from BPF_ENABLE_STATS is open."""
    fd = ctypes.CDLL("libbpf.so.1", use_errno=True).bpf_enable_stats(0)
    if fd < 0:
        raise BenchError(f"cannot time BPF programs: {os.strerror(ctypes.get_errno())}")
    try:
        yield
    finally:
        os.close(fd)
