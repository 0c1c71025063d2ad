#!/usr/bin/env bats
# A cross-built recorder on Debian's arm64 kernel, judged here. `tests/run arm64` builds it first.

load ../e2e/harness
load ../e2e/waits

setup_file() {
	needs qemu-system-aarch64 cpio
	needs_oracle
	local kernel libraries
	kernel=$("$ROOT/tests/guest/debian-files" kernel arm64)
	libraries=$("$ROOT/tests/guest/debian-files" libraries arm64)
	GUEST_KERNEL=$kernel/vmlinuz GUEST_ARM64_ROOT=$libraries \
		"$ROOT/tests/guest/run" "$ROOT/tests/arm64/job" "$BATS_FILE_TMPDIR" 3>&-
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

assert_chain_matches() {
	assert_share 99 "$1" '!link30;native!spin' \
		"\tnative!_start;.*!main;native!answer;native!run;native!run_chain;$(printf 'native!link%02d;' {1..30})native!spin"
}

@test "a chain of 30 without frame pointers matches frame for frame, with both samplers" {
	assert_holds machine '^aarch64$'
	for sampler in bpf perf; do
		assert_holds $sampler.log "CPU samples \($sampler\)"
		assert_chain_matches $sampler
		assert_sound $sampler
	done
}

@test "the static program records too" {
	assert_chain_matches static
}

@test "signed return addresses change nothing" {
	assert_chain_matches signed
}

@test "the main thread's stack is whole at 1,000 frames through BPF, and whole or marked through perf" {
	assert_share 99 bpf '!recurse;native!spin' '!main;.*!run_deep;(?:native!recurse;){1000}native!spin'
	assert_share 99 perf '!recurse' '!main;|\[truncated\]'
}

@test "named kernel frames stand above a system call" {
	for sampler in bpf perf; do
		assert_samples $sampler '!main;.*!run_system_calls;libc[^;]*read;.*vmlinux!vfs_read'
	done
}

@test "stacks pass through the vDSO" {
	for sampler in bpf perf; do
		assert_share 99 $sampler "vdso.*$(main_thread $sampler)" '!main;'
		assert_share 99 $sampler '!run_clock;.*vdso' '!run_clock;libc[^;]*clock_gettime;[^;]*vdso'
	done
}

@test "stacks pass through the resolver of lazy bindings" {
	assert_samples lazy '!main;.*!run_clock;ld-linux'
	assert_share 99 lazy 'ld-linux' '\t(native!_start;|ld-linux)'
}

@test "stacks pass through the signal trampoline" {
	for sampler in bpf perf; do
		assert_share 99 $sampler '!in_handler' '!main;.*!run_signal;.*!in_handler;native!spin'
	done
}

@test "another thread's stack reaches its start in libc" {
	for sampler in bpf perf; do
		assert_share 99 $sampler '!in_thread' '\t(libc[^;]*;)+native!in_thread;'
	done
}

@test "waits have their stacks and wakers" {
	assert_waits waits 'at("!main;.*!be_released;[^;]*!block_in_futex;libc.*vmlinux!el0_svc;") |
		map(select(.Kind == "sleeping" and .OtherName == "partner")) | length >= 10'
}
