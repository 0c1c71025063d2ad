#!/usr/bin/env bats
# However a recording ends, the file opens without a recovery option and has its names.

load harness

setup() {
	needs_recording
}

assert_named_and_sound() {
	assert_sound "$1"
	assert_samples "$1" 'native!main;.*native!spin'
}

# Standard input is closed, the output is a pipe, and there is no terminal.
record_detached_until() {
	start_app app "$NATIVE"
	mkfifo pipe
	cat pipe >"$1.log" &
	local reader=$!
	become setsid "$REC_TRACE" -o "$1.nettrace" <&- >pipe 2>&1 &
	RECORDER_PID=$!
	wait_for_recording "$1"
	tell app "spin 100"
	stop_recorder "$1"
	wait "$reader"
}

@test "INT, TERM, HUP and QUIT each end a recording that has no terminal" {
	for signal in INT TERM HUP QUIT; do
		once record_detached_until $signal
		assert_named_and_sound $signal
		assert_holds $signal.log '^Trace:'
		[ "$(tr -cd '\r\033' <$signal.log | wc -c)" = 0 ]
	done
}

@test "--duration ends the recording" {
	isolated record_for_a_while
	assert_named_and_sound trace
	view stats trace | assert_json '.durationMs >= 450'
}

record_for_a_while() {
	become "$NATIVE" "spin 60000" &
	record trace --duration 500ms
}

# The chain ends at least two seconds before the kill, since CPU time cannot outrun the clock.
record_and_kill_recorder() {
	start_app app "$NATIVE"
	start_recorder trace
	tell app "chain 300"
	mv app.json chain.json
	tell app "spin 2000"
	kill -KILL "$RECORDER_PID"
}

@test "after kill -9 of the recorder, only the last two seconds may be missing" {
	isolated record_and_kill_recorder
	assert_sound trace
	assert_cpu_time "$(samples trace '!main;.*!link30;native!spin')" "samples from before then" <chain.json
}

record_and_kill_app() {
	start_app app "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}"
	tell app "chain 300"
	kill -KILL "${APP_PID[app]}"
	wait_for_recorder
}

@test "after kill -9 of the application, nothing is missing" {
	isolated record_and_kill_app
	assert_sound trace
	assert_cpu_time "$(samples trace '!main;.*!link30;native!spin')" "its last samples" <app.json
}

record_until_disk_is_full() {
	mkdir disk
	mount -t tmpfs -o size=1m disk disk
	start_app app "$NATIVE"
	start_recorder trace -o disk/trace.nettrace
	tell app "chain 300"
	mv app.json chain.json
	tell app "spin 2000"
	cat /dev/zero >disk/filler || true
	send app "spin 60000"
	wait_until has_ended "$RECORDER_PID"
	wait "$RECORDER_PID" || echo $? >status
	cp disk/trace.nettrace .
}

# bats test_tags=sanitizers
@test "a full disk ends the recording with an error, and only the last two seconds may be missing" {
	isolated record_until_disk_is_full
	[ "$(<status)" = 1 ]
	assert_holds trace.log '^rec-trace: .*(No space|full)'
	view stats trace | assert_json .ordered
	assert_cpu_time "$(samples trace '!main;.*!link30;native!spin')" "samples from before then" <chain.json
}
