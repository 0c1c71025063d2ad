#!/usr/bin/env bats
# A runtime crashes if its reply to ProcessInfo2 is within 20 bytes below a multiple of 64 KB, and fails above 64 KB.

load harness

setup() {
	needs_recording
}

# start_padded_app NAME LENGTH: the runtime's own account of the command line will have LENGTH more characters.
start_padded_app() {
	start_app "$1" "$DOTNET" "$WORKLOAD_DLL" --padding "$(printf "%$2s" | tr ' ' x)"
}

# The rest of the reply is as long as some 75 characters, and steps of 8 cannot miss the 10 fatal lengths.
attach_near_the_limit() {
	local length base=$((32768 - ${#WORKLOAD_DLL} - $(realpath "$DOTNET" | wc -c)))
	for length in $(seq $((base - 120)) 8 $((base - 32))) 100000; do
		start_padded_app app "$length"
		"$REC_TRACE" probe -p "${APP_PID[app]}" --json >>probes.json
		start_recorder "trace-$length" -p "${APP_PID[app]}"
		tell app "gc 3"
		stop_recorder
		stop_app app
		"$REC_TRACE" events "trace-$length.nettrace" | grep -c GC/Start >>collections
	done
	mv trace-100000.nettrace trace.nettrace
}

@test "an app with a command line near or above 32 KB lives through probe and a recording, with its events" {
	needs_dotnet 10
	isolated attach_near_the_limit
	assert_json 'length == 13 and all(.runtimes | map([.version, .obstacle]) == [[10, null]])' --slurp <probes.json
	assert_json 'length == 13 and all(. == 3)' --slurp <collections
	view gc trace | assert_json '.count == 3'
}
