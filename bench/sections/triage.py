"""What --profile triage takes from a saturated service.

wrk has one CPU, and the others are for the service and the recorder.
"""
import os
import re
import urllib.request
from dataclasses import dataclass

from bench.machine import REC_TRACE, BenchError, dotnet_program, output_of
from bench.process import PATIENCE_S, Process
from bench.recorders import RecTrace
from bench.results import Row, Section, Trial, each

ROUTES = ["plain", "throwing", "wasteful"]
WARM_UP_S = 6
# Promotes hot methods at once. With one CPU the runtime would otherwise go on compiling for a minute.
QUICK_TIERING = {"DOTNET_TC_CallCountingDelayMs": "0", "DOTNET_TieredPGO": "0"}
UNWATCHED = {"DOTNET_hostBuilder__reloadConfigOnChange": "false"}  # Or it follows every file below its folder.
# Enough that its threads never run out of work, and spin.
CONNECTIONS = 64


@dataclass
class Load:
    per_second: float
    useful_s: float  # The time that the service gives for the work itself.
    cpu_s: float


class Service(Process):
    def __init__(self) -> None:
        cpus = sorted(os.sched_getaffinity(0))
        self.load_cpu = cpus[-1]
        self.pinned = ["taskset", "-c", ",".join(map(str, cpus[:-1] or cpus))]
        super().__init__([*self.pinned, "dotnet", dotnet_program("bench/service", "service.dll")],
                         QUICK_TIERING | UNWATCHED, talks=True)
        self.url = self.read_line()

    def useful_s(self) -> float:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self.url}/useful", timeout=PATIENCE_S) as response:
            return float(response.read())

    def load(self, route: str, seconds: float) -> Load:
        useful_s, cpu_s = self.useful_s(), self.cpu_s()
        said = output_of("taskset", "-c", str(self.load_cpu), "wrk", "-t1", f"-c{CONNECTIONS}",
                         f"-d{max(round(seconds), 1)}", f"{self.url}/quotes/{route}")
        rate = re.search(r"Requests/sec:\s*([\d.]+)", said)
        load = Load(float(rate[1]) if rate else 0, self.useful_s() - useful_s, self.cpu_s() - cpu_s)
        if not load.useful_s or "Non-2xx" in said:
            raise BenchError(f"wrk got too few answers, or errors: {said}")
        return load


def record(trial: Trial, app: Service, route: str, subject: str, before: Load) -> Load:
    """Compares a recording with the loads before and after it, and returns the latter."""
    cpu_s = app.cpu_s()
    with RecTrace("--profile", "triage", "--pid", app.pid, program=[*app.pinned, REC_TRACE]) as recorder:
        load = app.load(route, trial.seconds)
        cpu_s, during_s = app.cpu_s() - cpu_s, recorder.cpu_s() - recorder.start_cpu_s
        recorder.stop()
    after = app.load(route, trial.seconds / 5)
    needed_s = load.useful_s * (before.cpu_s + after.cpu_s) / (before.useful_s + after.useful_s)
    trial.add("rate", subject, (before.per_second + after.per_second) / 2)
    trial.add("lost", subject, 100 * (1 - needed_s / (cpu_s + during_s)))
    trial.add("recorder", subject, 100 * during_s / (cpu_s + during_s))
    trial.add("outside", subject, 1000 * (recorder.total_cpu_s - during_s))
    trial.add("share", subject, 100 * (cpu_s + during_s) / trial.seconds)
    return after


def measure(trial: Trial) -> None:
    with Service() as app:
        for route in ROUTES:
            app.load(route, min(trial.seconds, WARM_UP_S if route == ROUTES[0] else 1))
            before = app.load(route, trial.seconds / 5)
            if route == ROUTES[0]:
                before = record(trial, app, route, "first", before)
            for _ in range(trial.runs):
                before = record(trial, app, route, route, before)


SUBJECTS = ["first", *ROUTES]
SECTIONS = [
    Section("triage", "A saturated service under --profile triage", measure,
            [*(Row(f"Throughput lost: {subject}", f"lost/{subject}", "%", at_most=5) for subject in SUBJECTS),
             *each("The recorder's part of that", "recorder", "%", SUBJECTS),
             *each("The recorder's CPU time before and after", "outside", "ms", SUBJECTS),
             *each("Of one CPU, the two had", "share", "%", SUBJECTS),
             *(Row(f"Requests a second, unrecorded: {route}", f"rate/{route}", at_least=5000) for route in ROUTES)],
            runs=3, seconds=20),
]
