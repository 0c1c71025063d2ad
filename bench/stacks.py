"""One yardstick for the stacks of a .NET process, whoever recorded them."""
import re
from collections import Counter
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from bench.machine import ROOT, BenchError, output_of

NATIVE_MODULE = re.compile(r"lib|ld-|vmlinux|\[?kernel|\[?vdso|\[?bpf|dotnet$|rec-trace$")
STARTS_THREADS = re.compile(r"libc([.-]|$)|dotnet$")
RUNS_THREADS = re.compile(r"libcoreclr|libhostfxr|libSystem\.Native")
NO_NAME = ("?", "", "[unknown]")
PERF_FRAME = re.compile(r"^\s+[0-9a-f]+ (.*) \((.*)\)$", re.MULTILINE)


class Frame(NamedTuple):
    module: str
    function: str


Stacks = Counter[tuple[Frame, ...]]  # Root first.


def from_trace(path: Path) -> Stacks:
    stacks: Stacks = Counter()
    for line in output_of(ROOT / "tests/oracle/oracle", "folded", path).splitlines():
        frames, count = line.split("\t")[2:4]
        parts = (frame.partition("!") for frame in re.split(r";(?=[^;!]*!)", frames))
        stacks[tuple(Frame(module, function) for module, _, function in parts)] += int(count)
    return stacks


def from_perf_script(text: str) -> Stacks:
    return Counter(tuple(Frame(module.rpartition("/")[2], function)
                         for function, module in reversed(PERF_FRAME.findall(sample)))
                   for sample in text.split("\n\n") if sample.strip())


def is_whole(stack: tuple[Frame, ...]) -> bool:
    """Whether it begins as a thread does: in libc or the host, which calls the runtime. Names play no part."""
    rest = list(dropwhile(lambda frame: STARTS_THREADS.match(frame.module), stack))
    return 0 < len(rest) < len(stack) and bool(RUNS_THREADS.match(rest[0].module))


def whole_percent(stacks: Stacks) -> float:
    if not stacks:
        raise BenchError("the recording has no samples")
    return 100 * sum(count for stack, count in stacks.items() if is_whole(stack)) / sum(stacks.values())


def named_percent(stacks: Stacks) -> float:
    """Of the frames outside the kernel and native libraries."""
    named: Counter[bool] = Counter()
    for stack, count in stacks.items():
        for frame in stack:
            if not NATIVE_MODULE.match(frame.module):
                named[frame.function not in NO_NAME] += count
    return 100 * named[True] / max(sum(named.values()), 1)
