"""What a CPU sample costs, by the kernel's accounts.

A virtual machine's speed drifts within seconds. So every recorder stays attached, and they take turns of one second.
"""
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from bench import accounts
from bench.accounts import Accounts
from bench.machine import BASELINE, bpf_statistics
from bench.process import Process
from bench.recorders import FLOOR, OURS, OURS_PERF, PERF_DWARF, PERF_G, RATE_HZ, RELEASED, Recorder, sampler
from bench.results import Row, Section, Trial, each
from bench.workloads import DEEP_FRAMES, MAX_WARM_UP_S, Service, service

TURN_S = 1
START_S = 4  # What a recorder does until then counts as its start.
SETTLE_S = 6  # And this much longer, it still meets much code for the first time.
AMPLIFIED_HZ = 10_000
BRIEF_S, LONG_S = 0.05, 2
SLICES_S = 0.1
PEERS = [PERF_G, PERF_DWARF]


@dataclass
class Contender:
    app: Service
    load: Process
    recorder: Recorder

    def let_run(self, may_run: bool) -> None:
        self.recorder.let_run(may_run)
        self.load.let_run(may_run)

    def take_turn(self) -> Accounts:
        before = accounts.read(self.recorder, self.app)
        self.let_run(True)
        time.sleep(TURN_S)
        self.let_run(False)
        return accounts.read(self.recorder, self.app) - before


class Naming:
    """perf script on two recordings. The brief one takes the time of loading symbols."""

    def __init__(self, name: str, app: Service, stack: ExitStack) -> None:
        self.recordings = []
        for seconds in (BRIEF_S, LONG_S):
            with app.load():
                self.recordings.append(stack.enter_context(sampler(name, app.pid, AMPLIFIED_HZ)))
                time.sleep(seconds)
                self.recordings[-1].stop()
        self.sample_count = self.recordings[1].count_samples() - self.recordings[0].count_samples()

    def take_turn(self) -> tuple[float, float]:
        """The CPU seconds of its start, and of a sample."""
        brief_s, long_s = (recording.naming_cost()[0] for recording in self.recordings)
        return brief_s, (long_s - brief_s) / self.sample_count


def interrupt_s(recorder: Recorder, app: Service) -> float:
    """The time that one of perf's samples takes from the thread that it interrupts. No account has that."""
    alone_ns = app.slice_ns(SLICES_S)
    recorder.let_run(True)
    recorded_ns = app.slice_ns(SLICES_S)
    recorder.let_run(False)
    return (1 - alone_ns / recorded_ns) / AMPLIFIED_HZ


def enter_contender(trial: Trial, name: str, app: Service, stack: ExitStack) -> Contender:
    load = stack.enter_context(app.load())
    for _ in range(trial.runs if name == OURS and not app.depth else 0):
        with sampler(name, app.pid) as recorder:
            time.sleep(START_S)
            trial.add("start", name, recorder.cpu_s() * 1000)
    contender = Contender(app, load, stack.enter_context(sampler(name, app.pid)))
    time.sleep(0 if name in PEERS else START_S + SETTLE_S)
    contender.let_run(False)
    return contender


def add_run(trial: Trial, spent: dict[str, Accounts], timed: dict[tuple[str, str], float]) -> None:
    for name, account in spent.items():
        micros = 1e6 / (account.app * RATE_HZ)
        own_us = account.cost() * micros
        trial.add("recorder", name, account.recorder * micros)
        if name not in PEERS:
            trial.add("bpf", name, account.bpf * micros)
            trial.add("runtime", name, account.runtime * micros)
            trial.add("total", name, own_us)
            continue
        kernel_us, script_us = (timed["interrupt", name] - timed["interrupt", FLOOR]) * 1e6, timed["script", name] * 1e6
        trial.add("kernel", name, kernel_us)
        trial.add("script", name, script_us)
        trial.add("start", name, timed["start", name] * 1000)
        trial.add("unnamed", name, kernel_us + own_us)
        trial.add("total", name, kernel_us + own_us + script_us)
    trial.add("kernel", FLOOR, timed["interrupt", FLOOR] * 1e6)


