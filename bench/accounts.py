"""What the kernel has charged for a recording."""
from dataclasses import astuple, dataclass

from bench.process import Process

TRACING_THREADS = [".NET EventPipe", ".NET DiagServer"]


@dataclass(frozen=True)
class Accounts:
    """CPU seconds. Those of BPF count only within machine.bpf_statistics."""
    bpf: float = 0
    recorder: float = 0
    runtime: float = 0  # The app's threads that serve tools.
    app: float = 0  # All its threads.

    def __add__(self, other: "Accounts") -> "Accounts":
        return Accounts(*(own + theirs for own, theirs in zip(astuple(self), astuple(other))))

    def __sub__(self, other: "Accounts") -> "Accounts":
        return Accounts(*(own - theirs for own, theirs in zip(astuple(self), astuple(other))))

    def cost(self) -> float:
        return self.bpf + self.recorder + self.runtime


def read(recorder: Process, app: Process) -> Accounts:
    return Accounts(recorder.bpf_s(), recorder.cpu_s(), app.threads_cpu_s(TRACING_THREADS), app.cpu_s())
