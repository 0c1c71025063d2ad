#!/usr/bin/env bats
# The flight recorder keeps the recent past, and each dump stands alone. --max-size bounds an ordinary recording.

load harness

setup() {
	needs_recording
}

# has_dumps COUNT
has_dumps() {
	(($(grep -c '^Trace:' "$RECORDER_LOG") >= $1))
}

dump_now() {
	kill -USR2 "$RECORDER_PID"
	wait_until has_dumps "$1"
}

assert_trigger() {
	view events "$1" RecTrace/Trigger | assert_json "any(.fields.Trigger == \"$2\" and (.fields.Detail | test(\"$3\")))" --slurp
}

# record_and_dump RING
record_and_dump() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --ring "$1" --buffersize 128 # For the samples of a sanitized recorder.
	tell app "deep 150 5" "split 100"
	"$NATIVE" "chain 100" >/dev/null
	dump_now 1
}

# The ring holds all the work, however long a busy machine takes over it.
record_with_long_ring() {
	record_and_dump 10m
	"$NATIVE" "deep 100 5" >/dev/null
	stop_recorder
}

record_with_short_ring() {
	record_and_dump 2s
	# Until the work above is older than the ring.
	local end=$((SECONDS + 3))
	while ((SECONDS < end)); do
		tell app "split 100"
	done
	"$NATIVE" "deep 100 5" >/dev/null
	stop_recorder
}

# bats test_tags=sanitizers
@test "SIGUSR2 writes a complete trace, with processes that have died, and recording goes on" {
	needs_dotnet
	isolated record_with_long_ring
	assert_sound trace
	assert_samples trace 'Program\.Main.*Deep\.'
	assert_samples trace '^native\t.*native!run_chain'
	view events trace RecTrace/RecordingEnded | assert_json '.fields.Reason == "SIGUSR2"'
	assert_samples trace.2 '^native\t.*native!recurse'
}

# bats test_tags=sanitizers
@test "the dump at the end has a number, lacks the old past, and names code that was compiled then" {
	needs_dotnet
	isolated record_with_short_ring
	assert_sound trace.2
	assert_no_samples trace.2 'Deep\.|run_chain'
	assert_share 99 trace.2 'Split\.Heavy' 'workload!Workload\.Program\.Main'
	assert_samples trace.2 '^native\t.*native!recurse'
	view stats trace.2 | assert_json '.durationMs > 1900 and .durationMs < 2100'
}

record_sized_ring() {
	record trace --profile cpu-sampling -F 10000 --ring 64KB -- "$NATIVE" "chain 300" "split 400"
}

@test "a ring of a given size keeps the newest events" {
	isolated record_sized_ring
	assert_samples trace '!run_split'
	assert_no_samples trace '!run_chain'
	assert_between 1 65536 "$(stat -c %s trace.nettrace)" "the size"
}

record_triggers() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --pid "${APP_PID[app]}" --profile cpu-sampling --max-dumps 3 --after 500ms \
		--trigger 'gc-pause>1us' --trigger exception:InvalidOperationException --trigger exception:NeverThrown \
		--trigger event:RecTrace-Workload/Numbered --trigger 'gc-pause > 1h'
	tell app "deep 100 5" "gc 1" "split 100"
	wait_until has_dumps 1
	# The work puts more than a second between a dump and the next trigger.
	tell app "hot 300" "throw 1000"
	wait_until has_dumps 2
	tell app "hot 300" "events 1"
	wait_for_recorder
}

@test "a trigger switches its events on, and the dump has the time before and after it" {
	needs_dotnet
	once record_triggers
	assert_trigger trace 'gc-pause>1us' 'a pause of .* generation 2'
	assert_samples trace 'Deep\.'
	assert_samples trace 'Split\.'
	view events trace RecTrace/ | assert_json '(map(select(.name == "RecordingEnded"))[0].ms -
		map(select(.name == "Trigger"))[0].ms - 500 | fabs) < 1' --slurp
}

# bats test_tags=sanitizers
@test "a storm of exceptions makes one dump, and only the triggers that match fire" {
	needs_dotnet
	once record_triggers
	assert_trigger trace.2 exception:InvalidOperationException 'planted 0'
	assert_trigger trace.3 event:RecTrace-Workload/Numbered Numbered
	view events trace.3 RecTrace/Trigger | assert_json 'all(.fields.Trigger | test("NeverThrown|1h") | not)' --slurp
}

@test "--max-dumps ends the recording" {
	needs_dotnet
	once record_triggers
	[ "$(echo trace*.nettrace)" = "trace.2.nettrace trace.3.nettrace trace.nettrace" ]
	assert_holds trace.log '^Ended: .*--max-dumps'
}

record_misspelt_triggers() {
	record trace --profile gc-collect --trigger event:RecTrace-Workload/Numbred --trigger event:RecTrace-Workload/NUMBERED \
		--trigger event:rectrace-kinds/Flags --trigger exception:InvalidOperatonException --trigger 'gc-pause>1h' \
		-- "$DOTNET" "$WORKLOAD_DLL" "events 1" "throw 1" "gc 1"
}

