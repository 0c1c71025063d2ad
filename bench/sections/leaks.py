"""What --profile leaks and a snapshot of the heap cost."""
import json

from bench.machine import REC_TRACE, dotnet_program
from bench.process import MEGABYTE, Process
from bench.recorders import RecTrace, new_file
from bench.results import Row, Section, Trial
from bench.sections import triage
from bench.workloads import ready

OBJECTS_PER_SECOND = 2_000_000  # The heap's size follows --seconds, so that a short run is small too.
COLLECTIONS = {"blocking": "collect 3", "background": "background 3"}


def cpu_s_of(app: Process, command: str) -> float:
    before = app.cpu_s()
    app.ask(command)
    return app.cpu_s() - before


def measure_service(trial: Trial) -> None:
    with triage.Service() as app:
        app.rate("plain", min(trial.seconds, triage.WARM_UP_S))
        with Process(app.wrk("plain", triage.LONGEST_LOAD_S)):
            before = app.work_in(trial.seconds / 2)
            for _ in range(trial.runs):
                with RecTrace("--profile", "leaks", "--pid", app.pid, program=[*app.pinned, REC_TRACE]) as recorder:
                    work, recorder_s = app.work_in(trial.seconds), recorder.cpu_s() - recorder.start_cpu_s
                    recorder.stop()
                after = app.work_in(trial.seconds / 2)
                usual = (before.cpu_s + after.cpu_s) / (before.useful_s + after.useful_s)
                before = after
                trial.add("lost", "service", 100 * (1 - usual * work.useful_s / (work.cpu_s + recorder_s)))


def measure_allocation(trial: Trial, app: Process) -> None:
    command = f"leak {max(round(4 * trial.seconds), 1)}"
    plain_s = cpu_s_of(app, command)
    before = json.loads(app.ask("release 0"))["allocatedBytes"]
    with RecTrace("--profile", "leaks", "--pid", app.pid) as recorder:
        recorded_s = cpu_s_of(app, command)
        gigabytes = (json.loads(app.ask("release 0"))["allocatedBytes"] - before) / MEGABYTE / 1024
        recorder.stop()
        trial.add("cpu", "allocating", 1000 * (recorded_s - plain_s) / gigabytes)
        trial.add("size", "allocating", recorder.file.stat().st_size / 1024 / gigabytes)


def measure_heap(trial: Trial, app: Process) -> None:
    for kind, command in COLLECTIONS.items():
        plain_s = cpu_s_of(app, command)
        with RecTrace("--profile", "leaks", "--pid", app.pid) as recorder:
            recorded_s = cpu_s_of(app, command)
            recorder.stop()
        trial.add("ratio", kind, recorded_s / plain_s)
        trial.add("added", kind, 1000 * (recorded_s - plain_s) / 3 / (OBJECTS_PER_SECOND * trial.seconds / 1e6))
    file, before_s = new_file(".nettrace"), app.cpu_s()
    with Process([REC_TRACE, "heap", "--pid", app.pid, "--output", file, "--json"], talks=True) as snapshot:
        assert snapshot.child.stdout
        millions = json.load(snapshot.child.stdout)["count"] / 1e6
        snapshot.wait()
    trial.add("cpu", "snapshot", 1000 * (app.cpu_s() - before_s) / millions)
    trial.add("size", "snapshot", file.stat().st_size / MEGABYTE / millions)
    trial.add("memory", "snapshot", snapshot.peak_rss_mb)
    file.unlink()


def measure(trial: Trial) -> None:
    measure_service(trial)
    with ready("dotnet", dotnet_program("tests/workloads/collector", "collector.dll")) as app:
        app.ask("leak 1")
        for _ in range(trial.runs):
            measure_allocation(trial, app)
        app.ask(f"pages {round(OBJECTS_PER_SECOND * trial.seconds)}")
        app.ask("collect 2")
        for _ in range(trial.runs):
            measure_heap(trial, app)


SECTIONS = [
    Section("leaks", "--profile leaks, and a snapshot of ten million objects", measure,
            [Row("Throughput that a saturated service loses", "lost/service", "%"),
             Row("The app's added CPU time for a GB allocated", "cpu/allocating", "ms"),
             Row("The trace for a GB allocated, of which 3 % stays", "size/allocating", "KB"),
             *(Row(f"CPU time of a full {kind} collection, recorded over not", f"ratio/{kind}", "×")
               for kind in COLLECTIONS),
             Row("What that adds to a background one, for a million objects", "added/background", "ms"),
             Row("The app's CPU time for a snapshot, for a million objects", "cpu/snapshot", "ms"),
             Row("The snapshot's file, for a million objects", "size/snapshot", "MB"),
             Row("Memory of `heap`", "memory/snapshot", "MB", at_most=1024)],
            runs=3, seconds=5),
]