def measure(depth: int, trial: Trial) -> None:
    ours = [OURS, *([RELEASED] if BASELINE else []), *([] if depth else [OURS_PERF])]
    with bpf_statistics(), ExitStack() as stack:
        prepared = stack.enter_context(service(MAX_WARM_UP_S, depth, for_peers=True))
        namings = {name: Naming(name, prepared, stack) for name in PEERS}
        contenders = {name: enter_contender(trial, name, prepared, stack) for name in PEERS}
        amplified = {name: stack.enter_context(sampler(name, prepared.pid, AMPLIFIED_HZ)) for name in [FLOOR, *PEERS]}
        for recorder in amplified.values():
            recorder.let_run(False)
        for name in ours:  # A service for each, since BPF would sample a shared one in the others' turns.
            contenders[name] = enter_contender(trial, name, stack.enter_context(service(MAX_WARM_UP_S, depth)), stack)

        cycles = max(round(trial.seconds / TURN_S), 1)
        for _ in range(trial.runs):
            spent: dict[str, Accounts] = defaultdict(Accounts)
            timed: dict[tuple[str, str], float] = defaultdict(float)
            for _ in range(cycles):
                for name, contender in contenders.items():
                    spent[name] += contender.take_turn()
                for name, naming in namings.items():
                    for part, seconds in zip(("start", "script"), naming.take_turn()):
                        timed[part, name] += seconds / cycles
                for name, recorder in amplified.items():
                    timed["interrupt", name] += interrupt_s(recorder, prepared) / cycles
            add_run(trial, spent, timed)


def ratio(label: str, measure: str, subject: str, over: str, at_most: float | None = None) -> Row:
    return Row(label, f"{measure}/{subject}", over=over, at_most=at_most)


def part_rows() -> list[Row]:
    return [*each("A sample, through to names", "total", "µs", [OURS, RELEASED, *PEERS]),
            *each("The same without perf script", "unnamed", "µs", PEERS),
            *each("BPF programs", "bpf", "µs", [OURS, RELEASED]),
            *each("Recorder", "recorder", "µs", [OURS, RELEASED, *PEERS]),
            *each("The runtime's tracing threads", "runtime", "µs", [OURS]),
            *each("perf script", "script", "µs", PEERS),
            *each("Kernel above the floor", "kernel", "µs", PEERS),
            Row("The floor, which every recorder adds", f"kernel/{FLOOR}", "µs")]


SECTIONS = [
    Section("cost", "CPU per sample of the service", partial(measure, 0), [
        ratio(f"A sample: {OURS} ÷ {RELEASED}", "total", OURS, f"total/{RELEASED}", 0.5),
        ratio(f"A sample: {OURS} ÷ {PERF_G}", "total", OURS, f"total/{PERF_G}", 1),
        ratio(f"A sample: {OURS} ÷ {PERF_G} without perf script", "total", OURS, f"unnamed/{PERF_G}"),
        ratio(f"A sample: {OURS} ÷ {PERF_DWARF}", "total", OURS, f"total/{PERF_DWARF}"),
        ratio(f"Recorder ÷ {PERF_DWARF}'s perf script", "recorder", OURS, f"script/{PERF_DWARF}", 0.35),
        ratio("The same with --sampler perf", "recorder", OURS_PERF, f"script/{PERF_DWARF}", 1),
        *part_rows(),
        Row(f"CPU before steady state: {OURS}", f"start/{OURS}", "ms", at_most=150),
        *each("The start of perf script", "start", "ms", PEERS),
    ], runs=5, seconds=5),
    Section("deep", f"CPU per sample under {DEEP_FRAMES} more frames", partial(measure, DEEP_FRAMES), [
        ratio(f"A sample: {OURS} ÷ {RELEASED}", "total", OURS, f"total/{RELEASED}"),
        ratio(f"A sample: {OURS} ÷ {PERF_G}", "total", OURS, f"total/{PERF_G}"),
        ratio(f"A sample: {OURS} ÷ {PERF_DWARF}", "total", OURS, f"total/{PERF_DWARF}", 0.7),
        *part_rows(),
    ], runs=3, seconds=4),
]
