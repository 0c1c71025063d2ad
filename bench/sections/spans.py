"""What a span with one tag costs, beside an EventSource's event; both with their stacks."""
import json

from bench.recorders import RecTrace
from bench.results import Row, Section, Trial, each
from bench.workloads import FLOOD_PROVIDER, flooder

SPAN, EVENT = "a span", "an event"
PER_SECOND = 20_000
WAYS = {SPAN: ("span-flood", "--spans", "Depot.Jobs"), EVENT: ("events", "--providers", f"*{FLOOD_PROVIDER}")}


def measure(trial: Trial) -> None:
    count = max(round(PER_SECOND * trial.seconds), 1)
    with flooder() as app:
        for name in trial.interleave(list(WAYS)):
            command, *options = WAYS[name]
            with RecTrace(*options, "--on-cpu", "--pid", app.pid) as recorder:
                app.ask(f"{command} {count}")  # Compiles the code.
                recorder_s = recorder.cpu_s()
                app_ms = json.loads(app.ask(f"{command} {count}"))["cpuMs"]
                recorder.stop()
                trial.add("app", name, 1000 * app_ms / count)
                trial.add("recorder", name, 1e6 * (recorder.total_cpu_s - recorder_s) / count)
                trial.add("bytes", name, recorder.file.stat().st_size / (2 * count))


SECTIONS = [
    Section("spans", "Spans", measure, [
        *each("CPU time in the app", "app", "µs", list(WAYS)),
        Row("In the app: a span ÷ an event", f"app/{SPAN}", over=f"app/{EVENT}"),
        Row("The recorder ÷ the app, for a span", f"recorder/{SPAN}", over=f"app/{SPAN}"),
        Row("File size: a span", f"bytes/{SPAN}", "bytes"),
    ], runs=5, seconds=1),
]
