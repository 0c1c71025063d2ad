#!/usr/bin/env bats
# Whatever happens to the output, the summary counts what the file holds, and the file says what it lacks.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness

export WRITES=syscalls:sys_enter_pwrite64 WRITE_EVENT=syscalls/sys_enter_pwrite64

setup() {
	needs_recording
}

# summary_count NAME LINE: the number of kernel events on that line of the summary.
summary_count() {
	grep "^$2:" "$1.log" | tr -d , | grep -oP '\d+(?= kernel events)' | awk '{ sum += $1 } END { print sum }'
}

# By our own reader, which also reads a file that is cut.
held_count() {
	"$REC_TRACE" info "$1.nettrace" --json | jq '[.events[] | select(.name == "sys_enter_pwrite64").count] | add // 0'
}

# holds NAME COUNT
holds() {
	[ "$(held_count "$1" 2>/dev/null)" = "$2" ]
}

is_stopped() {
	grep -q '^State:.*stopped' "/proc/$1/status"
}

# assert_warned NAME PATTERN: info has such a warning, and takes the number of lost events for a lower bound.
assert_warned() {
	"$REC_TRACE" info "$1.nettrace" --json |
		assert_json '.lostIsLowerBound and any(.warnings[]; test($pattern))' --arg pattern "$2"
}

# The exit status goes to NAME.status.
await_status() {
	local status=0
	wait_until has_ended "$RECORDER_PID"
	wait "$RECORDER_PID" || status=$?
	echo "$status" >"$1.status"
}

suspend_and_resume() {
	kill -TSTP "$RECORDER_PID"
	wait_until is_stopped "$RECORDER_PID"
	kill -CONT "$RECORDER_PID"
}

# The recorder is stopped during the later writes, so that all are made before it meets the full disk.
record_until_disk_is_full() {
	mkdir disk
	mount -t tmpfs -o size=256k disk disk
	start_app app "$NATIVE"
	start_recorder trace -o disk/trace.nettrace --pid "${APP_PID[app]}" --perf-events $WRITES
	tell app "writes 100"
	wait_until holds disk/trace 100
	cat /dev/zero >disk/filler || true
	kill -STOP "$RECORDER_PID"
	tell app "writes 3000"
	kill -CONT "$RECORDER_PID"
	await_status trace
	cp disk/trace.nettrace .
}

# bats test_tags=sanitizers
@test "on a full disk, written + lost = produced in the summary and in the file, which says why it ended" {
	once record_until_disk_is_full
	[ "$(<trace.status)" = 1 ]
	assert_holds trace.log '^Lost: +at least '
	assert_between 3100 3100 $(($(summary_count trace Events) + $(summary_count trace Lost))) "written + lost"
	for version in 3.1.23 4.0.0; do
		TRACEEVENT=$version view stats trace | assert_json ".ordered and .events[\"$WRITE_EVENT\"] ==
			$(summary_count trace Events) and .lost == $(summary_count trace Lost)"
	done
	view events trace RecTrace/ | assert_json '.[-1].fields.Reason == "the trace could not be written" and
		any(.fields | .Kind == "output-failed" and .Uncounted and (.Text | test("No space")))' --slurp
	"$REC_TRACE" info trace.nettrace >shown
	assert_holds shown '^Events .*, and at least [\d,]+ lost'
	assert_holds shown '^The trace ended early.*No space'
}

# The reader takes nothing until the recorder has ended.
record_into_stalled_pipe() {
	start_app app "$NATIVE"
	mkfifo pipe
	exec 7<>pipe # So that opening it to read does not wait.
	exec 8<pipe 7<&-
	start_recorder trace -o pipe --pid "${APP_PID[app]}" --perf-events $WRITES
	tell app "writes 20000"
	kill -INT "$RECORDER_PID"
	await_status trace
	cat <&8 >trace.nettrace
}

# bats test_tags=sanitizers
@test "Ctrl-C ends a recording into a stalled pipe, and the summary counts what the pipe got" {
	once record_into_stalled_pipe
	[ "$(<trace.status)" = 1 ]
	assert_holds trace.log '^rec-trace: pipe took no data for \d seconds'
	local held
	held=$(held_count trace)
	((held == 0)) || assert_between "$held" "$held" "$(summary_count trace Events)" written
	assert_between 20000 20000 $((held + $(summary_count trace Lost))) "held + lost"
	assert_warned trace 'is cut|ended early'
}

