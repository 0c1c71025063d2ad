"""`diagnose` on two recordings of the sample shop, one ten times the other, and TraceEvent opening the larger."""
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.machine import REC_TRACE, ROOT, SCRATCH, dotnet_program, output_of
from bench.process import MEGABYTE, Process
from bench.recorders import RATE_HZ, RecTrace
from bench.results import Row, Section, Trial, each
from bench.workloads import ready

LARGE_MB = 100
INCIDENTS = "exceptions gc large-objects lock many-calls"
INCIDENT_S, HEALTHY_S = 0.1, 0.4
SMALL, LARGE, THEIRS = f"diagnose, {LARGE_MB // 10} MB", f"diagnose, {LARGE_MB} MB", f"TraceEvent, {LARGE_MB} MB"


@contextmanager
def busy_shop() -> Iterator[Process]:
    """Some customers visit every page with pauses, and others the ordinary pages without."""
    world = dotnet_program("tests/workloads/store/world", "World.dll")
    with ready("dotnet", world) as patient, ready("dotnet", world) as hasty:
        services = json.loads(patient.ask("address"))["url"]
        with ready("dotnet", dotnet_program("tests/workloads/store", "Store.dll"), services) as shop:
            url = json.loads(shop.ask("on"))["url"]
            patient.ask(f"begin load {url} 0")
            hasty.ask(f"begin saturate {url} 0")
            yield shop


def have_incidents(shop: Process) -> None:
    for command, seconds in ((f"on {INCIDENTS}", INCIDENT_S), ("on", HEALTHY_S)):
        shop.ask(command)
        time.sleep(seconds)


def record(shop: Process, megabytes: int, folder: Path) -> Path:
    with RecTrace("--profile", "triage,requests", "--frequency", RATE_HZ, "--pid", shop.pid,
                  "--max-size", f"{megabytes}MB") as recorder:
        while recorder.child.poll() is None:
            have_incidents(shop)
        if recorder.child.returncode or recorder.file.stat().st_size < 0.9 * megabytes * MEGABYTE:
            raise recorder.failure(f"did not record {megabytes} MB")
        return recorder.file.rename(folder / f"shop-{megabytes}.nettrace")


def describe(file: Path) -> str:
    info, requests = (json.loads(output_of(REC_TRACE, verb, "--json", file)) for verb in ("info", "requests"))
    megabytes = file.stat().st_size / MEGABYTE
    return f"{info['eventCount']:,} events and {requests['count']:,} requests in {megabytes:.1f} MB"


def measure(trial: Trial) -> None:
    with busy_shop() as shop:
        warm_at = time.monotonic() + trial.seconds
        while time.monotonic() < warm_at:
            have_incidents(shop)
        large, small = record(shop, LARGE_MB, SCRATCH), record(shop, LARGE_MB // 10, SCRATCH)
    trial.notes.append(f"The files have {describe(large)}, and {describe(small)}.")
    oracle = ROOT / "tests/oracle/oracle"
    output_of(oracle, "open", small)  # Builds it.
    commands: dict[str, list[object]] = {SMALL: [REC_TRACE, "diagnose", small], LARGE: [REC_TRACE, "diagnose", large],
                                         THEIRS: [oracle, "open", large]}
    for name in trial.interleave(list(commands)):
        with Process(commands[name]) as reader:
            reader.wait()
        trial.add("cpu", name, reader.total_cpu_s)
        trial.add("wall", name, reader.wall_s)
        trial.add("peak", name, reader.peak_rss_mb)


CLOCKS = {"cpu": "CPU time", "wall": "Wall time"}
SECTIONS = [
    Section("diagnose", "The diagnosis of a large file", measure, [
        *(row for clock, label in CLOCKS.items() for row in (
            *each(label, clock, "s", [LARGE, THEIRS]),
            Row(f"{label}: diagnose ÷ TraceEvent", f"{clock}/{LARGE}", over=f"{clock}/{THEIRS}", at_most=0.2),
            Row(f"{label}: ten times the trace", f"{clock}/{LARGE}", over=f"{clock}/{SMALL}", at_most=10))),
        Row(f"Peak RSS: {LARGE}", f"peak/{LARGE}", "MB", at_most=300),
        *each("Peak RSS", "peak", "MB", [THEIRS]),
    ], runs=5, seconds=10),
]
