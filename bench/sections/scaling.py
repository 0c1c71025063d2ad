"""How rec-trace's cost grows with ten times the rate, the processes, the threads and the duration."""
import time
from dataclasses import dataclass, replace

from bench.recorders import RATE_HZ, SETTLE_S, RecTrace
from bench.results import Row, Section, Trial
from bench.workloads import spinners


@dataclass(frozen=True)
class Shape:
    rate_hz: int = RATE_HZ
    processes: int = 4
    threads: int = 4  # In each process.
    lengths: int = 1


BASE = Shape()
GROWN = {"rate": replace(BASE, rate_hz=10 * BASE.rate_hz), "processes": replace(BASE, processes=10 * BASE.processes),
         "threads": replace(BASE, threads=10 * BASE.threads), "duration": replace(BASE, lengths=10)}
MEASURES = [("Recorder's CPU a second", "cpu", "ms"), ("Peak RssAnon", "peak", "MB"), ("File a second", "file", "KB"),
            ("Stop to finished file", "stop", "s")]


def measure(trial: Trial) -> None:
    for name, shape in trial.interleave([("base", BASE), *GROWN.items()]):
        with spinners(shape.processes, shape.threads), \
                RecTrace("--profile", "cpu-sampling", "--frequency", shape.rate_hz) as recorder:
            recorder.watch_memory()
            time.sleep(SETTLE_S)
            cpu_s, size, seconds = recorder.cpu_s(), recorder.file.stat().st_size, trial.seconds * shape.lengths
            time.sleep(seconds)
            trial.add("cpu", name, (recorder.cpu_s() - cpu_s) * 1000 / seconds)
            trial.add("file", name, (recorder.file.stat().st_size - size) / 1024 / seconds)
            recorder.stop()
            trial.add("peak", name, recorder.peak_mb)
            trial.add("stop", name, recorder.stop_s)
            lost = recorder.info()["lost"]
        if lost:
            trial.notes.append(f"A run of `{name}` lost {lost} samples.")


def rows(label: str, key: str, unit: str) -> list[Row]:
    return [Row(f"{label}: {BASE.processes} processes of {BASE.threads} threads", f"{key}/base", unit),
            *(Row(f"{label}: ten times the {name}", f"{key}/{name}", over=f"{key}/base") for name in GROWN)]


SECTIONS = [Section("scaling", "Ten times as much", measure, [row for kind in MEASURES for row in rows(*kind)],
                    runs=2, seconds=2)]