has_dumps() {
	(($(grep -c '^Trace:' "$RECORDER_LOG") >= $1))
}

# The ring is too small for the later writes, so they push out the time of the suspension.
record_ring_again() {
	echo "last night's" | tee trace.2.nettrace >trace.folded
	start_app app "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}" --perf-events $WRITES --ring 128KB --format folded
	suspend_and_resume
	tell app "writes 100"
	kill -USR2 "$RECORDER_PID"
	wait_until has_dumps 1
	tell app "writes 10000"
	stop_recorder
}

# bats test_tags=sanitizers
@test "a ring's summary counts what each dump holds, and their total" {
	once record_ring_again
	local last lost
	last=$(view stats trace.3 | jq ".events[\"$WRITE_EVENT\"]")
	lost=$(view stats trace.3 | jq .lost) # A busy machine loses some in the kernel.
	((last < 10000 - lost))
	holds trace 100
	tr -d , <trace.log >plain.log
	assert_holds plain.log '^Trace: +trace\.nettrace .* 100 events 0 lost\): SIGUSR2'
	assert_holds plain.log "^Trace: +trace\.3\.nettrace .* $last events $lost lost\)"
	assert_between 10100 10100 "$(awk '/^Ring:/ { print $2 + $7 }' plain.log)" "what went in + what was lost"
	[ "$(summary_count trace Events)" = $((100 + last)) ]
}

@test "a dump has the gaps of its own time only" {
	once record_ring_again
	view events trace RecTrace/Gap |
		assert_json 'map(.fields | select(.Kind == "suspended")) | all(.UntilNs > .FromNs)' --slurp
	view events trace.3 RecTrace/ | assert_json 'all(.fields.Kind != "suspended")' --slurp
}

@test "a restarted flight recorder replaces no dump or converted file of the run before" {
	once record_ring_again
	[ "$(<trace.2.nettrace)" = "last night's" ]
	[ "$(<trace.folded)" = "last night's" ]
	assert_holds trace-2.folded run_writes
}

record_twice_among_planted_names() {
	local second now=$EPOCHSECONDS first
	echo "another file" >victim
	mkdir out
	for ((second = now; second < now + 4 * PATIENCE_S; second++)); do
		printf '%(%Y%m%d_%H%M%S)T\n' $second
	done | xargs -I {} ln -s ../victim out/true_{}.nettrace
	"$REC_TRACE" -o out --perf-events $WRITES -- true 2>first.log &
	first=$!
	"$REC_TRACE" -o out --perf-events $WRITES -- true 2>second.log
	wait "$first"
}

@test "a default name replaces nothing, and two recorders get two files" {
	isolated record_twice_among_planted_names
	[ "$(<victim)" = "another file" ]
	find out -type f | sort >files
	[ "$(wc -l <files)" = 2 ]
	assert_holds files '^out/true_\d{8}_\d{6}-2\.nettrace$'
	grep -ohP '^Trace: +\K\S+' first.log second.log | sort | diff - files
}

has_gap() {
	"$REC_TRACE" events "$1.nettrace" -e RecTrace/Gap 2>/dev/null | grep "$2" >/dev/null
}

record_and_kill() {
	start_app app "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}" --perf-events $WRITES
	suspend_and_resume
	wait_until has_gap trace suspended
	kill -KILL "$RECORDER_PID"
}

@test "a killed recorder's file has the gaps that it had noticed" {
	once record_and_kill
	assert_sound trace
	view events trace RecTrace/Gap | assert_json 'any(.fields.Text | test("suspended between [\\d.]+ s and"))' --slurp
	"$REC_TRACE" info trace.nettrace >shown
	assert_holds shown '^Note +The recorder was suspended between'
	assert_holds shown '^Events .*, and an unknown number lost'
}

@test "a killed recorder's file says that it ended early, also one of an earlier release" {
	once record_and_kill
	assert_warned trace 'ended early'
	assert_warned "$ROOT/tests/fixtures/killed" 'ended early'
}

record_without_diagnostics() {
	DOTNET_EnableDiagnostics=0 record trace --on-cpu --providers RecTrace-Workload -- "$DOTNET" "$WORKLOAD_DLL" "split 600"
}

