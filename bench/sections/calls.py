"""What one call costs under --calls, in CPU time. The method does next to nothing."""
import time

from bench.recorders import SETTLE_S, RecTrace
from bench.results import Row, Section, Trial
from bench.workloads import flooder

CALLS = 10_000


def measure(trial: Trial) -> None:
    with flooder() as app:
        def app_us() -> float:
            before_s = app.cpu_s()
            app.ask(f"tally {CALLS}")
            return 1e6 * (app.cpu_s() - before_s) / CALLS

        for _ in range(3):  # Until it is at tier 1.
            app_us()
            time.sleep(0.3)
        for _ in range(trial.runs):
            plain_us = app_us()
            with RecTrace("--calls", "Cart.Double", "--pid", app.pid) as recorder:
                trial.add("app", "call", app_us() - plain_us)
                time.sleep(SETTLE_S)
                trial.add("recorder", "call", 1e6 * (recorder.cpu_s() - recorder.start_cpu_s) / CALLS)
                recorder.stop()
                trial.add("bytes", "call", recorder.file.stat().st_size / CALLS)


SECTIONS = [
    Section("calls", "One call under --calls", measure,
            [Row("The app's CPU time", "app/call", "µs"), Row("The recorder's", "recorder/call", "µs"),
             Row("The recorder ÷ the app", "recorder/call", over="app/call"), Row("File size", "bytes/call", "bytes")],
            runs=5, seconds=2),
]
