#!/usr/bin/env bats
# A .NET event is written, or counted as lost with its true cause, or the loss is called unknown.

load harness
load runtimes

setup() {
	needs_recording
	needs_dotnet 6
	needs_dotnet 10
}

teardown() {
	[ -z "${GROUP:-}" ] || rmdir "$GROUP"
}

# record_apps OPTION...: all of them.
record_apps() {
	local name pids=()
	for name in "${!APP_PID[@]}"; do
		pids+=(--pid "${APP_PID[$name]}")
		echo "${APP_PID[$name]}" >"$name.pid"
	done
	start_recorder trace "${pids[@]}" --providers RecTrace-Crowd --dotnet-transport stream "$@"
}

tick_count() {
	view stats trace | jq '.events["RecTrace-Crowd/Tick"] // 0'
}

record_deaths() {
	ulimit -c 0
	start_app failing "$DOTNET" "$WORKLOAD_DLL"
	start_app killed "$(host_of 6)" "$WORKLOAD_DLL"
	start_app leaving "$DOTNET" "$WORKLOAD_DLL"
	record_apps --providers RecTrace-Kinds
	tell killed "ticks 0 100 10"
	kill -KILL "${APP_PID[killed]}"
	send failing "ticks 0 100 10"
	send failing fail-fast
	tell leaving "ticks 0 100 10"
	stop_app leaving
	wait_for_recorder
}

@test "an application that dies is named, with the time after which its events may be missing" {
	isolated record_deaths
	assert_holds trace.log '^Lost: +unknown'
	assert_holds trace.log "may be missing from .*\($(<failing.pid)\) after \d.*: it crashed, was killed"
	assert_holds trace.log "may be missing from .*\($(<killed.pid)\) after \d.*: it crashed, was killed"
	assert_lacks trace.log "\($(<leaving.pid)\) after|keywords|hung up"
	view events trace RecTrace-Crowd/Tick | assert_json "map(select(.pid == $(<leaving.pid))) | length == 100" --slurp
}

# record_crowd COMMAND [OPTION...]
record_crowd() {
	record trace --providers RecTrace-Crowd --dotnet-transport stream "${@:2}" -- "$DOTNET" "$WORKLOAD_DLL" "$1"
}

@test "1,500 threads that start after the session lose nothing at a moderate rate" {
	isolated record_crowd "crowd 1500 2 300 10"
	(($(tick_count) == 3000))
	assert_holds trace.log '^Lost: +none'
}

@test "under overload with many threads, the count of lost events is a lower bound" {
	isolated record_crowd "crowd 60 2000 0 100" --buffersize 1
	view stats trace | assert_json '.events["RecTrace-Crowd/Tick"] + .lost <= 120000'
	assert_holds trace.log '^Lost: +at least'
	assert_holds trace.log 'Give a larger --buffersize'
	assert_lacks trace.log '64 KB'
}

# .NET 6 takes ten times the room for a small event. A few of the runtime's own may be among the lost.
@test "an overflow on .NET 6 is not taken for events that were too large" {
	needs_dotnet 6
	isolated record_crowd "ticks 0 50000 1" --buffersize 2
	view stats trace | assert_json '(.events["RecTrace-Crowd/Tick"] + .lost | . >= 50000 and . < 50010) and .lost > 0'
	assert_holds trace.log 'Give a larger --buffersize'
	assert_lacks trace.log '64 KB'
}

@test "a full buffer that leaves no gap in the runtime's numbers is noticed too" {
	isolated record_crowd "crowd 200 1 0 10" --buffersize 1
	(($(tick_count) < 200)) || skip "the threads were too slow to fill the buffer"
	# A slow thread may get a piece of the buffer after its event was dropped, and then that one is counted.
	assert_holds trace.log '^Lost: +(unknown|at least)'
}

record_large_events() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	record_apps
	# The second size is 65,536 bytes, which only the file cannot hold.
	tell app "ticks 0 3 32000" "ticks 3 1 32765" "ticks 4 5 33000"
	stop_recorder
}

@test "events of over 64 KB are counted exactly, and their size is given as the cause" {
	isolated record_large_events
	(($(tick_count) == 3))
	assert_holds trace.log '^Lost: +6 '
	assert_holds trace.log 'because they were over 64 KB'
	assert_lacks trace.log 'buffersize|came faster'
}

