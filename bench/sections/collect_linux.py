"""Beside `dotnet-trace collect-linux`, which needs user_events: on this kernel if it has them, else in the guest."""
import json
import os
import shlex
import sys
import time

from bench import stacks
from bench.machine import (BUILD, ROOT, SCRATCH, TMP, BenchError, dotnet_program, dotnet_trace, has_user_events,
                           output_of)
from bench.recorders import COLLECT_LINUX, OURS, sampler
from bench.results import Row, Section, Trial, each
from bench.sections.stress import flood
from bench.workloads import service

BOTH = [OURS, COLLECT_LINUX]
EVENTS_PER_SECOND, MAX_EVENTS = 2000, 20_000
DISTORTED_BY_EMULATION = ("cpu/", "stop/", "held per second/")
NO_GUEST = "REC_TRACE_BENCH_NO_GUEST"


def compare(trial: Trial) -> None:
    with service(trial.seconds, for_peers=True) as app:
        for name in trial.interleave(BOTH):
            with sampler(name, app.pid) as recorder:
                recorder.watch_memory(interval_s=0.1)
                with app.load():
                    time.sleep(trial.seconds / 2)
                    half_mb = recorder.peak_mb
                    time.sleep(trial.seconds / 2)
                    trial.add("growth", name, (recorder.peak_mb - half_mb) * 120 / trial.seconds)
                recorder.stop()
                found = recorder.read_stacks()
                trial.add("whole", name, stacks.whole_percent(found))
                trial.add("named", name, stacks.named_percent(found))
                samples = sum(found.values())
                trial.add("bytes", name, recorder.file.stat().st_size / samples)
                trial.add("cpu", name, (recorder.total_cpu_s - recorder.start_cpu_s) * 1e6 / samples)
                trial.add("peak", name, recorder.peak_mb)
                trial.add("stop", name, recorder.stop_s)
    for name in trial.interleave(BOTH):
        flood(trial, name, min(round(trial.seconds * EVENTS_PER_SECOND), MAX_EVENTS))


def compare_in_guest(trial: Trial) -> None:
    # The guest cannot write to the cache.
    dotnet_trace()
    dotnet_program("bench/service", "service.dll")
    dotnet_program("tests/workloads/dotnet", "workload.dll")
    output_of(ROOT / "tests/build-dotnet", ROOT / "tests/oracle", "-p:TraceEventVersion=3.2.8")

    job, results = SCRATCH / "job", TMP / "bench-guest/results.json"
    job.write_text(shlex.join(["env", f"{NO_GUEST}=1", f"PYTHONPATH={ROOT}", sys.executable, "-B", "-m", "bench",
                               "collect-linux", "--no-build", f"--runs={trial.runs}", f"--seconds={trial.seconds}",
                               f"--json={results}"]) + " >&2 || test -s results.json\n")
    output_of("env", f"BUILD={BUILD}", ROOT / "tests/guest/run", job, results.parent)
    section = json.loads(results.read_text())["sections"][0]
    trial.series.update((key, values) for key, values in section["series"].items()
                        if not key.startswith(DISTORTED_BY_EMULATION))
    trial.notes.append("This kernel lacks user_events, which collect-linux needs. Both recorders ran in an emulated "
                       "guest, where times mean nothing.")
    if section["error"]:
        raise BenchError(f"in the guest: {section['error']}")


def measure(trial: Trial) -> None:
    if has_user_events():
        compare(trial)
    elif NO_GUEST in os.environ:
        raise BenchError("the kernel lacks user_events")
    else:
        compare_in_guest(trial)


def ratio(label: str, key: str, at_most: float | None = None, at_least: float | None = None) -> Row:
    return Row(f"{label}: {OURS} ÷ {COLLECT_LINUX}", f"{key}/{OURS}", over=f"{key}/{COLLECT_LINUX}", at_most=at_most,
               at_least=at_least)


SECTIONS = [Section("collect-linux", "Beside collect-linux", measure, [
    ratio("Recorder's CPU per sample", "cpu", at_most=0.5), ratio("Stop to finished file", "stop", at_most=0.1),
    *each("Bytes per sample", "bytes", "", BOTH),
    *each("Peak RssAnon", "peak", "MB", BOTH), ratio("Peak RssAnon", "peak", at_most=0.8),
    *each("Its growth a minute, in the second half", "growth", "MB", BOTH),
    *each("Whole stacks", "whole", "%", BOTH), ratio("Whole stacks", "whole", at_least=1),
    *each("Named managed frames", "named", "%", BOTH), ratio("Named managed frames", "named", at_least=1),
    *each("Events held", "held", "%", BOTH), ratio("Events held", "held", at_least=1),
], runs=1, seconds=60)]
