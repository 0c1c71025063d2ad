#!/usr/bin/env bats
# Another kernel, and machines in states that a test may not cause on the host.

load guest

@test "the eBPF sampler loads and gives whole stacks" {
	guest_results machine_settings
	assert_share 99 bpf '!link30' '!main;.*!link01;'
	assert_samples bpf '!main;.*!run_system_calls;.*vmlinux!vfs_read'
}

@test "hidden kernel addresses give a note, no false names, and a file that the oldest TraceEvent opens" {
	guest_results machine_settings
	assert_holds hidden.log '^Note:.*kptr_restrict'
	assert_samples hidden '!main;.*!run_system_calls;.*vmlinux!\?'
	assert_no_samples hidden 'vmlinux![^?]'
	TRACEEVENT=3.1.23 assert_samples hidden '!main;.*!run_system_calls'
}

@test "an offline CPU does no harm" {
	guest_results machine_settings
	assert_samples offline '!main;.*!link30'
	assert_sound offline
}

@test "perf_event_paranoid is named when it forbids the recording" {
	guest_results machine_settings
	assert_refused paranoid 4 .
	assert_holds paranoid.log perf_event_paranoid
}

@test "tracefs is named when user_events are asked for and it cannot be mounted" {
	guest_results machine_settings
	assert_refused tracefs 4 tracefs
}

@test "an application killed for its memory leaves its last second, named" {
	guest_results out_of_memory
	assert_holds memory.events '^oom_kill [1-9]'
	assert_samples trace 'Program\.Main.*Exhaust\.LastWords'
	assert_samples trace 'Program\.Main.*Exhaust\.Run.*vmlinux!\w*page_fault'
}
