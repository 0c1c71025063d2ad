#!/usr/bin/env bats
# The recorder keeps within its cgroup's memory limit, and says what that cost.

load harness
load limits

setup() {
	needs_recording
}

teardown() {
	[ -z "${GROUP:-}" ] || wait_until rmdir "$GROUP"
}

# Each event has 20 KB.
flood() {
	tell app "ticks 0 $1 10000"
}

record_flood() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --pid "${APP_PID[app]}" --providers RecTrace-Crowd --dotnet-transport stream "$@"
	flood 5000
	stop_recorder
}

@test "a ring is shortened to fit the limit, whether it is a time or a size" {
	local ring
	needs_dotnet
	limit_recorder 64
	for ring in 10m 1GB; do
		isolated record_flood --ring $ring
		assert_holds trace.log "^Note: .*ring held less than --ring asked for: the cgroup's memory limit"
		assert_between $((4 << 20)) $((32 << 20)) "$(stat -c %s trace.nettrace)" "bytes in the dump"
	done
	view stats trace | assert_json '.ordered and .total > 200'
}

@test "the limit is found from a cgroup namespace that has the host's mount" {
	limit_recorder 8
	sed -i 's/ exec / exec unshare --cgroup /' limited
	isolated try_recording trace "$REC_TRACE" -o trace.nettrace --duration 1
	assert_refused trace 4 "memory limit of 8 MB"
}

record_with_stalled_output() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	mkfifo stalled.nettrace
	{ wait_until test -f go && cat >trace.nettrace; } <stalled.nettrace &
	local reader=$!
	start_recorder stalled --pid "${APP_PID[app]}" --providers RecTrace-Crowd --dotnet-transport stream --live
	flood 2000
	# --live shows when the events have passed the file.
	wait_until shows_last_event
	touch go
	stop_recorder
	wait "$reader"
}

shows_last_event() {
	tell app "ticks 1000000 1 1"
	echo >>markers
	grep -q 'number=1000000' stalled.stdout
}

@test "what a stalled output cannot hold within the limit is counted, with that cause" {
	needs_dotnet
	limit_recorder 64
	isolated record_with_stalled_output
	assert_holds stalled.log "^Note: .*dropped for want of memory"
	# shellcheck disable=SC2016
	"$BUILD/rec-trace" info trace.nettrace --json | assert_json \
		'.lost > 1000 and .lost + (.events[] | select(.name == "Tick").count) == 2000 + $markers' \
		--argjson markers "$(wc -l <markers)"
}

record_onto_tmpfs() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder /tmp/trace --pid "${APP_PID[app]}" --providers RecTrace-Crowd --dotnet-transport stream
	flood 4000
	wait_for_recorder
	mv /tmp/trace.* .
}

@test "a trace on a tmpfs ends before it fills the cgroup" {
	needs_dotnet
	limit_recorder 64
	isolated record_onto_tmpfs
	assert_holds trace.log "^Note: .*ended early: its output is on a tmpfs"
	assert_between $((8 << 20)) $((16 << 20)) "$(stat -c %s trace.nettrace)" "bytes in the trace"
	view stats trace | assert_json '.ordered and .total > 400'
}

@test "a limit that is too low to work in is refused before COMMAND runs" {
	limit_recorder 32
	try_recording trace "$REC_TRACE" -o trace.nettrace -- touch ran
	assert_refused trace 4 "memory limit of 32 MB has \d+ MB free, and recording needs 40 MB"
	[ ! -e ran ]
}

# pretend_usage LIMIT_MB USED_MB: the figures of a cgroup in which others use that much, in both versions.
pretend_usage() {
	local top=/sys/fs/cgroup
	[ -f $top/pretended ] || mount -t tmpfs limits $top
	mkdir -p $top/memory
	echo $(($1 << 20)) | tee $top/pretended $top/memory/memory.limit_in_bytes >$top/memory.max
	printf 'anon %d\ntotal_rss %d\n' $(($2 << 20)) $(($2 << 20)) | tee $top/memory/next >$top/next
	mv $top/next $top/memory.stat
	mv $top/memory/next $top/memory/memory.stat
}

record_beside_growing_neighbour() {
	start_app app "$NATIVE"
	pretend_usage 512 490
	try_recording refused "$REC_TRACE" -o refused.nettrace --pid "${APP_PID[app]}" --duration 1ms
	pretend_usage 512 300
	start_recorder trace --pid "${APP_PID[app]}" --ring 10m
	cat "/proc/$RECORDER_PID/oom_score_adj" >score
	tell app "chain 100"
	pretend_usage 512 508
	wait_for_recorder
}

@test "what others in the cgroup use counts, and the recording ends with its dump before they meet the limit" {
	isolated record_beside_growing_neighbour
	assert_refused refused 4 "memory limit of 512 MB has 2\d MB free"
	assert_holds score '^1000$'
	assert_holds trace.log "^Ended: +the cgroup's memory ran out"
	assert_samples trace '!link01'
}

record_with_many_possible_cpus() {
	start_app app "$NATIVE"
	echo 0-511 >possible
	mount --bind possible /sys/devices/system/cpu/possible
	start_recorder trace --pid "${APP_PID[app]}" --on-cpu --off-cpu --sampler bpf --buffersize $((4 * $(nproc --all)))
	# The KB of all arrays. A job may close a file meanwhile.
	{ cat "/proc/$RECORDER_PID"/fdinfo/* 2>/dev/null || true; } | awk '$1 == "map_type:" { is_array = $2 == 2 } $1 == "memlock:" { size = $2 }
		$1 == "map_id:" && is_array && !seen[$2]++ { sum += size } END { print int(sum / 1024) }' >kb
	tell app "deep 100 30"
	stop_recorder
}

@test "BPF scratch is for the CPUs that are online, however many are possible" {
	isolated record_with_many_possible_cpus
	assert_between 512 $((3072 + 600 * $(nproc --all))) "$(<kb)" "KB of BPF arrays"
	assert_share 99 trace '!run_deep' '!main;'
}
