#!/usr/bin/env bats
# Why threads are off the CPU.
# shellcheck disable=SC2016 # The filters are jq's.

load harness
load waits

setup() {
	needs_recording
}

@test "work and sleep add up to the wall time in TraceEvent's thread time" {
	isolated record trace --profile cpu-sampling --off-cpu --off-cpu-min 0 -- "$WAITER" "alternate 100"
	# The program's own clock leaves out its start and its exit.
	life_ms=$(view events trace Universal.System | jq --slurp 'map(select(.name | test("^Process(Create|Exit)$")).ms) | max - min')
	view thread-time trace | assert_json 'map(select(.process | test("waiter"))) | (map(.cpuMs) | add) as $cpu |
		($cpu + (map(.blockedMs) | add) | . > 0.97 * $app[0].wallMs and . < 1.03 * $life) and
		($cpu / $app[0].cpuMs - 1 | fabs) < 0.2' --slurp --slurpfile app trace.json --argjson life "$life_ms"
}

record_libc() {
	record trace "$WAITS_ONLY" --sampler "$1" -- "$WAITER" "libc 30"
}

# bats test_tags=sanitizers
@test "a program that blocks in libc and exits has named callers and wakers" {
	once record_libc bpf
	assert_libc_waits_are_explained trace
}

@test "so it has without BPF, with a note on what is missing" {
	once record_libc perf
	assert_libc_waits_are_explained trace
	assert_holds trace.log '^Note:.*quota'
}

@test "old and new TraceEvent read the waits, and the summary counts each once" {
	once record_libc bpf
	local count
	count=$(grep -oP '\d+(?= waits(;|$)| parts\))' trace.log)
	for version in 3.1.23 3.2.8 4.0.0; do
		TRACEEVENT=$version view events trace RecTrace/Wait | assert_json "length == $count" --slurp
	done
}

@test "a deadlock from before the start is visible, and so is a thread that joins it" {
	isolated record_hang trace --sampler bpf
	assert_hang_is_visible trace
}

@test "a deadlock is visible without BPF" {
	isolated record_hang trace --sampler perf
	assert_hang_is_visible trace
}

# The first sleep outlasts several cuts, and ends.
record_dump_of_hang() {
	start_app hang "$WAITER"
	tell hang deadlock
	wait_until has_blocked_threads hang 2
	start_recorder trace "$WAITS_ONLY" --pid "${APP_PID[hang]}" --ring 30s --sampler "$1"
	tell hang "sleep 2500"
	kill -USR2 "$RECORDER_PID"
	wait_until grep -q '^Trace:' trace.log
	stop_recorder
}

assert_long_waits_come_in_pieces() {
	local pair='at("!lock_both;.*pthread_mutex_lock") | group_by(.tid) | map(map(.ms) | add)'
	assert_waits trace "$pair | length == 2 and min > 1000"
	assert_waits trace.2 "$pair"' | length == 2 and all(. / $all.durationMs | . > 0.9 and . <= 1.01)' \
		--argjson all "$(view stats trace.2)"
	assert_waits trace.2 'at("!block_in_sleep") | any(.parts > 1) and
		(map(.ms) | add | . > 2490 and . <= $app[0].wallMs)' \
		--slurpfile app hang.json
}

@test "a flight recorder's dump shows a standing deadlock, and no time counts twice" {
	isolated record_dump_of_hang bpf
	assert_long_waits_come_in_pieces
}

# bats test_tags=sanitizers
@test "a dump shows a standing deadlock without BPF" {
	isolated record_dump_of_hang perf
	assert_long_waits_come_in_pieces
}

file_has_waits_in() {
	"$REC_TRACE" convert trace.nettrace --metric off-cpu --format folded -o - 2>/dev/null | grep "!$1;" >/dev/null
}

