"""What a CPU sample costs above perf without stacks, and how good its stack is."""
import time
from functools import partial

from bench import stacks
from bench.machine import bpf_statistics
from bench.recorders import FLOOR, OURS, PERF_DWARF, PERF_G, RATE_HZ, SETTLE_S, sampler
from bench.results import Row, Section, Trial, each
from bench.workloads import DEEP_FRAMES, Service, services

AMPLIFIED_HZ = 10_000
BRIEF_S = 0.3
WARM_UP_FACTOR = 2.5  # Times the length of a recording. Until the JIT has finished tiering, there is no steady state.
PEERS = [PERF_G, PERF_DWARF]
WITH_STACKS = [OURS, *PEERS]
DEPTHS = {"service": 0, "deep": DEEP_FRAMES}


def kernel_us(name: str, app: Service, seconds: float) -> float:
    """The time that a sample takes from the thread it interrupts."""
    before_ns = app.slice_ns(seconds / 2)
    with sampler(name, app.pid, AMPLIFIED_HZ) as recorder:
        recorded_ns = app.slice_ns(seconds)
        recorder.stop()
    alone_ns = (before_ns + app.slice_ns(seconds / 2)) / 2
    return (1 - alone_ns / recorded_ns) * 1e6 / AMPLIFIED_HZ


def naming_start_up(name: str, app: Service) -> tuple[float, int]:
    """perf script's CPU seconds for a brief recording, which are mostly the loading of symbols, and its samples."""
    with app.load(), sampler(name, app.pid) as recorder:
        time.sleep(BRIEF_S)
        recorder.stop()
        return recorder.naming_cost()[0], recorder.count_samples()


def recorder_us(trial: Trial, name: str, app: Service, brief: tuple[float, int] | None) -> float:
    """The CPU time for a sample in steady state: ours, or perf script's if there is a brief run of it.

    perf record's own is left out. It is near zero in most runs and most of a CPU in others.
    """
    with bpf_statistics(), app.load() as load, sampler(name, app.pid) as recorder:
        time.sleep(max(SETTLE_S, trial.seconds))
        settled_s, bpf_s, app_s = recorder.cpu_s(), recorder.bpf_s(), app.cpu_s()
        time.sleep(trial.seconds)
        samples = (app.cpu_s() - app_s) * RATE_HZ
        own_us = (recorder.cpu_s() - settled_s) * 1e6 / samples
        trial.add("bpf", name, (recorder.bpf_s() - bpf_s) * 1e6 / samples)
        recorder.stop()
        load.kill()
        brief_s, brief_samples = brief or (0, 0)
        trial.add("start-up", name, (settled_s + brief_s) * 1000)
        if brief:
            own_us = (recorder.naming_cost()[0] - brief_s) * 1e6 / (recorder.count_samples() - brief_samples)
    return own_us


def measure_cost(depth: int, trial: Trial) -> None:
    with services(trial.seconds * WARM_UP_FACTOR, depth) as apps:
        brief = {name: naming_start_up(name, apps.of(name)) for name in PEERS}
        for name in trial.interleave([FLOOR, *WITH_STACKS]):
            trial.add("kernel", name, kernel_us(name, apps.of(name), min(trial.seconds / 4, 1)))
            own_us = 0 if name == FLOOR else recorder_us(trial, name, apps.of(name), brief.get(name))
            trial.add("recorder", name, own_us)
    for run in range(trial.runs):
        both = {name: trial.series[f"kernel/{name}"][run] + trial.series[f"recorder/{name}"][run]
                for name in [FLOOR, *WITH_STACKS]}
        for name in WITH_STACKS:
            trial.add("total", name, both[name] - both[FLOOR])


def cost_rows(judged: bool) -> list[Row]:
    def limit(value: float) -> float | None:
        return value if judged else None

    ours = f"total/{OURS}"
    return [Row(f"CPU per sample above the floor: {OURS}", ours, "µs", at_most=limit(7)),
            *each("CPU per sample above the floor", "total", "µs", PEERS),
            Row(f"{OURS} ÷ {PERF_G}", ours, over=f"total/{PERF_G}", at_most=limit(1)),
            Row(f"{OURS} ÷ {PERF_DWARF}", ours, over=f"total/{PERF_DWARF}", at_most=limit(0.5)),
            *each("Kernel side, floor included", "kernel", "µs", [FLOOR, *WITH_STACKS]),
            *each("BPF programs' run time", "bpf", "µs", [OURS]),
            *each("Recorder, or perf script", "recorder", "µs", WITH_STACKS),
            *each("CPU before steady state", "start-up", "ms", WITH_STACKS)]


def measure_stacks(trial: Trial) -> None:
    for workload, depth in DEPTHS.items():
        with services(trial.seconds, depth) as apps:
            for name in trial.interleave(WITH_STACKS):
                with sampler(name, apps.of(name).pid) as recorder:
                    with apps.of(name).load():
                        time.sleep(trial.seconds)
                    recorder.stop()
                    found = recorder.read_stacks()
                trial.add(f"whole {workload}", name, stacks.whole_percent(found))
                trial.add(f"named {workload}", name, stacks.named_percent(found))
    for measure in [f"{quality} {workload}" for quality in ("whole", "named") for workload in DEPTHS]:
        for ours, *theirs in zip(*(trial.series[f"{measure}/{name}"] for name in WITH_STACKS)):
            trial.add(measure, "lead", ours - max(theirs))


def quality_rows(label: str, measure: str) -> list[Row]:
    return [Row(f"{label}: {OURS}", f"{measure}/{OURS}", "%", at_least=99), *each(label, measure, "%", PEERS),
            Row(f"{label}: lead over the best peer", f"{measure}/lead", "points", at_least=0)]


SECTIONS = [
    Section("cost", "CPU per sample of the service", partial(measure_cost, 0), cost_rows(True), runs=5, seconds=4),
    Section("deep", f"CPU per sample under {DEEP_FRAMES} more frames", partial(measure_cost, DEEP_FRAMES),
            cost_rows(False), runs=2, seconds=2),
    Section("stacks", "Whole stacks and named frames", measure_stacks,
            [row for workload in DEPTHS
             for label, quality in (("Whole stacks", "whole"), ("Named managed frames", "named"))
             for row in quality_rows(f"{label}, {workload}", f"{quality} {workload}")], runs=2, seconds=2),
]