@test "a provider whose every event was too large has that among its causes" {
	isolated record_crowd "crowd 1 3 0 33000"
	assert_holds trace.log 'Provider RecTrace-Crowd gave no events.*64 KB'
}

# limit_memory MB: sets GROUP, below our own group.
limit_memory() {
	local own file=memory.limit_in_bytes
	own=/sys/fs/cgroup/memory$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
	[ -d "$own" ] || own=/sys/fs/cgroup file=memory.max
	mkdir "$own/rec-trace-test-$$" || skip "no memory cgroup can be made"
	export GROUP=$own/rec-trace-test-$$
	echo $(($1 << 20)) >"$GROUP/$file" || skip "no memory limit can be set"
}

start_limited_app() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	echo "${APP_PID[app]}" >"$GROUP/cgroup.procs"
}

flood_near_the_limit() {
	start_limited_app
	tell app "keep 60"
	record_apps
	kill -STOP "$RECORDER_PID"
	tell app "ticks 0 10000 10000"
	kill -CONT "$RECORDER_PID"
	stop_recorder
	stop_app app
}

@test "a flood of events does not take an application past its memory limit" {
	limit_memory 100
	isolated flood_near_the_limit
	assert_holds trace.log '^Lost: +(at least|unknown)'
	assert_lacks trace.log 'buffersize'
}

# One thread of that name serves requests, and each stream has another.
event_pipe_threads() {
	grep -ls EventPipe "/proc/${APP_PID[app]}"/task/*/comm || true
}

has_a_stream() {
	(($(event_pipe_threads | wc -l) > 1))
}

floods_until_restart() {
	tell app "ticks 0 1000 1000"
	[ "$(event_pipe_threads)" != "$1" ]
}

grow_to_the_limit() {
	start_limited_app
	record_apps --jit-symbols none
	wait_until has_a_stream
	local threads
	threads=$(event_pipe_threads)
	tell app "keep 155"
	wait_until floods_until_restart "$threads"
	wait_until has_resumed
	stop_recorder
	stop_app app
}

has_resumed() {
	tell app "ticks 7777 1 0"
	"$REC_TRACE" events trace.nettrace -e Tick >ticks 2>&1
	grep -q 'number=7777' ticks
}

@test "the buffer shrinks when the application has grown towards its limit" {
	limit_memory 200
	isolated grow_to_the_limit
	assert_holds trace.log 'between \d.*: it neared its memory limit'
}

# Each application writes more than its socket holds.
stop_the_recorder() {
	local name
	start_app old "$(host_of 6)" "$WORKLOAD_DLL"
	start_app new "$DOTNET" "$WORKLOAD_DLL"
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	record_apps
	kill -STOP "$RECORDER_PID"
	for name in app old new; do
		tell $name "ticks 0 400 10000"
	done
	for name in old new; do
		kill -TERM "${APP_PID[$name]}"
	done
	wait_until has_ended "${APP_PID[old]}"
	wait_until has_ended "${APP_PID[new]}"
	wait_until has_only_its_stream_of_names
	kill -CONT "$RECORDER_PID"
	wait_until has_resumed
	stop_recorder
}

has_only_its_stream_of_names() {
	(($(event_pipe_threads | wc -l) <= 2))
}

# bats test_tags=sanitizers
@test "SIGSTOP of the recorder keeps no application from exiting, and the events resume with a gap" {
	isolated stop_the_recorder
	assert_holds trace.log "recorder was suspended.*\($(<app.pid)\) between \d"
	assert_lacks trace.log 'hung up'
}

suspend_the_recorder() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	record_apps
	tell app "ticks 1 1 0"
	kill -TSTP "$RECORDER_PID"
	wait_until grep -q '^State:.T' "/proc/$RECORDER_PID/status"
	tell app "ticks 2 1 0"
	kill -CONT "$RECORDER_PID"
	wait_until has_resumed
	stop_recorder
}

@test "Ctrl-Z is a gap with its times" {
	isolated suspend_the_recorder
	local times
	times=$(grep -oP "\.NET events may have been missed in .* between \K[\d.]+ s and [\d.]+" trace.log)
	view events trace RecTrace-Crowd/Tick | assert_json "all(.fields.number != 2) and 0 < ${times%% *} and
		${times%% *} < (map(select(.fields.number == 7777))[0].ms / 1000) and ${times%% *} <= ${times##* }" --slurp
}
