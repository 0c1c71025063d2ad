"""The HTML page of a minute of a busy machine: its size, and how fast browsers open it and answer."""
import json
import subprocess

from bench.machine import DRIVERS, REC_TRACE, ROOT, SCRATCH, output_of
from bench.process import Process
from bench.results import Row, Section, Trial, each

BROWSERS = {"Chromium": "chromium", "Firefox": "firefox"}
TIMES = {"open": ("Opening", 2000), "zoom": ("The slowest zoom", 100), "invertedZoom": ("The slowest zoom, inverted", 100),
         "invert": ("Inverting", None), "scope": ("Choosing a time", None), "functions": ("The table of functions", None)}


def measure(trial: Trial) -> None:
    trace, page = SCRATCH / "minute.nettrace", SCRATCH / "minute.html"
    with trace.open("wb") as file:
        subprocess.run([DRIVERS / "busy_minute"], stdout=file, check=True)
    with Process([REC_TRACE, "convert", trace, "--format", "html", "--output", page]) as converter:
        converter.wait()
    trial.add("size", "page", page.stat().st_size / 1e6)
    trial.add("cpu", "convert", converter.total_cpu_s)
    trial.add("peak", "convert", converter.peak_rss_mb)
    modules = output_of(ROOT / "tests/consumers/install").strip()
    for name in trial.interleave(list(BROWSERS)):
        times = json.loads(output_of("env", f"NODE_PATH={modules}", f"HOME={SCRATCH}", ROOT / "tests/page/offline", "node",
                                     ROOT / "tests/page/timing.js", BROWSERS[name], page))
        for key in TIMES:
            trial.add(key, name, times[key])
    trial.notes.append("The trace has a million samples in 50,000 methods. The page "
                       + ("had to get coarser." if times["isCoarse"] else "has every stack, and its finest steps of time."))


SECTIONS = [
    Section("page", "The page of a busy minute", measure, [
        Row("Size", "size/page", "MB", at_most=20),
        *(Row(f"{label}: {name}", f"{key}/{name}", "ms", at_most=limit)
          for key, (label, limit) in TIMES.items() for name in BROWSERS),
        *each("CPU time", "cpu", "s", ["convert"]),
        *each("Peak RSS", "peak", "MB", ["convert"]),
    ], runs=3, seconds=1),
]
