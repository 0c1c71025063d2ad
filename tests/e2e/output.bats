#!/usr/bin/env bats
# What the user sees: the status line, the summary and the file.

load harness

setup() {
	needs_recording
}

record_split() {
	record trace -- "$NATIVE" "split 400" "system-calls 100"
}

# The first number on the summary's line that starts so.
summary_number() {
	grep -m 1 "^$1" trace.log | tr -d , | grep -oP "${2:-\d+}" | head -n 1
}

@test "the summary names the file, the events, the losses and the hottest function" {
	once record_split
	assert_holds trace.log '^Trace:.*trace\.nettrace'
	assert_holds trace.log '^Lost:'
	grep '^Events:' trace.log | tr -d , >events
	local count
	count=$(samples trace)
	assert_holds events "\b$count\b"
	grep -A 1 '^Hottest functions' trace.log >hottest
	assert_holds hottest '\bspin\b'
}

@test "the summary's shares of whole stacks and named frames agree with the file" {
	once record_split
	local whole named
	whole=$((100 - 100 * $(samples trace '\[truncated\]') / $(samples trace)))
	named=$(stacks trace | awk -F '\t' '{ all += $4 * split($3, frames, ";"); unnamed += $4 * gsub(/!\?/, "", $3) }
		END { print int(100 - 100 * unnamed / all) }')
	assert_between $((whole - 2)) $((whole + 2)) "$(summary_number Stacks: '[\d.]+(?= % whole)')" "whole stacks"
	assert_between $((named - 2)) $((named + 2)) "$(summary_number Frames: '[\d.]+(?= % named)')" "named frames"
}

@test "standard output is the command's alone" {
	once record_split
	assert_json 'length == 2' --slurp <trace.json
}

@test "the file is private, and its header covers every CPU" {
	once record_split
	[ "$(stat -c %a trace.nettrace)" = 600 ]
	view header trace | assert_json "(.HardwareThreadCount | tonumber) >= $(nproc)"
}

@test "the oldest and the newest TraceEvent read the same stacks" {
	once record_split
	assert_samples trace '!main;.*!heavy;native!spin'
	assert_samples trace 'vmlinux!ksys_read'
	for version in 3.1.23 4.0.0; do
		TRACEEVENT=$version assert_sound trace
		for pattern in '!main;.*!heavy;native!spin' 'vmlinux!ksys_read'; do
			[ "$(TRACEEVENT=$version samples trace "$pattern")" = "$(samples trace "$pattern")" ]
		done
	done
}

@test "without --output the file is named after the program and the time" {
	isolated "$REC_TRACE" -- "$NATIVE" "spin 10"
	ls >files
	assert_holds files '^native_\d{8}_\d{6}\.nettrace$'
}

record_at_a_terminal() {
	become "$NATIVE" "spin 60000" &
	mkfifo keys
	become script --quiet --flush --return --command "${REC_TRACE@Q} -o trace.nettrace" /dev/null <keys >screen &
	local terminal=$!
	exec 8>keys
	wait_until grep -qP '\r[^\r\n]*\d[^\r\n]* events[^\r\n]* lost' screen
	echo >&8
	wait_until has_ended "$terminal"
	wait "$terminal"
}

@test "at a terminal a status line shows, and Enter ends the recording" {
	needs script
	isolated record_at_a_terminal
	assert_holds screen 'Trace:'
	assert_sound trace
}

record_over_links() {
	echo "another file" >victim
	ln -s victim trace.nettrace
	record trace -- "$NATIVE" "spin 30"
	mkfifo ring.2.nettrace
	start_app app "$NATIVE"
	start_recorder ring --ring 1s --pid "${APP_PID[app]}"
	kill -USR2 "$RECORDER_PID"
	wait_until grep -q '^Trace:' ring.log
	stop_recorder
	"$REC_TRACE" -o /dev/fd/4 -- "$NATIVE" "spin 30" 4>descriptor.nettrace >/dev/null 2>&1
}

@test "a symlink in the output's place is replaced, a FIFO in a dump's is passed over, and neither is written to" {
	isolated record_over_links
	[ "$(<victim)" = "another file" ]
	assert_sound trace
	[ -p ring.2.nettrace ]
	assert_sound ring.3
	assert_samples descriptor '!spin'
}
