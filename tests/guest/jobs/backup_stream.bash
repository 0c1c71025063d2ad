# shellcheck shell=bash
# The default transport, with all that user_events drops. Tick's number tells which step wrote it.
# shellcheck source=tests/e2e/runtimes.bash
. "$ROOT/tests/e2e/runtimes.bash"
share_programs
start_container app '' "$DOTNET" /mnt/workload.dll
innermost "${APP_PID[app]}" >app.pid
start_recorder trace --sampler perf --pid "$(<app.pid)" --providers RecTrace-Crowd --buffersize 4
# The first event is too large for the kernel, and takes its metadata with it. 4083 characters are the most that fit.
tell app "ticks 1000 1 5000" "ticks 1001 3 10" "ticks 1004 1 4083" "ticks 1005 1 4084" "ticks 1006 1 32000"
tell app "ticks 9000 2 33000"
# These threads end before the stream tells their ids.
tell app "crowd 8 5 0 10"
kill -STOP "$RECORDER_PID"
tell app "ticks 2000 1500 10"
kill -CONT "$RECORDER_PID"
stop_recorder

mkdir death
cd death || exit
ulimit -c 0
start_recorder trace --sampler perf --pid "$(<../app.pid)" --providers RecTrace-Crowd --buffersize 64
send app "ticks 0 50 10"
send app fail-fast
wait_for_recorder
