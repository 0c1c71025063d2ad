#!/usr/bin/env bats
# Processes that the kernel makes hard to record: the data must come, or the summary must say that it is missing.
# shellcheck disable=SC2016 # The filters are jq's.

load harness
load runtimes

setup() {
	needs_recording
}

# start_leaderless NAME COMMAND...: starts a workload as user 1234, and ends its main thread.
start_leaderless() {
	start_app "$1" setpriv --reuid=1234 --regid=1234 --clear-groups env LD_PRELOAD=/mnt/libleaderless.so "${@:2}"
	kill -USR2 "${APP_PID[$1]}"
	wait_until grep -q '^State:.Z' "/proc/${APP_PID[$1]}/status"
}

# start_users_recorder NAME [OPTION...]: like start_recorder, as user 1234.
start_users_recorder() {
	become setpriv --reuid=1234 --regid=1234 --clear-groups env -u SUDO_UID -u SUDO_GID /mnt/rec-trace -o - "${@:2}" \
		</dev/null >"$1.nettrace" 2>"$1.log" &
	# shellcheck disable=SC2034 # The harness uses it.
	RECORDER_PID=$!
	wait_for_recording "$1"
}

needs_user_samples() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "kernel.perf_event_paranoid lets only root sample"
}

record_leaderless() {
	share_programs
	install "$NATIVE" "$WORKLOADS/libleaderless.so" /mnt
	start_leaderless native /mnt/native
	start_recorder root --profile cpu-sampling --name native
	tell native "chain 150"
	stop_recorder
	if (($(</proc/sys/kernel/perf_event_paranoid) <= 2)); then
		start_users_recorder user --profile cpu-sampling --pid "${APP_PID[native]}"
		tell native "chain 150"
		stop_app native
		wait_for_recorder
	fi

	start_leaderless dotnet "$DOTNET" /mnt/workload.dll
	"$REC_TRACE" probe --json >probe.json
	start_recorder dotnet --on-cpu --providers RecTrace-Workload --name workload
	tell dotnet "events 50" "split 150"
	stop_recorder
}

@test "a process whose main thread has exited is found by name, and has whole, named stacks" {
	needs_dotnet 10
	once record_leaderless
	assert_share 99 root '!link30' '^native\t.*!run_program;.*!main;.*!link01;'
}

@test "a process whose main thread has exited gives its user the same, until it ends" {
	needs_dotnet 10
	needs_user_samples
	once record_leaderless
	assert_share 99 user '!link30' '^native\t.*!run_program;.*!main;.*!link01;'
}

@test "a runtime whose main thread has exited is found, and gives its events and names" {
	needs_dotnet 10
	once record_leaderless
	assert_json '.runtimes | map(.version) == [10]' <probe.json
	view events dotnet RecTrace-Workload/ | assert_json 'length >= 50' --slurp
	assert_samples dotnet 'Program\.Main.*workload!Workload\.Split\.Heavy'
}

record_absent_pages() {
	# The kernel would touch the thread's own data, which lies on its stack, for restartable sequences.
	GLIBC_TUNABLES=glibc.pthread.rseq=0 record trace --profile cpu-sampling --sampler bpf -- "$WORKLOADS/awkward" \
		"absent-pages 150"
}

@test "a stack whose pages are not in memory is truncated, never whole" {
	isolated record_absent_pages
	assert_share 100 trace '!below_absent_pages' '\[truncated\]|!on_shared_stack;'
	assert_samples trace '\[truncated\].*!below_absent_pages'
}

# Only skips between two samples of one stay on the CPU can be counted, so other tests must not preempt it.
record_map_updates() {
	record trace --profile cpu-sampling --sampler bpf -- nice -n -20 "$WORKLOADS/awkward" "map-updates 1500"
}

@test "samples that the kernel skips for other BPF work are counted, as a lower bound" {
	isolated record_map_updates
	assert_holds trace.log '^Note: +The kernel skipped CPU samples'
	assert_holds trace.log '^Lost: +at least'
	view stats trace | assert_json ".lost > 20 and .lost + $(samples trace) <= $(jq .cpuMs trace.json) * 1.25"
}

record_pid_beside_command() {
	start_app parent "$NATIVE"
	start_recorder trace --profile cpu-sampling --pid "${APP_PID[parent]}" -- \
		sh -c "'$WORKLOADS/native-fixed' 'fork 100' && touch forked && exec sleep 1000"
	tell parent "fork 100" "chain 100"
	wait_until test -e forked
	stop_recorder
}

