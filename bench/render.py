"""The saved results as Markdown and as a chart."""
import re
import statistics
from html import escape
from typing import Any

from bench.machine import ROOT, BenchError
from bench.recorders import OURS, PERF_DWARF, PERF_G
from bench.sections import SECTIONS

PAGE = ROOT / "docs/performance.md"
CHART = ROOT / "docs/images/performance.svg"
BEGIN, END = "<!-- BEGIN RESULTS: scripts/bench --update-docs writes this part -->", "<!-- END RESULTS -->"

LEGEND = """\
Each table names the command that made it. The *floor* is the cost of sampling without stacks. `perf -g` and
`perf dwarf` are `perf record` with `-g` and with `--call-graph dwarf`. [Method](#method) defines the other measures."""

# The lines that open the page: a section's name, and a sentence in which {LABEL} is the median of that row.
HEADLINES = [
    ("cost", "**CPU:** capturing and naming one stack of a .NET service takes "
             "{A sample, through to names: rec-trace}. "
             "With `perf record -g` and `perf script` it takes {A sample, through to names: perf -g}, "
             "and {The same without perf script: perf -g} without names."),
    ("stacks", "**Stacks:** {Whole stacks, service: rec-trace} reach their root, "
               "against {Whole stacks, service: perf -g} with perf. "
               "{Named managed frames, service: rec-trace} of managed frames have a name."),
    ("size", "**File size:** a sample takes {Bytes per sample: rec-trace} bytes, names included. "
             "perf takes {Bytes per sample: perf -g}, or {Bytes per sample: perf -g -z} compressed, without names."),
    ("memory", "**Memory:** recording that service takes {Peak RssAnon: rec-trace}, "
               "plus {Kernel buffers: rec-trace} of buffers in the kernel."),
    ("latency", "**Delay:** a recording starts in {Start to recording: rec-trace}, "
                "and its file is finished {Stop to finished file: rec-trace} after Ctrl-C."),
    ("switches", "**Waits:** `--off-cpu` slows two threads that do nothing but wake each other "
                 "by {Slowdown: rec-trace}. perf slows them by {Slowdown: perf sched_switch -g}."),
    ("events", "**.NET events:** of a flood from one thread, the trace holds {Events held: rec-trace}, "
               "at {Events held a second: rec-trace} events a second."),
    ("replay", "**Large machines:** in a replay, one recorder keeps up with "
               "{Busy CPUs at 1 kHz that one recorder keeps up with} busy CPUs sampled at 1 kHz."),
    ("report", "**Reading:** `rec-trace report` reads a large trace in {Time: rec-trace}, "
               "and `dotnet-trace report` in {Time: dotnet-trace report}."),
    ("diagnose", "**Diagnosis:** `rec-trace diagnose` takes {CPU time: diagnose, 100 MB} of CPU time for a trace of 100 MB. "
                 "TraceEvent takes {CPU time: TraceEvent, 100 MB} to open it."),
]

PANELS = [("CPU per sample, through to names", "cost", "total", "µs"),
          ("File size per sample", "size", "bytes", "bytes"),
          ("Whole stacks", "stacks", "whole service", "%")]
BARS = [OURS, PERF_G, PERF_DWARF]
WIDTH, MARGIN, BAR_LEFT, BAR_WIDTH, LINE = 640, 16, 110, 420, 24


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}" if abs(value) >= 99 else f"{value:.3g}"


def table_row(row: Any) -> str:
    def amount(value: float) -> str:
        return f"{number(value)} {row['unit']}".strip()

    median = "" if row["median"] is None else amount(row["median"])
    spread = "" if row["min"] == row["max"] else f"{number(row['min'])} to {number(row['max'])}"
    if spread and row["min"] > 0:
        spread += f" (±{50 * (row['max'] - row['min']) / row['median']:.0f} %)"
    target = " ".join(f"{sign} {amount(row[key])}" for sign, key in (("≤", "atMost"), ("≥", "atLeast"))
                      if row[key] is not None)
    return f"| {row['label']} | {median} | {spread} | {target} | {row['verdict']} |"


