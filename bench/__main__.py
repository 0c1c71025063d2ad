"""The command line: builds, enters new namespaces, runs the sections, and saves and prints their results."""
import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from bench import machine, render
from bench.machine import BASELINE, BUILD, DRIVERS, REC_TRACE, ROOT, SCRATCH, BenchError
from bench.results import Section, Trial
from bench.sections import SECTIONS

INSIDE = "REC_TRACE_BENCH_INSIDE"


def positive(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {s.name:15}{s.title} ({s.runs} × {s.seconds:g} s)" for s in SECTIONS.values())
    parser = argparse.ArgumentParser(prog="scripts/bench", formatter_class=argparse.RawDescriptionHelpFormatter,
                                     description="Measures rec-trace beside its peers. Needs root, perf and wrk.",
                                     epilog=f"sections, with their runs and seconds:\n{listing}")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="all by default")
    parser.add_argument("--runs", type=int, help="how often to repeat each measurement")
    parser.add_argument("--seconds", type=positive, help="the length of each recording")
    parser.add_argument("--json", type=Path, default=DRIVERS / "results.json", metavar="FILE",
                        help="where the results go (build/bench/results.json); the chart goes beside it")
    parser.add_argument("--saved", action="store_true", help="measure nothing, and take the results from that file")
    parser.add_argument("--merge", action="store_true", help="keep that file's other sections")
    parser.add_argument("--no-build", action="store_true", help="neither install packages nor run make first")
    parser.add_argument("--update-docs", action="store_true", help="write docs/performance.md's results and chart")
    arguments = parser.parse_intermixed_args()
    for name in arguments.sections:
        if name not in SECTIONS:
            parser.error(f"there is no section {name}; choose from {', '.join(SECTIONS)}")
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be at least 1")
    arguments.json = arguments.json.resolve()
    return arguments


def build() -> None:
    folder = os.environ.get("BUILD", "build")  # As make has been given it before, for its dependency files.
    drivers = [f"{folder}/bench/{source.stem}" for source in (ROOT / "bench/drivers").glob("*.c")]
    for command in (["bash", "-c", '. scripts/packages.bash && install_packages "${BENCH_PACKAGES[@]}"'],
                    ["make", "-s", f"-j{os.cpu_count()}", "all", *drivers]):
        if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
            raise BenchError("the build failed")


def run_section(section: Section, arguments: argparse.Namespace) -> dict[str, Any]:
    trial = Trial(arguments.runs or section.runs, arguments.seconds or section.seconds)
    started, error = time.monotonic(), None
    SCRATCH.mkdir()
    try:
        section.measure(trial)
    except (BenchError, OSError, ZeroDivisionError) as failure:
        error = " ".join(str(failure).split())
    shutil.rmtree(SCRATCH)
    print(f"{section.name}: {error or 'done'} after {time.monotonic() - started:.0f} s", file=sys.stderr)
    return {"name": section.name, "title": section.title, "runs": trial.runs, "seconds": trial.seconds, "error": error,
            "notes": trial.notes, "series": trial.series, "rows": [row.judge(trial.series) for row in section.rows]}


def measure(arguments: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments.json.parent.mkdir(parents=True, exist_ok=True)
    if arguments.json.parent == machine.TMP:
        raise BenchError("the benchmark has a /tmp of its own: give --json a file in a folder below /tmp, or elsewhere")
    machine.make_tmp_private([ROOT, BUILD, REC_TRACE.parent, (BASELINE or REC_TRACE).parent, arguments.json.parent])
    earlier = json.loads(arguments.json.read_text())["sections"] if arguments.merge else []
    done = {section["name"]: section for section in earlier}
    description = machine.describe()
    for name in arguments.sections or SECTIONS:
        done[name] = run_section(SECTIONS[name], arguments)
        results = {"machine": description, "sections": [done[known] for known in SECTIONS if known in done]}
        arguments.json.write_text(json.dumps(results, indent=1) + "\n")


def publish(arguments: argparse.Namespace) -> int:
    results = json.loads(arguments.json.read_text())
    print(render.markdown(results), end="")
    arguments.json.with_suffix(".svg").write_text(render.chart(results))
    if arguments.update_docs:
        render.update_docs(results)
    return 1 if any(section["error"] for section in results["sections"]) else 0


def main() -> int:
    arguments = parse_arguments()
    if arguments.saved:
        return publish(arguments)
    if os.environ.pop(INSIDE, None):
        measure(arguments)
        return publish(arguments)
    if os.geteuid() != 0:
        raise BenchError("recording needs root")
    if not arguments.no_build:
        build()
    os.execvpe("unshare", ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child=TERM", sys.executable, "-B",
                           "-m", "bench", *sys.argv[1:]], {**os.environ, INSIDE: "1"})


try:
    sys.exit(main())
except (BenchError, OSError) as problem:
    sys.exit(f"scripts/bench: {problem}")
except KeyboardInterrupt:
    sys.exit(128 + signal.SIGINT)