record_hang_and_die() {
	start_app hang "$WAITER"
	tell hang deadlock "idle 300"
	wait_until has_blocked_threads hang 2
	start_recorder trace "$WAITS_ONLY" --pid "${APP_PID[hang]}" --sampler "$1"
	tell hang join-deadlock
	wait_until file_has_waits_in join_deadlock
	kill -KILL "$RECORDER_PID"
}

@test "a killed recorder's file has the threads that were still waiting" {
	local sampler
	for sampler in bpf perf; do
		isolated record_hang_and_die $sampler
		assert_waits trace 'at("!(lock_both|join_deadlock);.*pthread_mutex_lock") | map(select(.Ongoing == 1 and .ms >= 1000)) | length == 3'
		assert_waits trace 'at("!stay_idle;") | map(select(.Ongoing == 1)) | length == 300'
	done
}

@test "the summary counts a long wait once, as report does" {
	isolated record trace "$WAITS_ONLY" -- "$WAITER" "sleep 2500"
	local count
	count=$("$REC_TRACE" report trace.nettrace -m off-cpu --idle --json | jq .samples)
	assert_holds trace.log "^Events: +$count waits \(in \d+ parts\)"
}

@test "a recording of the machine around a command lacks the keeper's waits" {
	isolated record trace "$WAITS_ONLY" -a -- "$WAITER" "sleep 50"
	assert_waits trace 'at("!block_in_sleep") | length > 0'
	EVENT=cswitch assert_no_samples trace '^rec-trace'
}

record_unprivileged() {
	with_capabilities -all "$REC_TRACE" -o trace.nettrace "$WAITS_ONLY" -- "$WAITER" "sleep 800" 2>trace.log
}

@test "a user without privileges gets the long waits of their own program" {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf_event is closed to users"
	isolated record_unprivileged
	assert_waits trace 'at("!main;.*!block_in_sleep") | any(.ms >= 800 and .Kind == "sleeping")'
}

@test "a .NET application's blocked stacks reach the root" {
	needs_dotnet
	isolated record trace --off-cpu -- "$DOTNET" "$WORKLOAD_DLL" "block 60"
	EVENT=cswitch assert_share 99 trace . '\t(?![^\t]*\[truncated\])[^\t]*vmlinux!'
	EVENT=cswitch assert_samples trace 'Program\.Main.*Blocking\.Sleep'
	EVENT=cswitch assert_samples trace 'Program\.Main.*Blocking\.AwaitTimer'
}

record_displaced_collector() {
	cp "$WAITER" hog
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --off-cpu --pid "${APP_PID[app]}"
	become taskset -c "$(first_cpu)" chrt --fifo 1 ./hog "alternate 4000" &
	echo $! >hog.pid
	tell app "displaced-gc 300 $(first_cpu)"
	kill "$(<hog.pid)"
	stop_recorder
}

@test "a displaced collector is runnable, and names the process that took its CPU" {
	needs_dotnet
	chrt --fifo 1 true || skip "real-time priority is not allowed"
	isolated record_displaced_collector
	assert_waits trace 'at("GC\\.Collect") | map(select(.Kind == "preempted" and .OtherName == "hog" and
		.OtherPid == $hog and (.RunnableNs / 1e6 - .ms | fabs) < 0.001) | .ms) | add > 50' --argjson hog "$(<hog.pid)"
}

# Makes a cgroup with 20 ms of CPU in every 100, and sets GROUP.
make_quota_group() {
	local root=/sys/fs/cgroup file=cpu.max quota="20000 100000" weight=cpu.weight
	[ ! -f $root/cpu/cpu.cfs_quota_us ] || root=$root/cpu file=cpu.cfs_quota_us quota=20000 weight=cpu.shares
	GROUP=$(mktemp -d "$root/rec-trace-quota-XXXXXX") || return
	export GROUP
	# With the usual weight, a busy machine would leave it little more than its quota.
	[ -f "$GROUP/$file" ] && echo "$quota" >"$GROUP/$file" && echo 10000 >"$GROUP/$weight"
}

teardown() {
	[ -z "${GROUP:-}" ] || rmdir "$GROUP"
}

