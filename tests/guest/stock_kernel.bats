#!/usr/bin/env bats
# The distribution's own kernel: 6.1 on Debian 12. It has a boot of its own, which runs stock-kernel-job.

load ../e2e/harness
load ../e2e/waits
load ../e2e/io
load ../e2e/native_leaks

setup_file() {
	needs qemu-system-x86_64 busybox cpio apt-get
	needs_oracle
	needs_workloads native
	local kernel
	kernel=$("$ROOT/tests/guest/debian-files" kernel amd64)
	# A lock-up shows as a job that does not finish.
	GUEST_KERNEL=$kernel/vmlinuz "$ROOT/tests/guest/run" "$ROOT/tests/guest/stock-kernel-job" "$BATS_FILE_TMPDIR" 3>&-
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "the stock kernel gives whole stacks through BPF" {
	assert_holds release '-amd64$'
	assert_share 99 on-cpu '!link30' '!main;.*!link01;'
	assert_samples on-cpu '!main;.*!run_deep;(?:native!recurse;){1000}native!spin'
	assert_samples on-cpu '!main;.*!run_system_calls;.*vmlinux!vfs_read'
}

@test "the stock kernel gives waits through BPF, with their stacks and wakers" {
	assert_libc_waits_are_explained off-cpu
}

@test "the stock kernel gives the paths and peers of I/O" {
	assert_paths_are_true
	assert_peers_are_true
}

@test "before Linux 6.4 the waits keep their threads in a table that is allocated at the start" {
	tr '\n' ' ' <off-cpu.descriptors >maps
	assert_holds maps 'map_type:\t1 key_size:\t8 value_size:\t\d+ max_entries:\t16384 map_flags:\t0x0 '
}

@test "the soft interrupts of an idle CPU have samples, and its idling has none" {
	local name
	for name in idle-bpf idle-perf; do
		assert_share 90 $name '^Idle\t0\t' softirq
	done
}

@test "Debian's perf_event_paranoid is named as the reason that CAP_PERFMON is not enough, and the remedy works" {
	assert_refused paranoid 4 'perf_event_paranoid at 3.*CAP_SYS_ADMIN'
	assert_holds lowered.log 'CPU samples \(bpf\)'
	assert_share 99 lowered '!link30' '!main;.*!link01;'
}

@test "sampling through BPF while threads are created by the thousand does not lock the stock kernel up" {
	assert_holds storm.log 'CPU samples \(bpf\)'
	assert_samples storm '^native\t.*vmlinux!kernel_clone'
	assert_lacks dmesg 'lockup|self-detected stall|BUG:'
}

# assert_fell_back NAME CAUSE
assert_fell_back() {
	assert_holds "$1.log" "^Note: +The perf sampler was used.*$2"
	assert_share 99 "$1" '!link30' '!main;.*!link01;'
	assert_refused "$1-named" 4 "$2"
}

@test "without BTF the perf sampler takes over and says why, unless BPF was asked for" {
	assert_fell_back btf 'no BTF'
}

@test "without the right to BPF the perf sampler takes over and says why, unless BPF was asked for" {
	assert_fell_back bpf 'cannot load the BPF programs'
}

@test "the stock kernel's BPF copies the red zone and the interrupted stack, and undoes uretprobes" {
	assert_share 95 unwinding '!(in_red_zone|in_handler|probed_inner)' '!main;'
}

@test "native leaks are found without uprobe sessions" {
	assert_every_way_is_found leaks
}
