#!/usr/bin/env bats
# What the recorder holds does not grow with what has come and gone. tests/soak measures the same at full size.

load harness

setup() {
	needs_recording
}

descriptor_count() {
	find "/proc/$RECORDER_PID/fd" -mindepth 1 | wc -l
}

has_at_most_descriptors() {
	(($(descriptor_count) <= $1))
}

# Each process has a program file of its own, which the recorder opens.
record_many_programs() {
	local before i
	start_recorder trace --profile cpu-sampling
	before=$(descriptor_count)
	for ((i = 0; i < 150; i++)); do
		cp "$NATIVE" program$i
		./program$i "spin 3" >/dev/null
	done
	wait_until has_at_most_descriptors $((before + 80))
	stop_recorder
}

@test "the files of programs that have ended are closed" {
	isolated record_many_programs
	assert_share 95 trace '^program\d+\t.*!spin' '!main;'
}

record_among_idle_processes() {
	local i
	for ((i = 0; i < 500; i++)); do
		sleep infinity &
	done
	become "$REC_TRACE" -o trace.nettrace --on-cpu --off-cpu </dev/null 2>trace.log &
	# shellcheck disable=SC2034 # stop_recorder reads it.
	RECORDER_PID=$! RECORDER_LOG=trace.log
	wait_until test -e trace.nettrace
	stop_recorder
	record limited --on-cpu --off-cpu --duration 100ms
}

@test "among many idle processes, a recording that is stopped at once leaves a readable file" {
	isolated record_among_idle_processes
	assert_sound trace
	assert_sound limited
}
