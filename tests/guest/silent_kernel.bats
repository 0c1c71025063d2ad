#!/usr/bin/env bats
# The kernel's ways of dropping events without counting them.

load guest

@test "a tracepoint that another tool's BPF program hides gives each event once, with its fields and stack" {
	guest_results silent_kernel
	view events hidden syscalls/sys_enter_pwrite64 | assert_json 'map(.fields | [.fd, .count, .pos]) == [range(100) | [77, . + 1, .]]
		and all(.frames | join(";") | test("native!main;.*native!run_writes;libc[^;]*$"))' --slurp
	view events hidden syscalls/sys_exit_pwrite64 | assert_json 'map(.fields.ret) == [range(1; 101)]' --slurp
	view events hidden sched/sched_process_exec | assert_json "map(.fields.filename) == [\"$NATIVE\"]" --slurp
	assert_holds hidden.log '^Lost: +none'
}

@test "a program that comes during the recording costs a moment, a filtered event the rest, and both are named" {
	guest_results silent_kernel
	view events late syscalls/sys_enter_pwrite64 | assert_json 'map(.fields.pos | select(. > 0)) == [range(1; 20), range(1; 30)]' --slurp
	assert_holds late.log '^Note: +Events of syscalls:sys_enter_pwrite64 may be missing between'
	assert_holds late.log '^Note: +Events of syscalls:sys_exit_pwrite64 may be missing after.*filter'
	assert_holds late.log '^Lost: +unknown'
}

@test "throttling is named for both samplers and for cpu-clock, and BPF counts what it cost" {
	guest_results silent_kernel
	assert_holds bpf.log '^Note: +The kernel throttled the CPU samples'
	assert_holds bpf.log '^Lost: +at least [1-9]'
	assert_holds perf.log '^Note: +The kernel throttled the CPU samples'
	assert_holds perf.log '^Note: +The kernel throttled cpu-clock'
}

@test "under a low limit the default rate is lowered, and the trace states the true one" {
	guest_results silent_kernel
	local rate
	rate=$(grep -oP '^Note: +Samples were taken \K\d+' lowered.log)
	view header lowered | assert_json "1e9 / (.ExpectedCPUSamplingRate | tonumber) | floor == $rate and . < 500"
	assert_samples lowered '!spin'
}
