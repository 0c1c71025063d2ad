"""What --profile async costs: for one await, and for a process that is saturated with jobs that each await once."""
from bench.machine import dotnet_program
from bench.process import Process
from bench.recorders import RecTrace
from bench.results import Row, Section, Trial
from bench.workloads import ready

EVERY_AWAIT = ["--providers", "System.Threading.Tasks.TplEventSource:0xBB:5"]
AWAITS_PER_S = 10_000
STEPS = 20_000  # Of a job: about 25 µs.
JOBS_PER_S = 25_000


def cpu_s(app: Process, count: int, steps: int) -> float:
    before = app.cpu_s()
    app.ask(f"await-jobs {count} {steps}")
    return app.cpu_s() - before


def recorded_s(app: Process, count: int, steps: int, *options: str) -> tuple[float, float, int]:
    """The CPU time of the app and of the recorder, and the size of the trace."""
    with RecTrace("--profile", "async", "--frequency", 1, "--pid", app.pid, *options) as recorder:
        before = app.cpu_s()
        cpu_s(app, count, steps)
        recorder.stop()
        return app.cpu_s() - before, recorder.total_cpu_s - recorder.start_cpu_s, recorder.file.stat().st_size


def measure(trial: Trial) -> None:
    awaits, jobs = round(AWAITS_PER_S * trial.seconds), round(JOBS_PER_S * trial.seconds)
    with ready("dotnet", dotnet_program("tests/workloads/stalls", "Stalls.dll")) as app:
        recorded_s(app, awaits, 0, *EVERY_AWAIT)  # The runtime compiles its tracing.
        for _ in range(trial.runs):
            plain_s = cpu_s(app, jobs, STEPS)
            app_s, recorder_s, _size = recorded_s(app, jobs, STEPS)
            trial.add("job", "plain", 1e6 * plain_s / jobs)
            trial.add("job", "sampled", 1e6 * (app_s + recorder_s) / jobs)
            bare_s = cpu_s(app, awaits, 0)
            app_s, recorder_s, size = recorded_s(app, awaits, 0, *EVERY_AWAIT)
            trial.add("await", "app", 1e6 * (app_s - bare_s) / awaits)
            trial.add("await", "recorder", 1e6 * recorder_s / awaits)
            trial.add("await", "both", 1e6 * (app_s - bare_s + recorder_s) / awaits)
            trial.add("await", "bytes", size / awaits)


SECTIONS = [
    Section("awaits", "Awaits under --profile async", measure,
            [Row("CPU per await: the app", "await/app", "µs"),
             Row("CPU per await: the recorder", "await/recorder", "µs"),
             Row("File size per await", "await/bytes", "bytes"),
             Row("CPU per job with one await, unrecorded", "job/plain", "µs"),
             Row("An await of both ÷ that job", "await/both", over="job/plain"),
             Row("A flood of those jobs, sampled ÷ unrecorded", "job/sampled", over="job/plain")],
            runs=3, seconds=10),
]
