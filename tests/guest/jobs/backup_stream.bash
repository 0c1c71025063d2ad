# shellcheck shell=bash
# The default transport, with all that user_events drops. Tick's number tells which step wrote it.
# shellcheck source=tests/e2e/runtimes.bash
. "$ROOT/tests/e2e/runtimes.bash"

# Only the backup stream can bring this event, and only the method events its stack's name.
has_large_event() {
	tell app "text 5000"
	LC_ALL=C grep -qaP 'E\0m\0i\0t\0T\0e\0x\0t' trace.nettrace
}

# record_app BUFFER_MB: an emulated runtime can take longer to start its sessions than the recorder waits.
record_app() {
	start_recorder trace --sampler perf --pid "$pid" --providers RecTrace-Crowd,RecTrace-Kinds --buffersize "$1"
	wait_until has_large_event
}

share_programs
start_container app '' "$DOTNET" /mnt/workload.dll
pid=$(innermost "${APP_PID[app]}" | tee app.pid)
record_app 8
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
record_app 64
send app "ticks 0 50 10"
send app fail-fast
wait_for_recorder
