#!/usr/bin/env bats
# What the recorder asks of a runtime does the application no harm, and changes nothing for its own listeners.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtimes

setup() {
	needs_recording
	for major in 6 8 9 10; do
		needs_dotnet $major
	done
}

start_every_version() {
	local major
	for major in 6 8 9 10; do
		start_app "app$major" "$(host_of $major)" "$WORKLOAD_DLL"
	done
}

tell_all() {
	local name
	for name in "${!APP_PID[@]}"; do
		tell "$name" "$@"
	done
}

# has_counters NAME MS COUNT: that many processes have given counters at that interval.
has_counters() {
	"$REC_TRACE" events "$1.nettrace" --json 2>/dev/null | grep "Interval=$2\b" | jq .pid | sort -u >"$1.pids" || true
	[ "$(wc -l <"$1.pids")" = "$3" ]
}

# Two applications listen to their counters. The other two once did, and so have the thread that serves the timers.
record_counters() {
	start_every_version
	tell_all "listen 1200"
	tell app8 unlisten
	tell app10 unlisten
	start_app fresh "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --profile counters
	wait_until has_counters trace 1000 3
	wait_until has_counters trace 1200 2
	stop_recorder
	tell app6 "reading 1200"
	tell app9 "reading 1200"
	tell app8 sources-off
	tell fresh sources-off
}

# bats test_tags=sanitizers
@test "--profile counters takes an application's own interval and leaves it, and gives the others each second" {
	isolated record_counters
	assert_holds trace.log '^Note:.*counters of (dotnet|workload) \([0-9]+\) and (dotnet|workload) \([0-9]+\) come at the interval'
}

record_counters_of_commands() {
	local launched_ms
	launched_ms=$(date +%s%3N)
	start_app app "$REC_TRACE" -o trace.nettrace --profile counters -- "$DOTNET" "$WORKLOAD_DLL" 2>trace.log
	tell app "listen 1500"
	(($(date +%s%3N) - launched_ms < 1000)) || touch too-slow
	[ -f too-slow ] || tell app "reading 1500" "reading 1500"
	stop_app app
	start_app plain "$REC_TRACE" -o plain.nettrace --profile counters -- "$DOTNET" "$WORKLOAD_DLL" 2>plain.log
	wait_until has_counters plain 1000 1
	stop_app plain
}

@test "a command that listens to counters from its first second keeps its interval, and another gets ours" {
	isolated record_counters_of_commands
	[ ! -f too-slow ] || skip "the machine is too busy to start an application within a second"
	has_counters trace 1500 1
}

# 63 names of the greatest length, one with arguments that fill the request, in characters of each width.
record_largest_request() {
	local i providers='*RecTrace-Workload:*:5:k='
	providers+=$(printf 'é€𝄞x%.0s' {1..760})
	for ((i = 100; i < 163; i++)); do
		providers+=,$i$(printf 'x%.0s' {1..252})
	done
	start_every_version
	start_recorder trace --providers "$providers" --buffersize 4096
	tell_all "events 5"
	stop_recorder
	tell_all "gc 1"
	try_recording larger "$REC_TRACE" -o larger.nettrace --providers "${providers/k=/k=$(printf 'x%.0s' {1..999})}" -- true
}

@test "every version takes the largest request, and a larger one is refused at the start" {
	isolated record_largest_request
	for major in 6 8 9 10; do
		assert_events "app$major" 'named("Workload/Numbered") | length == 5'
	done
	[ "$(<larger.status)" = 3 ]
	assert_holds larger.log 'a runtime takes at most 65535'
}

# Holds all 64 sessions of each process, until its input ends.
take_all_sessions() {
	exec python3 -c '
import glob, socket, struct, sys
name = "None\0".encode("utf-16le")
body = struct.pack("<IIBIQII", 1, 1, 0, 1, 0, 4, len(name) // 2) + name + bytes(4)
held = []
for path in glob.glob("/tmp/dotnet-diagnostic-*") * 64:
    held.append(socket.socket(socket.AF_UNIX))
    held[-1].connect(path)
    held[-1].send(b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20 + len(body), 2, 3, 0) + body)
    assert held[-1].recv(28)[17] == 0
print("ready", flush=True)
sys.stdin.read()'
}

record_beside_64_sessions() {
	start_app app6 "$(host_of 6)" "$WORKLOAD_DLL"
	start_app app10 "$DOTNET" "$WORKLOAD_DLL"
	start_app tool bash -c "$(declare -f take_all_sessions); take_all_sessions"
	start_recorder trace --profile gc-collect
	stop_recorder
	tell app6 "gc 1"
	tell app10 "gc 1"
}

@test "a runtime that has 64 sessions lives, and the note says why it gave no events" {
	needs python3
	isolated record_beside_64_sessions
	assert_holds trace.log '^Note:.*started in (dotnet|workload) .* and (dotnet|workload) .*allows 64 sessions'
}

record_app_with_jitdump() {
	DOTNET_PerfMapEnabled=2 start_app app "$(host_of 8)" "$WORKLOAD_DLL"
	start_recorder trace --on-cpu --jit-symbols perf-map --pid "${APP_PID[app]}"
	tell app "split 100"
	stop_recorder
	stat -c %s /tmp/jit-*.dump >sizes
	tell app "methods 50"
	stat -c %s /tmp/jit-*.dump >>sizes
}

@test "--jit-symbols perf-map does not end the jitdump that an application writes" {
	isolated record_app_with_jitdump
	assert_json '.[1] > .[0]' --slurp <sizes
	assert_samples trace 'Split\.Heavy'
}
