"""What --profile native-leaks adds to a malloc with its free, and takes from a saturated service."""
import json
import re

from bench.machine import BUILD, DRIVERS, ROOT, output_of
from bench.process import Process
from bench.recorders import RecTrace
from bench.results import Row, Section, Trial, each
from bench.sections.triage import LONGEST_LOAD_S, WARM_UP_S, Service, Work
from bench.workloads import ready

PAIRS = 300_000
ALONE, RECORDED, SESSIONLESS = "unrecorded", "recorded", "without sessions"
ROUTES = ["plain", "throwing"]


def pair_us(app: Process) -> float:
    return float(json.loads(app.ask(f"pairs {PAIRS}"))["cpuMs"]) * 1000 / PAIRS


def measure_pairs(trial: Trial) -> None:
    leaker = BUILD / "workloads/leaker"
    output_of("make", "-s", "-C", ROOT, "-f", "tests/workloads/Makefile", f"BUILD={BUILD}", leaker)
    for subject in trial.interleave([ALONE, RECORDED, SESSIONLESS]):
        with ready(leaker) as app:
            if subject == RECORDED:
                with RecTrace("--profile", "native-leaks", "--pid", app.pid):
                    trial.add("pair", subject, pair_us(app))
            elif subject == SESSIONLESS:
                library = re.findall(r"/\S*/libc\.so\S*", (app.proc / "maps").read_text())[0]
                with ready(DRIVERS / "sessionless", app.pid, library):
                    trial.add("pair", subject, pair_us(app))
            else:
                trial.add("pair", subject, pair_us(app))


def work_for(app: Service, cpu_s: float) -> Work:
    """By its CPU time, so that a crowded machine measures as much."""
    start = app.work()
    app.wait_until(lambda: app.cpu_s() >= start.cpu_s + cpu_s)
    return app.work() - start


def measure_service(trial: Trial) -> None:
    with Service() as app:
        for route in ROUTES:
            with Process(app.wrk(route, LONGEST_LOAD_S)):
                work_for(app, min(2 * trial.seconds, WARM_UP_S))
                for _ in range(trial.runs):
                    usual = work_for(app, trial.seconds / 2)
                    with RecTrace("--profile", "native-leaks", "--pid", app.pid) as recorder:
                        work_for(app, trial.seconds / 2)  # The runtime lists its methods meanwhile.
                        start_s = recorder.cpu_s()
                        work = work_for(app, trial.seconds)
                        trial.add("recorded", route, (work.cpu_s + recorder.cpu_s() - start_s) / work.useful_s)
                    trial.add("usual", route, usual.cpu_s / usual.useful_s)


def measure(trial: Trial) -> None:
    measure_pairs(trial)
    measure_service(trial)


SECTIONS = [
    Section("native-leaks", "The probes of --profile native-leaks", measure, [
        *each("CPU time of malloc and free", "pair", "µs", [ALONE, RECORDED, SESSIONLESS]),
        Row("Recorded ÷ unrecorded", f"pair/{RECORDED}", over=f"pair/{ALONE}"),
        Row("Without sessions ÷ with them", f"pair/{SESSIONLESS}", over=f"pair/{RECORDED}"),
        *(Row(f"A service's CPU time for its work, with the recorder's: {route}", f"recorded/{route}",
              over=f"usual/{route}")
          for route in ROUTES),
    ], runs=5, seconds=4),
]