def section_markdown(section: Any) -> str:
    lines = [f"### {section['title']}", "",
             f"`scripts/bench {section['name']} --runs {section['runs']} --seconds {section['seconds']:g}`", "",
             "| Measure | Median | Range | Target | Verdict |", "|---|--:|--:|--:|---|", *map(table_row, section["rows"])]
    for note in section["notes"]:
        lines += ["", note]
    if section["error"]:
        lines += ["", f"Failed: {section['error']}"]
    return "\n".join(lines) + "\n"


def markdown(results: Any) -> str:
    return "\n".join([f"Machine: {results['machine']}.\n", *map(section_markdown, results["sections"])])


def headlines(results: Any, page: str) -> str:
    """A section that did not run keeps the page's line. One that lacks one of the line's figures gets none."""
    sections = {section["name"]: section for section in results["sections"] if not section["error"]}
    lines = []
    for name, sentence in HEADLINES:
        if name not in sections:
            lines += [line for line in page.splitlines(True) if line.startswith(f"- {sentence.split(':')[0]}:")]
            continue
        rows = {row["label"]: row for row in sections[name]["rows"]}
        labels = re.findall(r"{(.*?)}", sentence)
        if unknown := set(labels) - set(rows):
            raise BenchError(f"the section {name} has no row '{min(unknown)}', which the page's first lines quote")
        if any(rows[label]["median"] is None for label in labels):
            continue
        for label in labels:
            figure = f"{number(rows[label]['median'])} {rows[label]['unit']}".strip()
            sentence = sentence.replace(f"{{{label}}}", figure)
        lines.append(f"- {sentence}\n")
    return "".join(lines)


def panel(title: str, unit: str, medians: dict[str, float], top: int) -> list[str]:
    shapes = [f'<text x="{MARGIN}" y="{top + 16}" font-weight="bold">{escape(title)}</text>']
    for line, (name, value) in enumerate(medians.items(), 1):
        y = top + line * LINE
        width = max(1.0, BAR_WIDTH * value / max(*medians.values(), 1))
        colour = "#0b62c4" if name == OURS else "#9aa4af"
        shapes += [f'<text x="{MARGIN}" y="{y + 14}">{escape(name)}</text>',
                   f'<rect x="{BAR_LEFT}" y="{y}" width="{width:.1f}" height="18" fill="{colour}"/>',
                   f'<text x="{BAR_LEFT + width + 6:.1f}" y="{y + 14}">{number(value)} {unit}</text>']
    return shapes


def chart(results: Any) -> str:
    series = {section["name"]: section["series"] for section in results["sections"]}
    shapes, top = [], MARGIN
    for title, section, measure, unit in PANELS:
        medians = {name: statistics.median(values) for name in BARS
                   if (values := series.get(section, {}).get(f"{measure}/{name}"))}
        if medians:
            shapes += panel(title, unit, medians, top)
            top += (len(medians) + 1) * LINE + MARGIN
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top}" role="img" '
                      'font-family="sans-serif" font-size="14" fill="#1f2328">',
                      "<title>rec-trace beside perf record, on an ASP.NET Core service</title>",
                      '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])


def update_docs(results: Any) -> None:
    """The sections that did not run keep their tables, and the chart stays unless all of its own ran."""
    before, begin, rest = PAGE.read_text().partition(BEGIN)
    old, end, after = rest.partition(END)
    if not begin or not end:
        raise BenchError(f"{PAGE} lacks the marks around its results")
    tables = {name: table.rstrip() + "\n" for table, name in
              re.findall(r"^(### [^\n]*\n\n`scripts/bench (\S+) .*?)(?=^### |\Z)", old, re.MULTILINE | re.DOTALL)}
    measured = {section["name"]: section_markdown(section) for section in results["sections"]}
    tables |= measured
    if all(section in measured for _, section, _, _ in PANELS):
        CHART.write_text(chart(results))
    body = "\n".join([f"Machine: {results['machine']}.\n", *(tables[name] for name in SECTIONS if name in tables)])
    picture = f"![CPU, file size and whole stacks, beside perf]({CHART.relative_to(PAGE.parent)})"
    PAGE.write_text(f"{before}{BEGIN}\n\n{headlines(results, old)}\n{picture}\n\n## Results\n\n{LEGEND}\n\n"
                    f"{body}\n{END}{after}")