@test "a runtime that was never reached makes the loss unknown in the summary and in every verb" {
	needs_dotnet
	isolated record_without_diagnostics
	assert_holds trace.log '^Lost: +unknown'
	assert_sound trace
	assert_warned trace 'diagnostics are switched off in (dotnet|workload)'
	"$REC_TRACE" info trace.nettrace --json | assert_json "any(.gaps[]; .uncounted and .pid == $(jq .pid trace.json))"
	local verb
	for verb in report 'report --json' events 'convert --format folded'; do
		# shellcheck disable=SC2086 # The words are separate arguments.
		"$REC_TRACE" $verb trace.nettrace &>output
		assert_holds output 'Events may be missing'
	done
	"$REC_TRACE" convert trace.nettrace --format html -o - | "$ROOT/tests/consumers/page_data" >page
	assert_holds page 'Events may be missing'
}

# Each recording's COMMAND does something to the file, once that is there.
record_while_meddling() {
	local name
	local -A actions=([deleted]='rm $0' [renamed]='mv $0 moved.nettrace' [replaced]='rm $0; echo other >$0'
		[folder/homeless]='rm -r folder' [emptied]=': >$0')
	mkdir folder
	for name in "${!actions[@]}"; do
		"$REC_TRACE" -o "$name.nettrace" --perf-events $WRITES -- sh -c \
			"until [ -e \$0 ]; do sleep 0.02; done; ${actions[$name]}; exec \$1 'writes 50' >/dev/null" \
			"$name.nettrace" "$NATIVE" 2>"${name#*/}.log" || echo $? >"${name#*/}.status"
	done
}

# assert_saved NAME FILE
assert_saved() {
	[ ! -e "$1.status" ] || fail "$(<"$1.log")"
	assert_holds "$1.log" "^Trace: +(\S*/)?$2\.nettrace "
	assert_holds "$1.log" '^Note: +The trace was (deleted|renamed)'
	holds "$2" 50
}

# bats test_tags=sanitizers
@test "a trace that is deleted, renamed or replaced meanwhile is saved, and the summary says where" {
	once record_while_meddling
	assert_saved deleted deleted
	assert_saved renamed moved
	assert_saved replaced replaced-2
	assert_saved homeless homeless
	[ "$(<replaced.nettrace)" = other ]
	assert_sound deleted
}

@test "a trace that another program empties is a failure, with every event lost" {
	once record_while_meddling
	[ "$(<emptied.status)" = 1 ]
	assert_holds emptied.log '^Trace: +none'
	assert_holds emptied.log '^Events: +none'
	assert_holds emptied.log '^rec-trace: another program emptied'
}

@test "a trace and a dump are synced with their folder, and not by the main thread" {
	needs strace
	local ring main
	for ring in '' --ring=1s; do
		isolated strace -f -y -o calls --seccomp-bpf -e trace=execve,fsync \
			"$REC_TRACE" -o trace.nettrace --perf-events $WRITES $ring -- true
		main=$(awk '{ print $1; exit }' calls)
		assert_holds calls "^(?!$main )\d+ +fsync\(\d+<$PWD/trace\.nettrace>"
		assert_holds calls "^(?!$main )\d+ +fsync\(\d+<$PWD>"
	done
}

@test "a signal during the start-up runs no command, and leaves the folder as it was" {
	# The signal is pending from the first instruction on.
	isolated try_recording trace env --block-signal=TERM perl -e 'kill TERM => $$; exec @ARGV' \
		"$REC_TRACE" -o trace.nettrace -- touch ran
	[ "$(<trace.status)" = 143 ]
	[ "$(<trace.nettrace)" = "an earlier trace" ]
	[ "$(echo .rec-trace* ran*)" = ".rec-trace* ran*" ]
}

# The summary cannot be printed, since standard error is a full pipe.
record_without_a_reader_of_messages() {
	mkfifo messages
	exec 8<>messages
	dd if=/dev/zero of=messages oflag=nonblock bs=4096 2>/dev/null || true
	"$REC_TRACE" -o trace.nettrace --format folded -- "$NATIVE" "spin 30" >/dev/null 2>messages &
	RECORDER_PID=$!
	wait_until grep -qs pipe_write "/proc/$RECORDER_PID/wchan"
	kill -TERM "$RECORDER_PID"
	await_status trace
}

@test "once the trace is complete, a signal ends whatever the recorder still does" {
	isolated record_without_a_reader_of_messages
	[ "$(<trace.status)" = 143 ]
	assert_sound trace
	[ "$(echo .rec-trace*)" = ".rec-trace*" ]
}
