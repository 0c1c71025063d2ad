"""What the default recording adds to `dotnet build`: a few short runtimes that do little but load and compile code."""
import shutil
import sys

from bench.machine import REC_TRACE, ROOT, SCRATCH
from bench.process import Process
from bench.recorders import OURS
from bench.results import Row, Section, Trial, each

ALONE = "alone"
SETTINGS = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true", "DOTNET_NOLOGO": "1"}
# Runs a command, and writes down the CPU time of all its descendants. MSBuild does not always wait for its nodes.
ACCOUNTANT = """
import contextlib, ctypes, os, pathlib, subprocess, sys
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
subprocess.run(sys.argv[2:], check=True)
with contextlib.suppress(ChildProcessError):
    while True:
        os.wait()
pathlib.Path(sys.argv[1]).write_text(str(sum(os.times()[:4])))
"""


def build(is_recorded: bool) -> tuple[float, float]:
    """The CPU seconds of a first build, and those of its recorder. No server outlives the build with a share of them."""
    solution, times = SCRATCH / "solution", SCRATCH / "times"
    shutil.rmtree(solution, ignore_errors=True)
    shutil.copytree(ROOT / "tests/workloads/solution", solution)
    command = [sys.executable, "-c", ACCOUNTANT, times, "dotnet", "build", solution / "App", "-m:2",
               "--disable-build-servers", "-p:BundleSeconds=0"]
    recorder = [REC_TRACE, "-o", solution / "build.nettrace", "--"] if is_recorded else []
    with Process([*recorder, *command], SETTINGS) as whole:
        whole.wait()
    build_s = float(times.read_text())
    return build_s, whole.total_cpu_s - build_s


def measure(trial: Trial) -> None:
    build(False)  # Fills the caches.
    for name in trial.interleave([ALONE, OURS]):
        build_s, recorder_s = build(name == OURS)
        trial.add("build", name, build_s)
        trial.add("recorder", name, recorder_s)
    for alone_s, build_s, recorder_s in zip(*(trial.series[key] for key in
                                              (f"build/{ALONE}", f"build/{OURS}", f"recorder/{OURS}"))):
        trial.add("added", "recorder", 100 * recorder_s / alone_s)
        trial.add("added", "build", 100 * (build_s / alone_s - 1))
        trial.add("added", "both", 100 * ((build_s + recorder_s) / alone_s - 1))


SECTIONS = [Section("dotnet-build", "The default recording of dotnet build", measure, [
    *each("The build's CPU time", "build", "s", [ALONE, OURS]),
    Row("CPU added in the recorder", "added/recorder", "%"),
    Row("CPU added in the build, by its runtimes' events and by samples", "added/build", "%"),
    Row("CPU added in all", "added/both", "%", at_most=5),
], runs=7, seconds=1)]
