"""The programs that are recorded."""
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager

from bench.machine import DRIVERS, dotnet_program
from bench.process import PATIENCE_S, Process
from bench.recorders import OURS

FLOOD_PROVIDER, FLOOD_EVENT = "RecTrace-Workload", "Numbered"
DEEP_FRAMES = 400
CONNECTIONS = 8
MAX_WARM_UP_S = 10
# What perf and collect-linux need to name managed code. rec-trace gets a process without settings.
PEER_SETTINGS = {"DOTNET_PerfMapEnabled": "1", "DOTNET_EnableWriteXorExecute": "0"}
# perf record spins once a thread that it attached to has ended.
LASTING_THREADS = {"DOTNET_ThreadPool_ThreadsToKeepAlive": "-1", "DOTNET_TC_BackgroundWorkerTimeoutMs": "FFFFFFF"}


class Service(Process):
    """The ASP.NET Core service, whose requests work under `depth` extra frames."""

    def __init__(self, depth: int, for_peers: bool) -> None:
        super().__init__(["dotnet", dotnet_program("bench/service", "service.dll")],
                         PEER_SETTINGS | LASTING_THREADS if for_peers else {}, talks=True)
        self.depth = depth
        self.url = self.read_line()

    def get(self, path: str) -> bytes:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url + path, timeout=PATIENCE_S) as response:
            return bytes(response.read())

    def load(self) -> Process:
        """Keeps a fixed number of requests in flight for as long as its `with` block lasts."""
        return Process(["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{PATIENCE_S}", f"{self.url}/orders/{self.depth}"])

    def warm_up(self, seconds: float) -> None:
        self.get(f"/orders/{self.depth}")
        with self.load():
            time.sleep(min(seconds, MAX_WARM_UP_S))

    def slice_ns(self, seconds: float) -> float:
        return float(self.get(f"/fixed/{self.depth}/{round(seconds * 1000)}"))


@contextmanager
def service(warm_up_s: float, depth: int = 0, for_peers: bool = False) -> Iterator[Service]:
    with Service(depth, for_peers) as app:
        app.warm_up(warm_up_s)
        yield app


class Services:
    def __init__(self, plain: Service, prepared: Service) -> None:
        self.plain, self.prepared = plain, prepared

    def of(self, recorder: str) -> Service:
        return self.plain if recorder == OURS else self.prepared


@contextmanager
def services(warm_up_s: float, depth: int = 0) -> Iterator[Services]:
    with service(warm_up_s, depth) as plain, service(warm_up_s, depth, for_peers=True) as prepared:
        yield Services(plain, prepared)


@contextmanager
def ready(*argv: object) -> Iterator[Process]:
    with Process(argv, talks=True) as app:
        app.read_line()
        yield app


@contextmanager
def flooder() -> Iterator[Process]:
    """`events N` makes it write events as fast as it can, once somebody listens."""
    with ready("dotnet", dotnet_program("tests/workloads/dotnet", "workload.dll")) as app:
        yield app


@contextmanager
def spinners(processes: int, threads: int) -> Iterator[Process]:
    with ready(DRIVERS / "load", "spin", processes, threads) as app:
        yield app
