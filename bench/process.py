"""A child process, and what it costs."""
import itertools
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from bench.machine import SCRATCH, BenchError

PATIENCE_S = 300
POLL_S = 0.005
MEGABYTE = 2**20

Self = TypeVar("Self", bound="Process")
serials = itertools.count()


class Process:
    """Leaving its `with` block kills it and its group. Standard error, and output unless it talks, go to a log."""

    def __init__(self, argv: Sequence[object], env: Mapping[str, str] | None = None, talks: bool = False,
                 fds: Sequence[int] = ()) -> None:
        self.name = Path(str(argv[0])).name
        self.log = SCRATCH / f"{self.name}-{next(serials)}.log"
        self.peak_mb = self.peak_rss_mb = self.total_cpu_s = self.wall_s = 0.0
        self.started = time.monotonic()
        with self.log.open("w") as log:
            self.child = subprocess.Popen([str(word) for word in argv], env={**os.environ, **(env or {})}, text=True,
                                          stdin=subprocess.PIPE, stdout=subprocess.PIPE if talks else log, stderr=log,
                                          pass_fds=fds, start_new_session=True)
        self.pid = self.child.pid
        self.proc = Path(f"/proc/{self.pid}")

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.log.unlink(missing_ok=True)

    def kill(self) -> None:
        if self.child.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
            self.child.wait()

    def failure(self, what: str) -> BenchError:
        return BenchError(f"{self.name} {what}: {self.log.read_text(errors='replace')[-600:].strip()}")

    def read_line(self) -> str:
        assert self.child.stdout
        line: str = self.child.stdout.readline()
        if not line:
            raise self.failure("ended early")
        return line.strip()

    def tell(self, line: str) -> None:
        print(line, file=self.child.stdin, flush=True)

    def ask(self, line: str) -> str:
        self.tell(line)
        return self.read_line()

    def close_input(self) -> None:
        assert self.child.stdin
        self.child.stdin.close()

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            if self.child.poll() is not None or time.monotonic() > deadline:
                raise self.failure("did not get ready")
            time.sleep(POLL_S)

    def wait(self) -> None:
        """Sets wall_s, peak_rss_mb and total_cpu_s, which include the children that it waited for."""
        watchdog = threading.Timer(PATIENCE_S, os.killpg, (self.pid, signal.SIGKILL))
        watchdog.daemon = True
        watchdog.start()
        _, status, usage = os.wait4(self.pid, 0)
        watchdog.cancel()
        self.wall_s = time.monotonic() - self.started
        self.total_cpu_s = usage.ru_utime + usage.ru_stime
        self.peak_rss_mb = usage.ru_maxrss / 1024
        self.child.returncode = os.waitstatus_to_exitcode(status)
        if self.child.returncode not in (0, -signal.SIGINT):
            raise self.failure(f"ended with status {self.child.returncode}")

    def cpu_s(self) -> float:
        """So far, of all its threads. The clock is the one that clock_getcpuclockid gives."""
        return time.clock_gettime((~self.pid << 3) | 2)

    def threads_cpu_s(self, names: Sequence[str]) -> float:
        """So far, of the living threads that have those names."""
        total_ns = 0
        for thread in (self.proc / "task").iterdir():
            with suppress(OSError):
                if (thread / "comm").read_text().strip() in names:
                    total_ns += int((thread / "schedstat").read_text().split()[0])
        return total_ns / 1e9

    def let_run(self, may_run: bool) -> None:
        os.kill(self.pid, signal.SIGCONT if may_run else signal.SIGSTOP)

    def watch_memory(self, interval_s: float = 0.02) -> None:
        """Keeps peak_mb at the highest RssAnon from now on."""
        def watch() -> None:
            with suppress(OSError):
                while found := re.search(r"RssAnon:\s*(\d+)", (self.proc / "status").read_text()):
                    self.peak_mb = max(self.peak_mb, int(found[1]) / 1024)
                    time.sleep(interval_s)
        threading.Thread(target=watch, daemon=True).start()

    def bpf_total(self, id_key: str, key: str) -> int:
        """Sums a figure of fdinfo over its distinct BPF programs or maps."""
        by_id = {}
        for path in (self.proc / "fdinfo").iterdir():
            with suppress(OSError):
                fields = dict(re.findall(r"(\w+):\s*(\d+)", path.read_text()))
                if id_key in fields and key in fields:
                    by_id[fields[id_key]] = int(fields[key])
        return sum(by_id.values())

    def bpf_s(self) -> float:
        return self.bpf_total("prog_id", "run_time_ns") / 1e9

    def perf_ring_bytes(self) -> int:
        rings = re.findall(r"^(\w+)-(\w+) .*\[perf_event\]$", (self.proc / "maps").read_text(), re.MULTILINE)
        return sum(int(end, 16) - int(start, 16) for start, end in rings)

    def kernel_buffers_mb(self) -> float:
        return (self.perf_ring_bytes() + self.bpf_total("map_id", "memlock")) / MEGABYTE
