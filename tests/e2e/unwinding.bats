#!/usr/bin/env bats
# Stacks that take more than the usual rules: hand-written assembly, signal stacks, moved code and others' probes.

load harness

setup() {
	needs_recording
}

record_stacks() {
	start_app app "$WORKLOADS/unwinding"
	start_recorder trace --on-cpu --frequency 4000 --sampler "$1" --pid "${APP_PID[app]}"
	tell app "rules 150" "vfork 50" "signal-stack 80" move "moved 60" "probed 100"
	tell app "first-program 40" "second-program 40"
	stop_recorder
}

@test "frames that are based on the red zone, an expression or r13 reach main, with both samplers" {
	for sampler in bpf perf; do
		once record_stacks $sampler
		assert_share 99 trace '!in_red_zone' '!main;.*!run_rules;unwinding!in_red_zone'
		assert_share 99 trace '!in_expression' '!main;.*!run_rules;unwinding!in_expression'
		assert_share 99 trace '!saves_r13' '!main;.*!run_rules;unwinding!on_r13;unwinding!saves_r13'
	done
}

@test "vfork, which keeps its return address in a register, reaches main" {
	for sampler in bpf perf; do
		once record_stacks $sampler
		assert_share 99 trace 'libc[^;]*!_*vfork' '!main;.*!run_vfork;libc[^;]*vfork'
	done
}

@test "handlers on a signal stack, nested too, lead back to the code that was interrupted" {
	once record_stacks bpf
	assert_share 99 trace '!in_handler' '!main;.*!run_signal_stack;libc.*!in_handler'
	assert_share 99 trace '!in_inner_handler' '!main;.*!run_signal_stack;libc.*!in_handler;libc.*!in_inner_handler'
	once record_stacks perf
	assert_share 100 trace '!in_handler' '!main;.*!run_signal_stack;|\[truncated\]'
}

record_after_move() {
	start_app app "$WORKLOADS/unwinding"
	tell app move
	start_recorder trace --on-cpu --frequency 4000 --pid "${APP_PID[app]}"
	tell app "moved 60"
	stop_recorder
}

@test "code that was moved to anonymous memory, during the recording or before it, keeps its names and rules" {
	once record_stacks bpf
	assert_share 95 trace '!run_moved;(?!libc)' '!main;.*!run_moved;unwinding!in_moved_code'
	once record_after_move
	assert_share 95 trace '!run_moved;(?!libc)' '!main;.*!run_moved;unwinding!in_moved_code'
}

@test "return addresses that uretprobes have replaced are put back, or else the stack is truncated" {
	once record_stacks bpf
	assert_share 99 trace '!probed_inner;unwinding!work' '!main;.*!run_probed;unwinding!probed_outer;unwinding!probed_inner;'
	once record_stacks perf
	assert_share 100 trace '!probed_inner;unwinding!work' '\[truncated\];unwinding!probed_inner;'
	assert_no_samples trace '\[jit\]' '!main;'
}

@test "BPF programs that are loaded during the recording have their own names" {
	once record_stacks bpf
	for name in first second; do
		assert_share 100 trace "!run_${name}_program;.*!bpf_prog_[0-9a-f]{16}" "!bpf_prog_[0-9a-f]{16}_${name}"
	done
}

# Which of its kinds of code OpenSSL runs depends on the CPU.
@test "OpenSSL's assembly reaches the program's start" {
	needs openssl
	head -c 100M /dev/zero >zeros
	for sampler in bpf perf; do
		isolated record $sampler --on-cpu --frequency 4000 --sampler $sampler -- openssl dgst -sha512 zeros
		assert_share 97 $sampler '^openssl\t.*libcrypto' '!__libc_start_main'
	done
}

@test "every row of the unwind tables of glibc, zlib and OpenSSL can be followed" {
	needs openssl
	libraries=$(ldd "$(command -v openssl)" "$REC_TRACE" | grep -oP '=> \K\S*/lib(c|z|crypto)\.so\S*' | sort -u)
	xargs "$BUILD/drivers/unwind_sweep" <<<"$libraries" >rows
	assert_holds rows '^files [23], rows \d{5,}, general [1-9]\d*, unfollowed 0$'
}
