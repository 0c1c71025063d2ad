#!/usr/bin/env bats
# --live

load harness

setup() {
	needs_recording
}

# record_dotnet OPTION
record_dotnet() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --pid "${APP_PID[app]}" --profile dotnet-common --providers 'RecTrace-Workload:*:4' "$1"
	tell app "throw 3" "gc 2" "events 2"
	wait_until grep -q 'item 1' trace.stdout
	stop_recorder
}

# bats test_tags=sanitizers
@test "lines tell exceptions, collections and their pauses while the recording runs" {
	needs_dotnet
	isolated record_dotnet --live
	local start='^\d\d:\d\d:\d\d\.\d{6} workload \d+/\d+ '
	[ "$(grep -cP "${start}Exception/Start .*Type=\"[\w.]+Exception\" .*Message=\".+\".* at workload!RuntimeEvents\." trace.stdout)" = 3 ]
	[ "$(grep -cP "${start}GC/RestartEEStop GC=\d+ Generation=2 PauseMs=\d+\.\d+" trace.stdout)" = 2 ]
	assert_holds trace.stdout "${start}RecTrace-Workload/Numbered number=1 text=\"item 1\""
}

@test "JSON lines have fields, stacks and the pauses that TraceEvent finds" {
	needs_dotnet
	isolated record_dotnet --live=json
	assert_json 'map(select(.name == "Numbered")) | map(.fields.number) == [0, 1] and all(.stack | any(test("^workload!Workload[.][A-Za-z]*Events[.]Emit")))' --slurp <trace.stdout
	assert_json "map(.gc.pauseMs // 0) | add | . > 0 and (. - $(view gc trace | jq .pauseMs) | fabs) < 0.05 + . / 10" --slurp <trace.stdout
}

# record_to_reader COMMAND...: more lines than the queue holds, in bursts that the rings hold.
record_to_reader() {
	start_app app "$NATIVE"
	mkfifo trace.stdout
	become "$@" <trace.stdout >/dev/null &
	start_recorder trace --pid "${APP_PID[app]}" --live=json --buffersize 64 --perf-events syscalls:sys_enter_pwrite64/stack=0/
	tell app "writes 40000"
	stop_recorder
}

# bats test_tags=sanitizers
@test "a reader that never reads costs the file nothing" {
	isolated record_to_reader sleep infinity
	view stats trace | assert_json '.lost == 0 and .events["syscalls/sys_enter_pwrite64"] == 40000'
}

# bats test_tags=sanitizers
@test "a reader that goes away costs the file nothing" {
	isolated record_to_reader head -n 1
	view stats trace | assert_json '.lost == 0 and .events["syscalls/sys_enter_pwrite64"] == 40000'
}
