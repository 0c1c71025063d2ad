"""The workloads that are hard on a recorder: context switches, a flood of events, many short processes."""
import os
import shutil
import time
from collections.abc import Sequence
from functools import partial

from bench.machine import DRIVERS, ROOT, SCRATCH, BenchError
from bench.process import Process
from bench.recorders import COLLECT, OURS, PERF_DWARF, PERF_G, Perf, RecTrace, listener, sampler
from bench.results import Row, Section, Trial, each
from bench.workloads import FLOOD_EVENT, FLOOD_PROVIDER, flooder, ready

EVENTS_PER_SECOND = 250_000  # Of --seconds; the flood runs as fast as it can.
SOURCES_PER_SECOND = 5
BUILT_FOLDERS = ["base", "events", "image", "nettrace-*", "symbolize", "trace", "unwind"]
SWITCHES = "perf sched_switch -g"
BUILD_RECORDERS = [OURS, PERF_G, PERF_DWARF]


def measure_switches(trial: Trial) -> None:
    """On one CPU, so that every pass is a switch. perf is cheapest when it watches the CPU rather than the threads."""
    cpu = max(os.sched_getaffinity(0))
    with ready("taskset", "--cpu-list", cpu, DRIVERS / "load", "ping-pong") as app:
        def trip_ns(seconds: float) -> float:
            return float(app.ask(str(seconds * 1000)))

        for name in trial.interleave([OURS, SWITCHES]):
            before_ns = trip_ns(trial.seconds / 2)
            with (RecTrace("--off-cpu", "--pid", app.pid) if name == OURS
                  else Perf("--event=sched:sched_switch", "-g", f"--cpu={cpu}")) as recorder:
                recorded_ns = trip_ns(trial.seconds)
                recorder.stop()
                if name == OURS and not recorder.info()["shortWaits"]:
                    raise BenchError("rec-trace counted none of the ping-pong's waits")
            alone_ns = (before_ns + trip_ns(trial.seconds / 2)) / 2
            trial.add("slowdown", name, 100 * (recorded_ns / alone_ns - 1))
            trial.add("added", name, (recorded_ns - alone_ns) / 2)


def flood(trial: Trial, name: str, count: int) -> None:
    with flooder() as app, listener(name, app.pid, FLOOD_PROVIDER) as recorder:
        app.ask("events 1")  # Returns once the provider is enabled.
        started = time.monotonic()
        app.ask(f"events {count - 1}")
        elapsed_s = time.monotonic() - started
        if name == COLLECT:  # Without a terminal, it ends only with its target.
            app.close_input()
            recorder.wait()
        else:
            recorder.stop()
        info = recorder.info()
    held = min(info["stacks"], sum(event["count"] for event in info["events"] if event["name"] == FLOOD_EVENT))
    trial.add("held", name, 100 * held / count)
    trial.add("held per second", name, held / elapsed_s)


def measure_events(trial: Trial) -> None:
    for name in trial.interleave([OURS, COLLECT]):
        flood(trial, name, round(trial.seconds * EVENTS_PER_SECOND))


def compiler(objects: Sequence[str]) -> Process:
    """A build of some of rec-trace's own files, which waits for a line of input."""
    shutil.rmtree(SCRATCH / "build", ignore_errors=True)
    return Process(["sh", "-c", 'read -r _ && exec "$@"', "sh", "make", "-s", f"-j{os.cpu_count()}", "-C", ROOT,
                    f"BUILD={SCRATCH}/build", *objects])


def measure_build(recorders: Sequence[str], trial: Trial) -> None:
    sources = sorted(source for folder in BUILT_FOLDERS for source in ROOT.glob(f"{folder}/*.c"))
    objects = [f"{SCRATCH}/build/release/{source.relative_to(ROOT).with_suffix('.o')}"
               for source in sources[:max(1, round(trial.seconds * SOURCES_PER_SECOND))]]
    for name in trial.interleave(recorders):
        with compiler(objects) as make, \
                RecTrace("--profile", "cpu-sampling") if name == OURS else sampler(name, make.pid) as recorder:
            make.tell("go")
            make.wait()
            recorder.stop()
            trial.add("build", name, make.total_cpu_s)
            trial.add("recorder", name, 100 * (recorder.total_cpu_s + recorder.naming_cost()[0]) / make.total_cpu_s)
            trial.add("bytes", name, recorder.bytes_per_sample())
            if name == OURS:
                info = recorder.info()
                trial.add("whole", name, 100 * info["wholeStacks"] / info["stacks"])


def build_rows(recorders: Sequence[str], most_share: float | None = None) -> list[Row]:
    share = "Recorder's CPU from start to names, of the build's"
    return [*each("The build's CPU time", "build", "s", recorders),
            Row(f"{share}: {OURS}", f"recorder/{OURS}", "%", at_most=most_share),
            *each(share, "recorder", "%", [name for name in recorders if name != OURS]),
            *each("Bytes per sample", "bytes", "", recorders),
            Row(f"Bytes per sample: {OURS} ÷ {PERF_G}", f"bytes/{OURS}", over=f"bytes/{PERF_G}", at_most=1),
            Row(f"Whole stacks, by its own count: {OURS}", f"whole/{OURS}", "%", at_least=99)]


SECTIONS = [
    Section("switches", "Pipe ping-pong with --off-cpu", measure_switches, [
        *each("Slowdown", "slowdown", "%", [OURS, SWITCHES]), *each("Added to a switch", "added", "ns", [OURS, SWITCHES]),
        Row(f"Slowdown: {OURS} ÷ perf", f"slowdown/{OURS}", over=f"slowdown/{SWITCHES}", at_most=0.5),
    ], runs=5, seconds=0.5),
    Section("events", "A flood of .NET events with stacks", measure_events, [
        *each("Events held", "held", "%", [OURS, COLLECT]),
        *each("Events held a second", "held per second", "", [OURS, COLLECT]),
        Row(f"Events held: {OURS} ÷ {COLLECT}", f"held/{OURS}", over=f"held/{COLLECT}", at_least=1),
    ], runs=3, seconds=4),
    Section("build", "A short parallel C build", partial(measure_build, BUILD_RECORDERS), build_rows(BUILD_RECORDERS),
            runs=3, seconds=3),
    Section("long-build", "A parallel C build that the recorder's start does not dominate",
            partial(measure_build, [OURS, PERF_G]), build_rows([OURS, PERF_G], most_share=3), runs=2, seconds=30),
]