# cpu.stat adds up the time of each CPU, so both threads stay on one.
record_throttled() {
	start_app app taskset -c "$(first_cpu)" "$WAITER"
	start_recorder trace "$WAITS_ONLY" --pid "${APP_PID[app]}"
	echo "${APP_PID[app]}" >"$GROUP/cgroup.procs"
	tell app "pair 150"
	stop_app app
	wait_for_recorder
}

@test "throttled waits agree with cpu.stat" {
	make_quota_group || skip "no cgroup with a CPU quota can be made"
	isolated record_throttled
	local ms
	ms=$(awk '/^throttled_time/ { print $2 / 1e6 } /^throttled_usec/ { print $2 / 1e3 }' "$GROUP/cpu.stat")
	assert_waits trace 'at("!work(;|$)") | map(select(.Kind == "throttled")) | group_by(.tid) | map(map(.ms) | add) |
		length == 2 and (max / $ms - 1 | fabs) < 0.15' --argjson ms "$ms"
}

@test "a wait for the disk is told from a sleep" {
	[[ $(stat -f -c %T .) =~ ^(ext|xfs) ]] || skip "the test's folder is not on a disk"
	isolated record trace "$WAITS_ONLY" --off-cpu-min 0 -- "$WAITER" "disk 20"
	assert_waits trace 'at("!write_through") | map(select(.Kind == "disk")) | length >= 10'
}

# For the main thread: its waits, long and short.
count_waits() {
	local tid
	tid=$(jq .pid "$1.json")
	echo $(($(EVENT=cswitch samples "$1" "\t$tid\$") + $(view events "$1" RecTrace/ShortWaits |
		jq --slurp "map(select(.tid == $tid) | .fields.Count) | add // 0")))
}

@test "a storm of switches loses no CPU sample, and every short wait is counted" {
	isolated record trace --profile cpu-sampling --off-cpu -- taskset -c "$(first_cpu)" "$WAITER" "sleep 5" \
		"ping-pong 100000"
	sed -i 1d trace.json
	assert_sound trace
	assert_samples trace '!ping;'
	local switches
	switches=$(jq .switches trace.json)
	assert_between "$switches" $((switches + 200)) "$(count_waits trace)" "the main thread's waits"
	assert_waits trace 'all(.ms >= 0.1)'
}

record_flood() {
	start_app app taskset -c "$(first_cpu)" "$WAITER"
	start_recorder trace --profile cpu-sampling --off-cpu --off-cpu-min 0 --pid "${APP_PID[app]}"
	kill -STOP "$RECORDER_PID"
	tell app "ping-pong 20000"
	kill -CONT "$RECORDER_PID"
	stop_recorder
}

@test "waits that overflow their ring are counted, and displace no CPU sample" {
	isolated record_flood
	view events trace RecTrace/Lost | assert_json 'length > 0 and (map(.fields.Source) | unique) == ["waits"]' --slurp
	local accounted switches
	accounted=$(($(EVENT=cswitch samples trace) + $(view stats trace | jq .lost)))
	switches=$((2 * $(jq .switches app.json)))
	assert_between $((switches * 98 / 100)) $((switches * 102 / 100)) "$accounted" "written and lost waits"
}

record_idle_machine() {
	start_app app "$WAITER"
	tell app "idle 2000"
	start_recorder trace "$WAITS_ONLY"
	echo "$RECORDER_PID" >recorder.pid
	stop_recorder
}

@test "thousands of idle threads all appear, and the recorder's own do not" {
	isolated record_idle_machine
	EVENT=cswitch stacks trace '!start_thread;[^;]*!stay_idle;|libc[^;]*;waiter!stay_idle;' | cut -f 6 | sort -u >idle
	assert_between 2000 2000 "$(wc -l <idle)" "idle threads"
	EVENT=cswitch assert_no_samples trace "^[^\t]*\t$(<recorder.pid)\t"
}
