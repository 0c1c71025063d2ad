"""What --profile triage takes from a saturated service.

wrk has one CPU, and the others are for the service and the recorder.
"""
import os
import re
from dataclasses import dataclass

from bench.machine import REC_TRACE, BenchError, dotnet_program, output_of
from bench.process import Process
from bench.recorders import RecTrace
from bench.results import Row, Section, Trial, each
from bench.workloads import CONNECTIONS

ROUTES = ["plain", "throwing", "wasteful"]
WARM_UP_S = 6
START_S = 2  # In which floods are recorded in full, and the recorder reads symbols.
USUAL_S = 20
# Promotes hot methods at once. With one CPU the runtime would otherwise go on compiling for a minute.
QUICK_TIERING = {"DOTNET_TC_CallCountingDelayMs": "0", "DOTNET_TieredPGO": "0"}


@dataclass
class Load:
    per_second: float
    app_us: float  # CPU time for a request.
    recorder_us: float


def apply_load(url: str, cpu: int, seconds: float, app: Process, recorder: Process | None = None) -> Load:
    def cpu_s() -> tuple[float, float]:
        return app.cpu_s(), recorder.cpu_s() if recorder else 0

    before = cpu_s()
    said = output_of("taskset", "-c", str(cpu), "wrk", "-t1", f"-c{CONNECTIONS}", f"-d{max(round(seconds), 1)}", url)
    after = cpu_s()
    count, rate = re.search(r"(\d+) requests in", said), re.search(r"Requests/sec:\s*([\d.]+)", said)
    if not count or not rate or count[1] == "0" or "Non-2xx" in said:
        raise BenchError(f"wrk got no answers, or errors: {said}")
    return Load(float(rate[1]), *((end - start) * 1e6 / int(count[1]) for start, end in zip(before, after)))


def measure(trial: Trial) -> None:
    """Each recording is compared with the mean of the loads before and after it."""
    cpus = sorted(os.sched_getaffinity(0))
    pinned = ["taskset", "-c", ",".join(map(str, cpus[:-1] or cpus))]
    with Process([*pinned, "dotnet", dotnet_program("bench/service", "service.dll")], QUICK_TIERING, talks=True) as app:
        base = app.read_line()
        for route in ROUTES:
            url = f"{base}/quotes/{route}"
            apply_load(url, cpus[-1], min(trial.seconds, WARM_UP_S if route == ROUTES[0] else 1), app)
            before = apply_load(url, cpus[-1], trial.seconds / 3, app)
            for _ in range(trial.runs):
                with RecTrace("--profile", "triage", "--pid", app.pid, program=[*pinned, REC_TRACE]) as recorder:
                    start = apply_load(url, cpus[-1], START_S, app, recorder)
                    steady = apply_load(url, cpus[-1], trial.seconds, app, recorder)
                    recorder.stop()
                after = apply_load(url, cpus[-1], trial.seconds / 3, app)
                alone_rate, alone_us = (before.per_second + after.per_second) / 2, (before.app_us + after.app_us) / 2
                start_lost, steady_lost = (100 * (1 - load.per_second / alone_rate) for load in (start, steady))
                trial.add("rate", route, alone_rate)
                trial.add("steady", route, steady_lost)
                trial.add("usual", route, (start_lost * START_S + steady_lost * (USUAL_S - START_S)) / USUAL_S)
                trial.add("cpu", route, 100 * ((steady.app_us + steady.recorder_us) / alone_us - 1))
                trial.add("recorder", route, 100 * steady.recorder_us / alone_us)
                before = after


def judged(label: str, measure_name: str) -> list[Row]:
    return [Row(f"{label}: {route}", f"{measure_name}/{route}", "%", at_most=5) for route in ROUTES]


SECTIONS = [
    Section("triage", "A saturated service under --profile triage", measure,
            [*judged(f"Throughput lost after the first {START_S} s", "steady"),
             *judged(f"Throughput lost over {USUAL_S} s, the start included", "usual"),
             *(Row(f"Requests a second, unrecorded: {route}", f"rate/{route}", at_least=5000) for route in ROUTES),
             *each("CPU added to a request, with the recorder's", "cpu", "%", ROUTES),
             *each("The recorder's part of that", "recorder", "%", ROUTES)], runs=3, seconds=9),
]
