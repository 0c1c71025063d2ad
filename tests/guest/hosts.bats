#!/usr/bin/env bats
# What other hosts have: CPUs that come and go, overlayfs as on Linux 6.8 to 6.17, and Yama.

load guest
load hosts

@test "a CPU that comes online, or goes and returns, gives samples, mappings, tracepoints and waits through BPF" {
	guest_results hotplug
	assert_cpu_recovered bpf
}

@test "a CPU that comes online, or goes and returns, gives the same through perf" {
	guest_results hotplug
	assert_cpu_recovered perf
}

@test "a CPU that comes online gives the samples of a user's own process" {
	guest_results hotplug
	assert_plugins_are_named own
}

@test "a CPU that comes online, or goes and returns, gives each event through user_events" {
	guest_results hotplug
	view events dotnet RecTrace-Workload/Numbered | assert_json 'map(.fields.number) == [range(25), range(25)]' --slurp
}

@test "files that are mapped from overlayfs have names and unwind tables, in a root and in a volume" {
	guest_results overlay
	assert_overlay_files_are_named
}

@test "a file that has taken a mapped file's path and inode number on overlayfs lends it no names" {
	guest_results overlay
	assert_samples replaced 'libsecond[^;]*!\?'
	assert_no_samples replaced 'first_work'
	assert_holds replaced.log 'libsecond\.so'
}

@test "under Yama, jitted code is unwound exactly through the runtime's file of code" {
	guest_results yama
	assert_share 99 trace 'Chain\.Link30' "Program\.Main.*$(printf 'Chain\\.Link%02d[^;]*;[^;]*' {1..29})Chain\.Link30"
	assert_lacks trace.log ptrace_scope
}

@test "what Yama still withholds has its cause and remedy, in the recording and in probe" {
	guest_results yama
	assert_holds denied.log 'Stacks through jitted code are approximate in .*ptrace_scope is 1.*sudo.*-- COMMAND'
	assert_holds denied.log 'The stacks of blocked threads could not be read: .*ptrace_scope is 1.*sudo'
	assert_json '.checks.processMemory | (.available | not) and (.cause | test("ptrace_scope is 1")) and (.remedy | test("sudo"))' <probe.json
}
