#!/usr/bin/env bats
# What each capability gives a user who is not root; docs/install.md has the same as a table.

load harness

export RECORDER_USER=4242 OTHER_USER=4343

setup() {
	needs_recording
	needs setpriv
	needs_dotnet 10
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "the table is for perf_event_paranoid 2"
}

# Other users may be unable to enter the checkout, so they get copies in the private /tmp.
copy_programs() {
	cp "$REC_TRACE" /tmp/rec-trace
	cp -r "${WORKLOAD_DLL%/*}" /tmp/workload
	chmod -R a+rX /tmp/rec-trace /tmp/workload
}

# as_user UID CAPABILITIES: sets AS_USER to the words that run a command so. CAPABILITIES is like "perfmon,bpf".
as_user() {
	local list=-all${2:+,+${2//,/,+}}
	AS_USER=(setpriv --reuid="$1" --regid="$1" --clear-groups --inh-caps="$list" --ambient-caps="$list")
}

# record_as_user APP_UID CAPABILITIES [OPTION...]: the whole machine, with a .NET application of that user in it.
record_as_user() {
	copy_programs
	mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
	as_user "$1" ''
	start_app app "${AS_USER[@]}" env --chdir=/tmp HOME=/tmp "$DOTNET" /tmp/workload/workload.dll
	as_user "$RECORDER_USER" "$2"
	: >trace.log
	become "${AS_USER[@]}" env --chdir=/tmp /tmp/rec-trace -o - "${@:3}" </dev/null >trace.nettrace 2>trace.log &
	export RECORDER_PID=$!
	wait_for_recording trace
	tell app "gc 3" "split 200"
	stop_recorder
}

assert_dotnet_recorded() {
	assert_samples trace 'Program\.Main.*Split\.Heavy'
	view gc trace | assert_json '.count > 0'
}

@test "CAP_PERFMON alone records the user's own .NET process, and names what is missing" {
	once record_as_user $RECORDER_USER perfmon
	assert_dotnet_recorded
	assert_holds trace.log '^Note: +The perf sampler was used.*CAP_BPF'
	assert_holds trace.log '^Note: +Kernel frames have no names.*CAP_SYSLOG'
}

record_with_five() {
	once record_as_user $OTHER_USER perfmon,bpf,syslog,sys_ptrace,dac_override --on-cpu --off-cpu \
		--perf-events sched:sched_wakeup
}

@test "five capabilities record another user's .NET process, with whole stacks and named kernel frames" {
	record_with_five
	assert_dotnet_recorded
	assert_holds trace.log 'CPU samples \(bpf\)'
	assert_share 99 trace 'Split\.Heavy' '\tdotnet!.*Program\.Main'
	# Not all: the kernel lists no name for some of the code that it generates for other programs.
	(($(samples trace 'vmlinux!\w') > 4 * $(samples trace 'vmlinux!\?')))
}

@test "the same five record waits and tracepoints" {
	record_with_five
	EVENT=cswitch assert_samples trace '^dotnet\t'
	view events trace sched_wakeup | assert_json 'length > 0' --slurp
}

# assert_only_sampled: the application has samples, but no managed names or events, and the summary says why.
assert_only_sampled() {
	assert_samples trace '^dotnet\t'
	assert_no_samples trace 'Split\.Heavy'
	assert_holds trace.log '^Note: +Permission was denied for the .NET diagnostics socket'
}

@test "without CAP_DAC_OVERRIDE, another user's .NET process is only sampled" {
	once record_as_user $OTHER_USER perfmon,bpf,syslog,sys_ptrace
	assert_only_sampled
}

@test "without CAP_SYS_PTRACE, another user's .NET process is only sampled" {
	once record_as_user $OTHER_USER perfmon,bpf,syslog,dac_override
	assert_only_sampled
}
