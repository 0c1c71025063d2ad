"""The parts of rec-trace at full speed: the pipeline by replay, the writer, and the report of a large file."""
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.machine import DRIVERS, REC_TRACE, SCRATCH, dotnet_trace, output_of
from bench.process import MEGABYTE, Process
from bench.recorders import OURS, QUIET_DOTNET, RATE_HZ, RecTrace
from bench.results import Row, Section, Trial, each
from bench.workloads import DEEP_FRAMES, FLOOD_PROVIDER, Service, flooder, service

TARGET_CPUS = 512
REPORTED_CPUS = 128
TARGET_EVENTS_HZ = 500_000
TARGET_WRITER_HZ = 20_000_000
CAPTURE_HZ = 4000
CAPTURED_EVENTS = 20_000
EVENT_CAPTURE_S = 2
COUNTED_CAPTURE_S = 5
THEIR_REPORT = "dotnet-trace report"


def replayer(kind: str, rate: int, seconds: float, *options: object, under: Sequence[object] = ()) -> RecTrace:
    return RecTrace(*options, program=[*under, DRIVERS / "replay", kind, rate, round(rate * seconds)])


def play(driver: RecTrace) -> Any:
    cost = json.loads(driver.ask("go"))
    driver.wait()
    return cost


@contextmanager
def replayed_samples(app: Service, seconds: float, cpus: int = TARGET_CPUS) -> Iterator[tuple[Any, Path]]:
    with replayer("samples", cpus * RATE_HZ, seconds, "--profile", "cpu-sampling", "--pid", app.pid,
                  "--frequency", CAPTURE_HZ, "--duration", f"{round(seconds * 1000)}ms") as driver:
        with app.load():
            driver.read_line()
        yield play(driver), driver.file


def replay_events(seconds: float) -> Any:
    with flooder() as app, replayer("events", TARGET_EVENTS_HZ, seconds, "--providers", f"*{FLOOD_PROVIDER}",
                                    "--pid", app.pid, "--duration", EVENT_CAPTURE_S) as driver:
        app.ask(f"events {CAPTURED_EVENTS}")
        driver.read_line()
        return play(driver)


def measure_replay(trial: Trial) -> None:
    with service(trial.seconds) as app:
        for _ in range(trial.runs):
            with replayed_samples(app, trial.seconds) as (samples, _file):
                trial.add("cpus", "samples", samples["stacks"] * 1e9 / samples["threadNs"] / RATE_HZ)
                trial.add("captured", "samples", samples["captured"])
                trial.add("whole", "samples", 100 * samples["wholeStacks"] / samples["stacks"])
            for kind, cost, rate in (("samples", samples, TARGET_CPUS * RATE_HZ),
                                     ("events", replay_events(trial.seconds), TARGET_EVENTS_HZ)):
                trial.add("thread rate", kind, cost["stacks"] * 1e9 / cost["threadNs"])
                trial.add("process rate", kind, cost["stacks"] * 1e9 / cost["processNs"])
                trial.add("lost", kind, max(cost["lost"], round(rate * trial.seconds) - cost["stacks"]))


def measure_instructions(trial: Trial) -> None:
    counts = SCRATCH / "callgrind.out"
    callgrind = ["valgrind", "--quiet", "--tool=callgrind", "--instr-atstart=no", f"--callgrind-out-file={counts}"]
    for workload, depth in (("service", 0), ("deep", DEEP_FRAMES)):
        with service(COUNTED_CAPTURE_S, depth) as app:
            for _ in range(trial.runs):
                with replayer("samples", TARGET_CPUS * RATE_HZ, trial.seconds, "--profile", "cpu-sampling", "--pid",
                              app.pid, "--duration", COUNTED_CAPTURE_S, under=callgrind) as driver:
                    with app.load():
                        driver.read_line()
                    cost = play(driver)
                total = re.findall(r"^totals: (\d+)", counts.read_text(), re.MULTILINE)
                trial.add("instructions", workload, sum(map(int, total)) / cost["stacks"])


def measure_writer(trial: Trial) -> None:
    count = round(trial.seconds * TARGET_WRITER_HZ)
    for _ in range(trial.runs):
        cost = json.loads(output_of(DRIVERS / "writer", str(count)))
        trial.add("rate", "writer", count * 1000 / cost["cpuNs"])
        trial.add("bytes", "writer", cost["bytes"] / count)


def measure_report(trial: Trial) -> None:
    with service(trial.seconds) as app, replayed_samples(app, trial.seconds, REPORTED_CPUS) as (cost, file):
        trial.notes.append(f"The file has {cost['stacks']:,} samples in {file.stat().st_size / MEGABYTE:.0f} MB.")
        commands: dict[str, list[object]] = {OURS: [REC_TRACE, "report", file],
                                             THEIR_REPORT: [dotnet_trace(), "report", file, "topN"]}
        for name in trial.interleave(list(commands)):
            with Process(commands[name], QUIET_DOTNET) as report:
                report.watch_memory(interval_s=0.005)
                report.wait()
            trial.add("time", name, report.wall_s)
            trial.add("peak", name, report.peak_mb)


SECTIONS = [
    Section("replay", "The pipeline, by replay", measure_replay, [
        Row("Busy CPUs at 1 kHz that one recorder keeps up with", "cpus/samples", at_least=TARGET_CPUS),
        Row("Samples a CPU-second of the pipeline's thread", "thread rate/samples"),
        Row("Samples a CPU-second of all threads", "process rate/samples"),
        Row("Samples captured for the replay", "captured/samples"),
        Row("Whole stacks among those replayed", "whole/samples", "%", at_least=99),
        Row("Events with stacks a CPU-second of the pipeline's thread", "thread rate/events", at_least=TARGET_EVENTS_HZ),
        Row("Events with stacks a CPU-second of all threads", "process rate/events"),
        Row("Samples fed but not written", "lost/samples", at_most=0),
        Row("Events fed but not written", "lost/events", at_most=0),
    ], runs=3, seconds=3),
    Section("instructions", "The pipeline's instructions, by callgrind", measure_instructions,
            each("Instructions for a sample", "instructions", "", ["service", "deep"]), runs=2, seconds=0.2),
    Section("writer", "The writer alone", measure_writer, [
        Row("Events a CPU-second", "rate/writer", "million", at_least=TARGET_WRITER_HZ / 1e6),
        Row("Bytes per event", "bytes/writer"),
    ], runs=5, seconds=1),
    Section("report", "The report of a large file", measure_report, [
        *each("Time", "time", "s", [OURS, THEIR_REPORT]), *each("Peak RssAnon", "peak", "MB", [OURS, THEIR_REPORT]),
        Row(f"Time: {THEIR_REPORT} ÷ {OURS}", f"time/{THEIR_REPORT}", over=f"time/{OURS}", at_least=10),
        Row(f"Memory: {OURS} ÷ {THEIR_REPORT}", f"peak/{OURS}", over=f"peak/{THEIR_REPORT}", at_most=0.1),
    ], runs=2, seconds=4),
]
