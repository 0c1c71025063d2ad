"""rec-trace and its peers behind one interface. Entering a recorder's `with` block waits until it records."""
import json
import os
import re
import select
import signal
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from bench import stacks
from bench.machine import BASELINE, REC_TRACE, SCRATCH, BenchError, dotnet_trace, output_of
from bench.process import Process, serials

RATE_HZ = 1000
SETTLE_S = 2  # Longer than rec-trace's merge window, so that every stage is at work.
OURS, FLOOR, PERF_G, PERF_DWARF, PERF_ZSTD = "rec-trace", "perf", "perf -g", "perf dwarf", "perf -g -z"
OURS_PERF, RELEASED = "rec-trace --sampler perf", "rec-trace 0.1.0"
COLLECT, COLLECT_LINUX = "dotnet-trace collect", "collect-linux"
PERF_OPTIONS: dict[str, list[str]] = {FLOOR: [], PERF_G: ["-g"], PERF_DWARF: ["--call-graph", "dwarf"],
                                      PERF_ZSTD: ["-g", "-z"]}
QUIET_DOTNET = {"DOTNET_EnableDiagnostics": "0"}

Self = TypeVar("Self", bound="Recorder")


def new_file(suffix: str) -> Path:
    return SCRATCH / f"recording-{next(serials)}{suffix}"


class Recorder(Process):
    """One that writes a .nettrace file."""
    file: Path
    start_s = start_cpu_s = stop_s = 0.0

    def __enter__(self: Self) -> Self:
        try:
            self.wait_until(self.is_recording)
        except BenchError:
            self.__exit__()
            raise
        self.start_s, self.start_cpu_s = time.monotonic() - self.started, self.cpu_s()
        return self

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.file.unlink(missing_ok=True)

    def is_recording(self) -> bool:
        raise NotImplementedError

    def stop(self) -> None:
        asked = time.monotonic()
        os.kill(self.pid, signal.SIGINT)
        self.wait()
        self.stop_s = time.monotonic() - asked

    def naming_cost(self) -> tuple[float, float]:
        """The CPU and wall seconds that it takes after the stop to have names."""
        return 0, 0

    def info(self) -> Any:
        return json.loads(output_of(REC_TRACE, "info", "--json", self.file))

    def count_samples(self) -> int:
        return sum(process["samples"] for process in self.info()["processes"])

    def bytes_per_sample(self) -> float:
        return self.file.stat().st_size / self.count_samples()

    def read_stacks(self) -> stacks.Stacks:
        return stacks.from_trace(self.file)


class RecTrace(Recorder):
    def __init__(self, *options: object, program: Sequence[object] = (REC_TRACE,)) -> None:
        self.file = new_file(".nettrace")
        super().__init__([*program, *options, "-o", self.file], talks=True)

    def is_recording(self) -> bool:
        return "Recording started" in self.log.read_text(errors="replace")


class DotnetTrace(Recorder):
    def __init__(self, verb: str, pid: int, *options: object) -> None:
        self.file, self.verb = new_file(".nettrace"), verb
        super().__init__([dotnet_trace(), verb, "--process-id", pid, *options, "-o", self.file], QUIET_DOTNET)

    def is_recording(self) -> bool:
        """Neither verb says so."""
        return self.file.exists() if self.verb == "collect" else self.perf_ring_bytes() > 0


class Perf(Recorder):
    """Without build ids and BPF events, which cost it time at the start and the end, and with large rings."""

    def __init__(self, *options: object) -> None:
        self.file = new_file(".data")
        commands, self.commands = os.pipe()
        self.answers, answers = os.pipe()
        os.write(self.commands, b"enable\n")
        super().__init__(["perf", "record", "--no-buildid", "--no-buildid-cache", "--no-bpf-event", "--mmap-pages=8M",
                          "--delay=-1", f"--control=fd:{commands},{answers}", *options, "-o", self.file],
                         fds=(commands, answers))
        os.close(commands)
        os.close(answers)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        os.close(self.commands)
        os.close(self.answers)

    def is_recording(self) -> bool:
        return bool(select.select([self.answers], [], [], 0)[0]) and b"ack" in os.read(self.answers, 16)

    def let_run(self, may_run: bool) -> None:
        os.write(self.commands, b"enable\n" if may_run else b"disable\n")
        os.read(self.answers, 16)

    def script(self) -> list[str]:
        return ["perf", "script", "--no-inline", "--fields=tid,ip,sym,dso", "-i", str(self.file)]

    def naming_cost(self) -> tuple[float, float]:
        with Process(self.script()) as script:
            script.wait()
        return script.total_cpu_s, script.wall_s

    def count_samples(self) -> int:
        found = re.search(r"SAMPLE events:\s*(\d+)", output_of("perf", "report", "--stats", "-i", self.file))
        return int(found[1]) if found else 0

    def read_stacks(self) -> stacks.Stacks:
        return stacks.from_perf_script(output_of(*self.script()))


def sampler(name: str, pid: int, rate_hz: int = RATE_HZ) -> Recorder:
    """That recorder, taking CPU samples of one process and nothing else."""
    if name in (OURS, OURS_PERF, RELEASED):
        return RecTrace("--profile", "cpu-sampling", "--frequency", rate_hz, "--pid", pid,
                        *(["--sampler", "perf"] if name == OURS_PERF else []),
                        program=[BASELINE if name == RELEASED else REC_TRACE])
    if name == COLLECT_LINUX:
        return DotnetTrace("collect-linux", pid, "--profile", "cpu-sampling")
    return Perf("--event=cpu-clock", f"--count={10**9 // rate_hz}", *PERF_OPTIONS[name], "--pid", pid)


def listener(name: str, pid: int, provider: str) -> Recorder:
    """That recorder, taking one provider's events with their stacks."""
    if name == OURS:
        return RecTrace("--providers", f"*{provider}", "--pid", pid)
    return DotnetTrace(name.split()[-1], pid, "--providers", f"{provider}:0xffffffffffffffff:5")
