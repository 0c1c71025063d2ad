"""How whole and how well named each recorder's stacks are."""
import time

from bench import stacks
from bench.recorders import OURS, PERF_DWARF, PERF_G, sampler
from bench.results import Row, Section, Trial, each
from bench.workloads import DEEP_FRAMES, services

PEERS = [PERF_G, PERF_DWARF]
WITH_STACKS = [OURS, *PEERS]
DEPTHS = {"service": 0, "deep": DEEP_FRAMES}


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
    Section("stacks", "Whole stacks and named frames", measure_stacks,
            [row for workload in DEPTHS
             for label, quality in (("Whole stacks", "whole"), ("Named managed frames", "named"))
             for row in quality_rows(f"{label}, {workload}", f"{quality} {workload}")], runs=2, seconds=2),
]
