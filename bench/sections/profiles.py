"""What whole recordings of the loaded service cost once they have settled, by the kernel's accounts."""
import time
from collections.abc import Sequence

from bench import accounts
from bench.accounts import Accounts
from bench.machine import bpf_statistics
from bench.process import Process
from bench.recorders import RecTrace
from bench.results import Row, Section, Trial, each
from bench.workloads import MAX_WARM_UP_S, service

SETTLE_S = 8
CONTINUOUS_HZ = 19
PROFILES: dict[str, list[str]] = {"the default": [], "--off-cpu": ["--off-cpu"], "triage": ["--profile", "triage"]}
CONTINUOUS: dict[str, list[str]] = {"samples alone": ["--profile", "cpu-sampling"], "the default profiles": []}
PARTS = {"bpf": "BPF programs", "recorder": "Recorder", "runtime": "The runtime's tracing threads"}


def settled_accounts(app: Process, options: Sequence[object], settle_s: float, seconds: float) -> Accounts:
    with RecTrace(*options) as recorder:
        time.sleep(settle_s)
        before = accounts.read(recorder, app)
        time.sleep(seconds)
        spent = accounts.read(recorder, app) - before
        recorder.stop()
    return spent


def add_shares(trial: Trial, name: str, spent: Accounts, whole_s: float) -> None:
    trial.add("all", name, 100 * spent.cost() / whole_s)
    for part in PARTS:
        trial.add(part, name, 100 * getattr(spent, part) / whole_s)


def measure_profiles(trial: Trial) -> None:
    with bpf_statistics(), service(MAX_WARM_UP_S) as app, app.load():
        for name in trial.interleave(list(PROFILES)):
            spent = settled_accounts(app, [*PROFILES[name], "--pid", app.pid], SETTLE_S, trial.seconds)
            add_shares(trial, name, spent, spent.app)


def measure_continuous(trial: Trial) -> None:
    """The time that is measured holds one rotation."""
    rotation = ["--frequency", CONTINUOUS_HZ, "--rotate", f"{round(trial.seconds * 1000)}ms"]
    with bpf_statistics(), service(MAX_WARM_UP_S) as app:
        for name in trial.interleave(list(CONTINUOUS)):
            with app.load():
                spent = settled_accounts(app, [*CONTINUOUS[name], *rotation], trial.seconds / 2, trial.seconds)
            add_shares(trial, name, spent, trial.seconds)


def part_rows(names: Sequence[str]) -> list[Row]:
    return [row for part, label in PARTS.items() for row in each(label, part, "%", names)]


SECTIONS = [
    Section("profiles", "Whole recordings, as a share of the service's CPU time", measure_profiles,
            [*each("In all", "all", "%", list(PROFILES)), *part_rows(list(PROFILES))], runs=3, seconds=6),
    Section("continuous", f"The whole machine at {CONTINUOUS_HZ} Hz with --rotate, as a share of one CPU",
            measure_continuous,
            [*(Row(f"In all: {name}", f"all/{name}", "%", at_most=0.1) for name in CONTINUOUS),
             *part_rows(list(CONTINUOUS))], runs=2, seconds=60),
]
