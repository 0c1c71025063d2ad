#!/usr/bin/env bats
# Each kernel of docs/matrix.md runs kernel-job.

load ../e2e/harness
load ../e2e/dotnet_events
load ../e2e/native_leaks
load ../guest/hosts

# boot VERSION|user-events: runs the job on Debian's kernel of that version, or on the one that has user_events.
boot() {
	needs qemu-system-x86_64 busybox cpio mkfs.btrfs
	needs_dotnet 10
	needs_workloads native
	local folder kernel
	cd "$BATS_TEST_TMPDIR" || return
	if [ "$1" = user-events ]; then
		kernel=$("$ROOT/tests/guest/build-kernel")
	else
		folder=$("$ROOT/tests/guest/debian-files" kernel amd64 "$1")
		kernel=$folder/vmlinuz
		cp -r "$folder/optional" .
	fi
	GUEST_KERNEL=$kernel GUEST_TIMEOUT=2400 "$ROOT/tests/guest/run" "$ROOT/tests/matrix/kernel-job" . 3>&-
	assert_lacks dmesg 'BUG:|Oops'
}

enter() {
	cd "$BATS_TEST_TMPDIR/$1" || return
	[ "$(<job.status)" = 0 ] || fail "$1 failed in the guest: $(<job.output)"
}

# assert_records SAMPLER
assert_records() {
	enter native
	assert_holds trace.log "CPU samples \($1\)"
	assert_share 99 trace '!link30' '!main;.*!link01;'
	assert_samples trace '!main;.*!run_system_calls;.*vmlinux!vfs_read'
	assert_libc_waits_are_explained trace

	enter dotnet
	assert_share 99 common 'Split\.Heavy' 'Program\.Main.*Split\.Heavy'
	assert_waits common 'at("Program\\.Main.*Sleep") | length > 0'
	view events common RecTrace-Workload/Numbered | assert_json "map(.fields.number) == [range($EVENT_COUNT)]" --slurp
	EVENT=Microsoft-Windows-DotNETRuntime/Exception/Start assert_share 100 common . 'RuntimeEvents\.Throw'
	view gc common | assert_json '.count >= 3'
	assert_samples trace 'Program\.Main.*Hot\.'

	enter overlay
	assert_overlay_files_are_named
	enter hotplug
	assert_cpu_recovered perf
	assert_plugins_are_named own
}

assert_has_bpf_features() {
	enter hotplug
	assert_cpu_recovered bpf
	enter features
	assert_every_way_is_found leaks
	"$REC_TRACE" calls calls.nettrace --json | assert_json '.methods | all(.function == "run_chain" and .count > 0)'
}

assert_btrfs_files_are_named() {
	enter btrfs
	assert_plugins_are_named trace
}

@test "Linux 5.10 records through perf, and says what needs BPF and why it has none" {
	boot 5.10
	assert_holds release '^5\.10\.'
	assert_records perf
	assert_btrfs_files_are_named
	enter dotnet
	assert_holds trace.log 'The perf sampler was used.*need Linux 5\.15'
	assert_holds trace.log 'I/O on files and sockets was not recorded.*does not use BPF'
	enter features
	assert_holds probe.txt 'need Linux 5\.15'
	assert_refused bpf 4 'need Linux 5\.15'
	assert_refused leaks 4 'need Linux 5\.15'
	assert_refused calls 4 'no hardware breakpoint'
	assert_holds calls.log 'needs Linux 5\.15'
}

@test "Linux 6.1 records through BPF" {
	boot 6.1
	assert_holds release '^6\.1\.'
	assert_records bpf
	assert_has_bpf_features
	assert_btrfs_files_are_named
}

@test "Linux 6.12 without user_events records .NET's events through the stream" {
	boot 6.12
	assert_holds release '^6\.12\.'
	assert_records bpf
	assert_has_bpf_features
	assert_btrfs_files_are_named
	assert_holds "$BATS_TEST_TMPDIR/features/probe.txt" CONFIG_USER_EVENTS
}

@test "Linux 6.12 with user_events records .NET's events through them" {
	boot user-events
	assert_holds release '^6\.12\.'
	assert_records bpf
	assert_has_bpf_features
	assert_holds "$BATS_TEST_TMPDIR/dotnet/user_events_status" 'Used by .*perf'
}
