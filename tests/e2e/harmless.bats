#!/usr/bin/env bats
# Whatever happens to the recorder or to other processes, an application runs on and is left as it was found.
# ATTACH_CYCLES and APP_STARTS lengthen two of the tests.
# shellcheck disable=SC2016 # The commands' own shells expand their variables.

load harness
load runtimes

export ATTACH_CYCLES=${ATTACH_CYCLES:-4} APP_STARTS=${APP_STARTS:-8}

setup() {
	needs_recording
	needs_dotnet 10
}

# One thread of that name serves requests, and each stream has another.
has_no_session() {
	(($(cat "/proc/${APP_PID[$1]}"/task/*/comm 2>/dev/null | grep -c EventPipe) == 1))
}

# assert_left_alone NAME: no source is enabled, and no thread serves a session.
assert_left_alone() {
	tell "$1" sources-off
	wait_until has_no_session "$1"
}

has_state() {
	[[ $(ps -o state= -p "$2") == "$1" ]]
}

record_descendants() {
	record trace --profile dotnet-common -- sh -c 'for major; do "$major" "$0" "throw 3"; done' "$WORKLOAD_DLL" \
		"$(host_of 6)" "$(host_of 8)" "$(host_of 10)"
}

# bats test_tags=sanitizers
@test "a command's descendants are recorded from before Main" {
	needs_dotnet 6
	needs_dotnet 8
	isolated record_descendants
	for major in 6 8 10; do
		jq "select(.runtime == $major)" trace.json >"app$major.json"
		assert_events "app$major" '(named("Exception/Start") | length == 3 and within("Program.Main")) and
			(named("Loader/ModuleLoad") | any(.fields.ModuleILPath | endswith("workload.dll")))'
	done
}

@test "a runtime that was asked just before it was held stays held while it is slow to answer" {
	isolated record trace --profile exceptions -- env LD_PRELOAD="$WORKLOADS/libslowserver.so" "$DOTNET" "$WORKLOAD_DLL" "throw 3"
	assert_lacks trace.log 'did not answer in time'
}

outlive_recorder() {
	mkfifo gate
	start_recorder trace -- sh -c 'cat gate; "$0" "$1" "gc 1" >app.json' "$DOTNET" "$WORKLOAD_DLL"
	kill -s "$1" "$RECORDER_PID"
	wait "$RECORDER_PID" || true
	: >gate
	wait_until grep -qs runtime app.json
	wait_until is_clean
}

is_clean() {
	[ -z "$(find /tmp -xdev ! -type d)" ] && ! pgrep rec-trace >/dev/null
}

@test "a runtime that starts after the recorder has ended, or was killed, is not left paused" {
	isolated outlive_recorder TERM
	rm gate app.json
	isolated outlive_recorder KILL
}

start_terminal() {
	mkfifo keys
	become script --quiet --flush --command 'bash --norc -i' /dev/null <keys >screen 2>&1 &
	exec {KEYS}>keys
}

press() {
	printf '%b' "$1" >&"$KEYS"
}

# record_at_terminal BEFORE AFTER: types the recorder's command line between the two.
record_at_terminal() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_app leaver "$DOTNET" "$WORKLOAD_DLL"
	start_terminal
	press "$1 $REC_TRACE -o trace.nettrace --profile exceptions --providers RecTrace-Workload $2\n"
	wait_until grep -q 'Recording started' screen
	RECORDER_PID=$(pgrep --exact rec-trace)
	ln -s screen trace.log
}

# An unread stream would keep it from exiting.
flood_and_exit() {
	tell leaver "throw 3000"
	send leaver "gc 1"
	kill -TERM "${APP_PID[leaver]}"
	wait_until has_ended "${APP_PID[leaver]}"
}

suspend_at_terminal() {
	record_at_terminal '' ''
	press '\032'
	wait_until has_state T "$RECORDER_PID"
	flood_and_exit
	tell app "throw 1" "methods 1"
	assert_left_alone app
	press 'fg\n'
	tell app "events 50"
	press '\003'
	wait_until has_ended "$RECORDER_PID"
}

@test "Ctrl-Z holds no application, and fg resumes the events" {
	isolated suspend_at_terminal
	assert_events app 'named("Workload/Numbered") | length == 50 and within("Program.Main.*Events.Emit")'
	assert_holds screen 'While the recorder was suspended'
}

background_at_terminal() {
	record_at_terminal 'stty tostop;' '&'
	press 'touch typed\n'
	wait_until test -e typed
	flood_and_exit
	tell app "events 50"
	kill -INT "$RECORDER_PID"
	wait_until has_ended "$RECORDER_PID"
}

@test "a background job is not stopped by its terminal, and takes none of its input" {
	isolated background_at_terminal
	assert_events app '(named("Workload/Numbered") | length) == 50'
}

record_beside_stopped() {
	local name stopped=(a b c d e)
	for name in "${stopped[@]}"; do
		start_app "$name" "$DOTNET" "$WORKLOAD_DLL"
		kill -STOP "${APP_PID[$name]}"
		echo "${APP_PID[$name]}" >>stopped
	done
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --profile dotnet-common --providers "$WORKLOAD_PROVIDERS"
	exercise app
	PATIENCE_S=5 stop_recorder
	for name in "${stopped[@]}"; do
		kill -CONT "${APP_PID[$name]}"
		assert_left_alone "$name"
	done
}

@test "five stopped runtimes are named, and delay neither a sixth nor the exit" {
	isolated record_beside_stopped
	assert_exact_counts app
	while read -r pid; do
		assert_holds trace.log "\($pid\).*while stopped"
	done <stopped
}

# A FUSE file system whose server never answers.
hang() {
	local device
	exec {device}<>/dev/fuse
	mount --internal-only -t fuse -o "fd=$device,rootmode=40000,user_id=0,group_id=0" hung "$1"
}

# The recorder abandons a stuck thread with its memory. LeakSanitizer would wait for that thread, and ASan takes the
# frames that its cancellation skips for an overflow when it removes the signal stack.
expect_abandoned_thread() {
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0:use_sigaltstack=0
}

record_beside_hung() {
	expect_abandoned_thread
	mkdir /tmp/before /tmp/during
	TMPDIR=/tmp/before start_app before "$DOTNET" "$WORKLOAD_DLL"
	DOTNET_PerfMapJitDumpPath=/tmp/during start_app during "$DOTNET" "$WORKLOAD_DLL"
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell before "gc 0"
	hang /tmp/before
	hang /tmp/during
	start_recorder trace --profile dotnet-common --providers "$WORKLOAD_PROVIDERS"
	exercise app during
	stop_recorder
}

# bats test_tags=sanitizers
@test "a hung file system under one process delays neither the others nor the exit" {
	[ -c /dev/fuse ] || skip "the kernel has no FUSE"
	isolated record_beside_hung
	assert_exact_counts app
	assert_exact_counts during
	assert_holds trace.log "\($(jq .pid before.json)\).*file system"
}

# block_proc_file NAME FILE: puts a FIFO in place of that file in /proc, continues the stopped application, and returns
# once the recorder waits on the FIFO.
block_proc_file() {
	mkfifo "/tmp/$2"
	mount --bind "/tmp/$2" "/proc/${APP_PID[$1]}/$2"
	kill -CONT "${APP_PID[$1]}"
	exec {BLOCKER}>"/tmp/$2"
	export BLOCKER
}

record_beside_blocked() {
	expect_abandoned_thread
	start_app blocked "$DOTNET" "$WORKLOAD_DLL"
	kill -STOP "${APP_PID[blocked]}"
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --profile dotnet-common --providers "$WORKLOAD_PROVIDERS"
	tell app "events $NUMBERED_COUNT"
	block_proc_file blocked "$1"
	tell app "gc 3" "throw $THROW_COUNT"
	stop_recorder
	stop_app app
}

@test "a process whose status cannot be read delays no other" {
	isolated record_beside_blocked stat
	assert_exact_counts app
}

# bats test_tags=sanitizers
@test "any other read of /proc that never returns does not keep the recorder from ending" {
	isolated record_beside_blocked timens_offsets
	assert_holds trace.log 'never returned'
	assert_sound trace
}

cycle() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app heart "beats 10"
	find /tmp -xdev >files.before
	for ((i = 0; i < ATTACH_CYCLES; i++)); do
		start_recorder trace --pid "${APP_PID[app]}" --on-cpu --profile dotnet-common --providers RecTrace-Workload
		tell app "beats 20"
		stop_recorder
		tell app "beats 10"
	done
	assert_left_alone app
	find /tmp -xdev | diff files.before -
	stop_app app
}

@test "attaching and detaching over and over never stops a busy application's heart" {
	PATIENCE_S=$((30 + ATTACH_CYCLES)) isolated cycle
	assert_events app 'named("Workload/Numbered") | length >= 20 and within("Heart.Beat")'
}

start_many() {
	local hosts=("$(host_of 8)" "$(host_of 10)")
	start_recorder trace --jit-symbols "$1"
	for ((i = 0; i < APP_STARTS; i++)); do
		"${hosts[i % 2]}" "$WORKLOAD_DLL" "gc 1" >>answers
	done
	stop_recorder
	find /tmp -xdev ! -type d >left
}

# bats test_tags=sanitizers
@test "applications that start during a recording all exit well, and leave nothing" {
	needs_dotnet 8
	for names in auto perf-map; do
		PATIENCE_S=$((30 + APP_STARTS)) isolated start_many $names
		[ ! -s left ] || fail "left with $names: $(<left)"
	done
	[ "$(grep -c runtime answers)" = $((2 * APP_STARTS)) ]
}

kill_recorder_of_compiler() {
	share_programs
	start_container app 'mount -o remount,size=1m /tmp' "$DOTNET" /mnt/workload.dll
	APP_PID[app]=$(innermost "${APP_PID[app]}")
	tell app heart
	start_recorder trace --pid "${APP_PID[app]}"
	tell app "beats 200"
	if has_no_session app; then fail "no session was seen"; fi
	kill -KILL "$RECORDER_PID"
	# Sessions that break at once can tell an EventSource in the wrong order, so its IsEnabled proves nothing here.
	wait_until has_no_session app
	tell app "beats 200"
	find "/proc/${APP_PID[app]}/root/tmp/" -type f >files
}

@test "after kill -9 of the recorder, endless dynamic methods write nothing to a small /tmp" {
	isolated kill_recorder_of_compiler
	[ ! -s files ] || fail "$(<files)"
}
