"""File size, memory, and the waits at the start and the end, on the service."""
import time
from contextlib import ExitStack

from bench.recorders import OURS, PERF_DWARF, PERF_G, PERF_ZSTD, RecTrace, sampler
from bench.results import Row, Section, Trial, each
from bench.workloads import service, services

MAX_DWARF_S = 2  # Its samples all have one size, and fill the scratch folder fast.
MAX_WAIT_S = 0.3


def measure_size(trial: Trial) -> None:
    with services(trial.seconds) as apps:
        for names in trial.interleave([[OURS], [PERF_G, PERF_ZSTD], [PERF_DWARF]]):
            app = apps.of(names[0])
            with ExitStack() as stack:
                recorders = {name: stack.enter_context(sampler(name, app.pid)) for name in names}
                with app.load():
                    time.sleep(min(trial.seconds, MAX_DWARF_S) if PERF_DWARF in names else trial.seconds)
                for name, recorder in recorders.items():
                    recorder.stop()
                    trial.add("bytes", name, recorder.bytes_per_sample())


def measure_memory(trial: Trial) -> None:
    """Side by side, since one recorder's memory does not depend on the other's."""
    with service(trial.seconds) as app:
        for _ in range(trial.runs):
            with app.load(), RecTrace("--pid", app.pid) as ours, sampler(PERF_G, app.pid) as theirs:
                ours.watch_memory()
                theirs.watch_memory()
                time.sleep(trial.seconds)
                for name, recorder in ((OURS, ours), (PERF_G, theirs)):
                    trial.add("buffers", name, recorder.kernel_buffers_mb())
                    recorder.stop()
                    trial.add("peak", name, recorder.peak_mb)
                trial.add("stop", OURS, ours.stop_s)


def measure_latency(trial: Trial) -> None:
    with services(trial.seconds) as apps:
        for name in trial.interleave([OURS, PERF_G]):
            app = apps.of(name)
            with app.load(), RecTrace("--pid", app.pid) if name == OURS else sampler(name, app.pid) as recorder:
                time.sleep(trial.seconds)
                recorder.stop()
                trial.add("start", name, recorder.start_s)
                trial.add("stop", name, recorder.stop_s + recorder.naming_cost()[1])


SECTIONS = [
    Section("size", "File size", measure_size, [
        *each("Bytes per sample", "bytes", "", [OURS, PERF_G, PERF_ZSTD, PERF_DWARF]),
        Row(f"{OURS} ÷ {PERF_G}", f"bytes/{OURS}", over=f"bytes/{PERF_G}", at_most=0.35),
    ], runs=2, seconds=30),
    Section("memory", "Memory", measure_memory, [
        Row(f"Peak RssAnon: {OURS}", f"peak/{OURS}", "MB", at_most=48),
        Row(f"Peak RssAnon: {PERF_G}, without names", f"peak/{PERF_G}", "MB"),
        *each("Kernel buffers", "buffers", "MB", [OURS, PERF_G]),
        Row(f"Stop to finished file, at this length: {OURS}", f"stop/{OURS}", "s", at_most=MAX_WAIT_S),
    ], runs=1, seconds=60),
    Section("latency", "Start and stop", measure_latency, [
        Row(f"Start to recording: {OURS}", f"start/{OURS}", "s", at_most=MAX_WAIT_S),
        Row(f"Start to recording: {PERF_G}", f"start/{PERF_G}", "s"),
        Row(f"Stop to finished file: {OURS}", f"stop/{OURS}", "s", at_most=MAX_WAIT_S),
        Row(f"Stop to the end of perf script: {PERF_G}", f"stop/{PERF_G}", "s"),
    ], runs=5, seconds=1),
]
