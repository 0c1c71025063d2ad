"""What --profile triage, and samples or waits alone, take from a saturated service.

wrk has one CPU, and the others are for the service and the recorder.
"""
import os
import re
import time
import urllib.request
from dataclasses import dataclass

from bench.machine import REC_TRACE, BenchError, dotnet_program, output_of
from bench.process import PATIENCE_S, Process
from bench.recorders import RecTrace
from bench.results import Row, Section, Trial, each

ROUTES = ["plain", "throwing", "wasteful"]
SOURCES = ["--profile=cpu-sampling", "--off-cpu"]
WARM_UP_S = 6
LONGEST_LOAD_S = 86400
# Promotes hot methods at once. With one CPU the runtime would otherwise go on compiling for a minute.
QUICK_TIERING = {"DOTNET_TC_CallCountingDelayMs": "0", "DOTNET_TieredPGO": "0"}
UNWATCHED = {"DOTNET_hostBuilder__reloadConfigOnChange": "false"}  # Or it follows every file below its folder.
# Enough that its threads never run out of work, and spin.
CONNECTIONS = 64


@dataclass(frozen=True)
class Work:
    useful_s: float  # The time that the service gives for the work itself.
    cpu_s: float

    def __sub__(self, earlier: "Work") -> "Work":
        return Work(self.useful_s - earlier.useful_s, self.cpu_s - earlier.cpu_s)


class Service(Process):
    def __init__(self) -> None:
        cpus = sorted(os.sched_getaffinity(0))
        self.load_cpu = cpus[-1]
        self.pinned = ["taskset", "-c", ",".join(map(str, cpus[:-1] or cpus))]
        super().__init__([*self.pinned, "dotnet", dotnet_program("bench/service", "service.dll")],
                         QUICK_TIERING | UNWATCHED, talks=True)
        self.url = self.read_line()

    def work(self) -> Work:
        """So far."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self.url}/useful", timeout=PATIENCE_S) as response:
            return Work(float(response.read()), self.cpu_s())

    def work_in(self, seconds: float) -> Work:
        start = self.work()
        time.sleep(seconds)
        return self.work() - start

    def wrk(self, route: str, seconds: float) -> list[str]:
        return ["taskset", "-c", str(self.load_cpu), "wrk", "-t1", f"-c{CONNECTIONS}", f"-d{max(round(seconds), 1)}",
                f"{self.url}/quotes/{route}"]

    def rate(self, route: str, seconds: float) -> float:
        said = output_of(*self.wrk(route, seconds))
        rate = re.search(r"Requests/sec:\s*([\d.]+)", said)
        if not rate or not float(rate[1]) or "Non-2xx" in said:
            raise BenchError(f"wrk got too few answers, or errors: {said}")
        return float(rate[1])


def record(trial: Trial, app: Service, subject: str, before: Work, option: str = "--profile=triage") -> Work:
    """Compares a recording with the work before and after it, and returns the latter. The load goes on throughout."""
    start = app.work()
    with RecTrace(option, "--pid", app.pid, program=[*app.pinned, REC_TRACE]) as recorder:
        time.sleep(trial.seconds)
        work, during_s = app.work() - start, recorder.cpu_s() - recorder.start_cpu_s
        recorder.stop()
    whole = app.work() - start
    after = app.work_in(trial.seconds / 4)
    usual = (before.cpu_s + after.cpu_s) / (before.useful_s + after.useful_s)
    trial.add("lost", subject, 100 * (1 - usual * work.useful_s / (work.cpu_s + during_s)))
    trial.add("recorder", subject, 100 * during_s / (work.cpu_s + during_s))
    trial.add("whole", subject, 100 * (1 - usual * whole.useful_s / (whole.cpu_s + recorder.total_cpu_s)))
    trial.add("share", subject, 100 * (whole.cpu_s + recorder.total_cpu_s) / recorder.wall_s)
    return after


def measure(trial: Trial) -> None:
    with Service() as app:
        for route in ROUTES:
            app.rate(route, min(trial.seconds, WARM_UP_S if route == ROUTES[0] else 1))
            trial.add("rate", route, app.rate(route, trial.seconds / 10))
            with Process(app.wrk(route, LONGEST_LOAD_S)):
                before = app.work_in(trial.seconds / 4)
                if route == ROUTES[0]:
                    before = record(trial, app, "first", before)
                for _ in range(trial.runs):
                    before = record(trial, app, route, before)


def measure_slowdown(trial: Trial) -> None:
    with Service() as app:
        app.rate("plain", WARM_UP_S)
        with Process(app.wrk("plain", LONGEST_LOAD_S)):
            before = record(trial, app, "first", app.work_in(trial.seconds / 4), SOURCES[0])
            for option in trial.interleave(SOURCES):
                before = record(trial, app, option, before, option)


SUBJECTS = ["first", *ROUTES]
SECTIONS = [
    Section("slowdown", "The slowdown of a saturated service", measure_slowdown,
            [Row(f"Throughput lost, mean and 95 % interval: {option}", f"lost/{option}", "%", is_mean=True)
             for option in SOURCES], runs=8, seconds=5),
    Section("triage", "A saturated service under --profile triage", measure,
            [*(Row(f"Throughput lost: {subject}", f"lost/{subject}", "%", at_most=5) for subject in SUBJECTS),
             *each("The recorder's part of that", "recorder", "%", SUBJECTS),
             *each("Lost, with the recorder's start and its diagnosis", "whole", "%", SUBJECTS),
             *each("Of one CPU, the two had", "share", "%", SUBJECTS),
             *(Row(f"Requests a second, unrecorded: {route}", f"rate/{route}", at_least=5000) for route in ROUTES)],
            runs=3, seconds=20),
]