@test "the summary names each trigger that never fired, with the likely cause" {
	needs_dotnet
	isolated record_misspelt_triggers
	assert_holds trace.log '^Note: .*/Numbred never fired: RecTrace-Workload gave events, but .*Did you mean Numbered\?'
	assert_holds trace.log '^Note: .*/Flags never fired: rectrace-kinds gave no events.*case'
	assert_holds trace.log '^Note: .*Operaton.* never fired: .*Did you mean InvalidOperationException\?'
	assert_holds trace.log '^Note: .*>1h never fired: the longest pause was \d'
	assert_trigger trace event:RecTrace-Workload/NUMBERED .
	[ "$(grep -c 'never fired' trace.log)" = 4 ]
}

@test "a provider in lower case is a .NET one if --providers names it" {
	isolated record trace --providers orders --trigger event:orders/Rejected -- true
	assert_holds trace.log '^Note: .*never fired: orders gave no events'
}

record_two_storms() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --pid "${APP_PID[app]}" --profile exceptions --ring 2s --trigger exception
	tell app "throw 20000" "split 2200" "throw 100"
	wait_until has_dumps 2
	stop_recorder
}

@test "without --after, each storm makes one dump, and the summary counts the rest" {
	needs_dotnet
	isolated record_two_storms
	[ "$(grep -c '^Trace:.*exception fired.*planted 0$' trace.log)" = 2 ] || fail "$(<trace.log)"
	[ "$(grep -c '^Trace:.*fired' trace.log)" = 2 ] || fail "$(<trace.log)"
	assert_trigger trace exception 'planted 0'
	assert_trigger trace.2 exception 'planted 0'
	assert_holds trace.log '^Note: +Trigger exception fired 20098 more times'
}

record_cpu_and_exit() {
	start_app busy "$NATIVE"
	start_app doomed "$NATIVE"
	start_recorder trace --pid "${APP_PID[busy]},${APP_PID[doomed]}" --profile cpu-sampling --trigger 'cpu>5%' \
		--trigger exit --max-dumps 2
	tell busy "spin 300"
	wait_until has_dumps 1
	kill -TERM "${APP_PID[doomed]}"
	wait_for_recorder
}

# bats test_tags=sanitizers
@test "CPU load and a target's exit fire triggers" {
	isolated record_cpu_and_exit
	assert_trigger trace 'cpu>5%' '% CPU'
	assert_trigger trace.2 exit 'signal 15'
}

record_signal_during_after() {
	start_app doomed "$NATIVE"
	start_app other "$NATIVE"
	start_recorder trace --pid "${APP_PID[doomed]},${APP_PID[other]}" --profile cpu-sampling --trigger exit --after 1h
	stop_app doomed
	dump_now 1
	tell other "split 100"
	stop_recorder
}

@test "SIGUSR2 during --after writes a dump at once, and the trigger's own still follows" {
	isolated record_signal_during_after
	assert_holds trace.log '^Trace: +trace\.nettrace .*: SIGUSR2$'
	assert_trigger trace exit 'status 0'
	assert_holds trace.log '^Trace: +trace\.2\.nettrace .*: exit fired'
	assert_samples trace.2 '!run_split'
}

@test "a trigger that makes no sense is refused, with an example" {
	local trigger
	for trigger in gc-pause 'gc-pause>200' 'cpu>lots' 'event:NoName' 'exit:1' 'gc>2s'; do
		try_recording trace "$REC_TRACE" -o trace.nettrace --trigger "$trigger"
		assert_refused trace 3 'trigger'
	done
}

@test "a CPU load that cannot be passed is refused, and one above 100 % is for processes" {
	local options=(-o trace.nettrace --duration 100ms) most=$((100 * $(getconf _NPROCESSORS_ONLN)))
	isolated try_recording trace "$REC_TRACE" "${options[@]}" --trigger 'cpu>150%'
	assert_refused trace 3 'never fire.*whole machine'
	isolated try_recording trace "$REC_TRACE" "${options[@]}" --trigger "cpu>$most%" -- true
	assert_refused trace 3 'never fire.*one CPU'
	isolated try_recording trace "$REC_TRACE" "${options[@]}" --trigger 'cpu>100%' --cpu 0 -- true
	assert_refused trace 3 'never fire.*samples 1$'
	isolated record trace --trigger "cpu>$((most - 1))%" -- true
}

record_until_full() {
	start_app app "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}" --profile cpu-sampling -F 10000 --max-size 100KB --buffersize 128
	send app "split 60000"
	wait_for_recorder
}

# bats test_tags=sanitizers
@test "--max-size ends the recording with a valid file, below the limit, that tells why" {
	isolated record_until_full
	assert_sound trace
	assert_between 80000 102400 "$(stat -c %s trace.nettrace)" "the size"
	assert_samples trace '!run_split'
	assert_holds trace.log '^Ended: .*--max-size'
	view events trace RecTrace/RecordingEnded | assert_json '.fields.Reason | contains("--max-size")'
}
