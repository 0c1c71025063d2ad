#!/usr/bin/env bats
# One file gives the same CPU times in every reader, at any rate, with waits and without.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness

setup() {
	needs_recording
	needs_dotnet 10
}

# record_commands HZ COMMANDS [OPTION...]: the commands are separated by commas.
record_commands() {
	local commands
	IFS=, read -ra commands <<<"$2"
	record trace --on-cpu -F "$1" "${@:3}" -- "$DOTNET" "$WORKLOAD_DLL" "${commands[@]}"
}

# computed_ms COMPUTER PATTERN: the time of the stacks that match, in one of TraceEvent's thread-time computers.
computed_ms() {
	view thread-stacks trace |
		jq --slurp --arg computer "$1" --arg pattern "$2" 'map(select(.computer == $computer and (.stack | test($pattern))).ms) | add // 0'
}

# assert_readers_agree HZ PATTERN: each reader gives the frames that match one period for each of their samples.
assert_readers_agree() {
	local count low high name=${2//\\/}
	assert_samples trace "$2"
	count=$(samples trace "$2")
	# A thread's last sample is cut short by the end of the trace, and the samples of a run share its jitter.
	read -r low high < <(awk -v ms="$((count * 1000 / $1))" -v hz="$1" 'BEGIN { print 0.93 * ms - 2000 / hz, 1.07 * ms + 2000 / hz }')
	assert_between "$low" "$high" "$(stacks trace "$2" | awk -F '\t' '{ sum += $5 } END { print sum }')" "$name in CPU Stacks"
	assert_between "$low" "$high" "$(computed_ms dotnet-trace "$2")" "$name in dotnet-trace"
	assert_between "$low" "$high" "$(computed_ms perfview "^(?!.*BLOCKED_TIME).*$2")" "$name in Thread Time"
	# filtrace counts a millisecond for each sampler event of another type than 0.
	assert_between "$low" "$high" "$(view events trace SampleProfiler |
		jq --slurp --arg pattern "$2" 'map(select(.fields.Type != "Error" and any(.frames[]; test($pattern)))) | length')" \
		"$name in sampler events"
	view thread-stacks trace | assert_json 'all((.stack | test("Event(Name|Data): ") | not) and .leastMs > 0)' --slurp
}

assert_naps() {
	once record_commands "$1" 'hot-naps 600' "${@:2}"
	# On a busy machine, the samples of the lowest rate are too few for this.
	(($1 < 1000)) || RATE_HZ=$1 assert_cpu_time "$(samples trace 'Hot\.M')" "the samples" '.lapsMs | add' <trace.json
	assert_readers_agree "$1" 'Hot\.M'
	local sampled_ms=$(($(samples trace) * 1000 / $1))
	assert_between $((sampled_ms * 98 / 100)) $((sampled_ms * 102 / 100)) \
		"$(view stats trace | jq '[.processes[].cpuMs] | add')" "the list of processes"
}

# The sleeps have their own length in Thread Time, within a few periods, and no more CPU time than their samples.
assert_sleeps() {
	local slept_ms margin_ms
	slept_ms=$(EVENT=cswitch stacks trace 'Thread\.Sleep' | awk -F '\t' '{ sum += $5 } END { printf "%d", sum / 1e6 }')
	margin_ms=$((slept_ms / 10 + 10000 / $1))
	((slept_ms > 2 * margin_ms))
	assert_between $((slept_ms - margin_ms)) $((slept_ms + margin_ms)) "$(computed_ms perfview 'Thread\.Sleep.*BLOCKED_TIME$')" "the sleeps"
	assert_between 0 $((($(samples trace 'Thread\.Sleep') + 1) * 2000 / $1 + 1)) "$(computed_ms perfview 'Thread\.Sleep.*CPU_TIME$')" "CPU time in the sleeps"
}

@test "readers agree on a trace without waits, at 99 Hz and at 4000 Hz" {
	assert_naps 99
	assert_naps 4000
}

@test "readers agree on a trace with waits, and show no sleep as CPU time, at 99, 1000 and 4000 Hz" {
	for rate in 99 1000 4000; do
		assert_naps "$rate" --off-cpu
		assert_sleeps "$rate"
	done
}

@test "events take no time from the functions that write them" {
	once record_commands 1000 'allocate 2000,events 20000' --off-cpu --profile allocations --providers RecTrace-Workload
	assert_readers_agree 1000 'Program\.Main'
}

record_ping_pong() {
	record trace --on-cpu --off-cpu -- "$WORKLOADS/waiter" 'ping-pong 60000' 'sleep 300'
}

@test "waits below the minimum are not CPU time, and a thread that has ended is not blocked" {
	once record_ping_pong
	assert_readers_agree 1000 'waiter!'
	assert_between 0 50 "$(computed_ms perfview LAST_BLOCK)" "the time after the threads' last waits"
}

record_short_programs() {
	record trace --on-cpu --off-cpu -- bash -c 'for _ in {1..300}; do sh -c "exec true"; done; sleep 0.3'
}

# About one start in a hundred falls on a time that TraceEvent rounds down.
@test "no program is blocked after its end, whatever the time of its start" {
	isolated record_short_programs
	view thread-stacks trace | assert_json 'map(select(.computer == "perfview" and (.stack | test("^Process[0-9]* (dash|true) "))))
		| length > 100 and all(.stack | test("LAST_BLOCK") | not)' --slurp
}

@test "an event has a CPU only if its source tells it" {
	once record_commands 1000 'hot-naps 600' --off-cpu
	"$REC_TRACE" events trace.nettrace --json --all | jq --slurp 'group_by(.provider + "/" + .name)
		| map({ key: (.[0].provider + "/" + .[0].name), value: map(has("cpu")) | unique }) | from_entries' |
		assert_json '.["Universal.Events/cpu"] == [true] and .["Universal.Events/cswitch"] == [true]
			and .["Microsoft-Windows-DotNETRuntime/Loader/AssemblyLoad"] == [false] and .["RecTrace/RecordingEnded"] == [false]'
}
