#!/usr/bin/env bats
# A recording that cannot start says why and what to do, and leaves an earlier file alone.

load harness

setup() {
	needs_recording
	RECORD=("$REC_TRACE" -o trace.nettrace --duration 300ms)
}

@test "an unknown pid" {
	isolated try_recording trace "${RECORD[@]}" --pid 99999
	assert_refused trace 3 99999
}

@test "an unknown process name" {
	isolated try_recording trace "${RECORD[@]}" --name nobody-runs-me
	assert_refused trace 3 nobody-runs-me
}

@test "a command that does not exist" {
	isolated try_recording trace "${RECORD[@]}" -- ./no-such-program
	assert_refused trace 3 no-such-program
}

on_read_only_disk() {
	mkdir disk
	echo "an earlier trace" >disk/trace.nettrace
	mount --bind -o ro disk disk
	"$@"
}

@test "an output that cannot be written" {
	isolated on_read_only_disk try_recording trace "$REC_TRACE" -o disk/trace.nettrace --duration 300ms
	assert_refused trace 3 'disk.*read-only'
}

@test "no privileges" {
	(($(</proc/sys/kernel/perf_event_paranoid) > 0)) || skip "this machine lets anyone record"
	isolated try_recording trace with_capabilities -all "${RECORD[@]}"
	assert_refused trace 4 'permi|privilege|paranoid'
	assert_holds trace.log 'sudo|CAP_PERFMON'
}

without_btf() {
	mount -t tmpfs none /sys/kernel/btf
	[ ! -d /boot ] || mount -t tmpfs none /boot
	"$@"
}

@test "no BTF, when the eBPF sampler is asked for" {
	isolated without_btf try_recording trace "${RECORD[@]}" --sampler bpf
	assert_refused trace 4 BTF
}

@test "no BTF otherwise means the perf sampler, and a note" {
	isolated without_btf record trace -- "$NATIVE" "chain 100"
	assert_samples trace '!main;.*!link30;native!spin'
	assert_holds trace.log '^Note:.*BTF'
}

with_little_locked_memory() {
	ulimit -l 64
	become "$NATIVE" "spin 60000" &
	"$@"
}

@test "with CAP_PERFMON alone and 64 KB of locked memory, it records or names the limit" {
	isolated with_little_locked_memory try_recording trace with_capabilities +perfmon "${RECORD[@]}"
	if [ "$(<trace.status)" = 0 ]; then
		assert_samples trace '^native\t'
	else
		assert_refused trace 4 'lock'
		assert_holds trace.log 'ulimit -l|perf_event_mlock_kb|CAP_IPC_LOCK'
	fi
}