@test "--pid beside COMMAND follows the children of COMMAND alone" {
	isolated record_pid_beside_command
	assert_samples trace '^native\t.*!link30'
	assert_samples trace '^native-fixed\t.*!in_child'
	assert_no_samples trace '^native\t.*!in_child'
}

# A program that is setuid to another user is closed to whoever starts it, root too, as a setcap program is to a user.
record_privileged_program() {
	share_programs
	install --owner 4321 --mode 4755 "$NATIVE" /mnt/privileged
	record named --perf-events syscalls:sys_enter_pwrite64 -- env A=1 /mnt/privileged "writes 100"

	start_app app "$NATIVE"
	start_recorder later --perf-events syscalls:sys_enter_pwrite64 --live --pid "${APP_PID[app]}"
	tell app "writes 30"
	printf '#!/bin/sh\nexec /mnt/privileged\n' >/tmp/start
	chmod +x /tmp/start
	tell app "exec /tmp/start"
	wait_until has_been_heard
	tell app "writes 100"
	stop_recorder

	(($(</proc/sys/kernel/perf_event_paranoid) != 2)) ||
		setpriv --reuid=1234 --regid=1234 --clear-groups env -u SUDO_UID -u SUDO_GID /mnt/rec-trace -o - \
			--profile cpu-sampling -- /mnt/privileged "spin 20" </dev/null >/dev/null 2>user.log
}

has_been_heard() {
	tell app "writes 1"
	grep -q 'privileged.*sys_enter_pwrite64' later.stdout
}

@test "a privileged COMMAND gives all its kernel events" {
	once record_privileged_program
	view events named syscalls/sys_enter_pwrite64 | assert_json 'map(.fields.pos) == [range(100)]' --slurp
	assert_holds named.log '^Lost: +none'
}

@test "after a target's exec of a privileged program its events go on, and the summary names the gap" {
	once record_privileged_program
	view events later syscalls/sys_enter_pwrite64 |
		assert_json 'map(.fields.pos | select(. > 0)) == [range(1; 30), range(1; 100)]' --slurp
	assert_holds later.log '^Note: +Kernel events are missing for privileged \(\d+\) between'
	assert_holds later.log '^Lost: +unknown'
}

@test "a user is told why a privileged program gives no samples" {
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "kernel.perf_event_paranoid is not 2"
	once record_privileged_program
	assert_holds user.log '^Note: +The kernel gave no samples or events of privileged .*setuid'
}

probe_as_stranger() {
	share_programs
	start_app dotnet "$DOTNET" "$WORKLOAD_DLL"
	start_app native "$WORKLOADS/waiter"
	tell native "idle 3"
	echo "${APP_PID[dotnet]}" >dotnet.pid
	setpriv --reuid=1234 --regid=1234 --clear-groups /mnt/rec-trace probe --json >probe.json
}

@test "of another user's processes, probe lists only those that are .NET" {
	needs_dotnet 6
	isolated probe_as_stranger
	assert_json ".runtimes | map(.pid) == [$(<dotnet.pid)] and all(.obstacle | contains(\"sudo\"))" <probe.json
}

record_on_one_cpu() {
	start_app app taskset --cpu-list "$(cut -d , -f 1 /sys/devices/system/cpu/online | cut -d - -f 1)" "$NATIVE"
	start_recorder "$1" --profile cpu-sampling --sampler "$1" --frequency 4000 --pid "${APP_PID[app]}"
	tell app "spin 400"
	stop_recorder
}

# The sampling error would hide 0.4 % in any count. So this checks that the timer is fast by one part in 256, and that
# a sample is left out after every 255.
@test "a sample stands for exactly the stated period" {
	local sampler
	for sampler in bpf perf; do
		isolated record_on_one_cpu $sampler
		view events $sampler Universal.Events/cpu | assert_json '[range(1; length) as $i | (.[$i].ms - .[$i - 1].ms) / 0.25]
			| (sort | .[length / 2 | floor] * 256 | . > 254.5 and . < 255.5) and
				([.[range(126; length; 255)]] | length >= 4 and (map(select(. < 1.5)) | length) <= 1)' --slurp
	done
}
