#!/usr/bin/env bats
# shellcheck disable=SC2016 # The variables in filters are jq's.

load harness
load io

setup() {
	needs_recording
}

# bats test_tags=sanitizers
@test "paths are true for descriptors from before the recording, for reused ones, and under another root" {
	once record_io
	assert_paths_are_true
	assert_io io '[.files[] | select(.path | endswith("/copy")) | sums("write")] == [[1, 1000]]'
	assert_io io '[.files[] | select(.path | endswith("/write-only")) | .errors, .bytes] == [3, 0]'
}

@test "sockets go by their peers, and replies are timed on the side that connected" {
	once record_io
	assert_peers_are_true
	assert_io io '[.sockets[] | {peer} + (.operations[] | select(.operation == "reply"))] |
		length == 2 and all((.peer | test(" to ")) and .count == 5 and .meanMs >= 2)'
	assert_io io '.sockets[] | select(.peer | startswith("tcp to")) | .totalMs <= $wall' \
		--argjson wall "$(jq .wallMs tcp.json)"
}

@test "operations have whole stacks, and TraceEvent reads the same fields" {
	once record_io
	"$REC_TRACE" events io.nettrace --event RecTrace/IO --stacks --json >samples.json
	assert_json 'map(select(.fields.Operation == "write" and (.fields.Target | endswith("/earlier")))) |
		all(.stack | any(endswith("!append")) and any(endswith("!main")))' --slurp <samples.json
	"$REC_TRACE" events io.nettrace --all --json >all.json
	"$ROOT/tests/oracle/oracle" compare io.nettrace all.json RecTrace
}

record_flood() {
	mkdir files
	mount -t tmpfs none files
	record flood --profile io -- sh -c 'cd files && exec "$IO_USER" "brief 6000" >/dev/null'
}

@test "more files than the kernel's table holds are still counted" {
	isolated record_flood
	assert_io flood '[.files[] | select(.path | test("/brief-|others")) | sums("write")] |
		[(map(.[0]) | add), (map(.[1]) | add)] == [6000, 303000]'
}

record_system_calls() {
	record calls --profile syscalls -- "$IO_USER" "keep file" "append 40"
	record tracepoints --perf-events 'syscalls:sys_enter_write,syscalls:sys_exit_write' -- "$IO_USER" "keep file" \
		"append 40"
	record unsampled --profile io,cpu-sampling --sampler perf -- "$IO_USER" "keep file"
}

@test "events of system calls give descriptors, and a recording without BPF says what it lacks" {
	isolated record_system_calls
	local name
	for name in calls tracepoints; do
		assert_io $name '(.descriptors | any(sums("write") == [40, 4000])) and (.recorded.files | not)'
	done
	assert_holds unsampled.log 'I/O on files and sockets was not recorded'
	run "$REC_TRACE" io unsampled.nettrace
	[[ $status == 3 && $output == *"not recorded"* ]]
}
