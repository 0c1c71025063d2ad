#!/usr/bin/env bats
# The kernel's rings together keep within --buffersize, and by default within a quarter of the memory budget.

load harness

setup() {
	needs_recording
	CPUS=$(getconf _NPROCESSORS_ONLN)
}

# The KB of data in the recorder's perf rings and BPF rings, as the kernel shows them.
ring_kb() {
	local range total
	# A job may close a file meanwhile.
	total=$({ cat "/proc/$RECORDER_PID"/fdinfo/* 2>/dev/null || true; } | awk '$1 == "map_type:" { is_ring = $2 == 27 } $1 == "max_entries:" { size = $2 }
		$1 == "map_id:" && is_ring && !seen[$2]++ { sum += size } END { print sum + 0 }')
	while read -r range _; do
		total=$((total + 0x${range#*-} - 0x${range%-*} - $(getconf PAGESIZE)))
	done < <(grep -F '[perf_event]' "/proc/$RECORDER_PID/maps")
	echo $((total / 1024))
}

record_everything() {
	start_app app "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}" --on-cpu --off-cpu --soft-page-faults "$@"
	ring_kb >kb
	stop_recorder
}

@test "all rings together keep within --buffersize, with either sampler" {
	local sampler megabytes=$((6 * CPUS))
	for sampler in bpf perf; do
		isolated record_everything --sampler $sampler --buffersize $megabytes
		assert_between $((megabytes * 512)) $((megabytes * 1024)) "$(<kb)" "KB of rings with $sampler"
		assert_lacks trace.log 'buffers took'
	done
}

@test "rings that cannot be small enough are told, with their size" {
	((CPUS > 1)) || skip "on one CPU they fit"
	isolated record_everything --buffersize 1
	assert_holds trace.log "^Note: .*buffers took $(<kb) KB, which is more than --buffersize"
}

# The recorder reads the limit from these files, whichever version of cgroups it is in.
with_memory_limit() {
	mount -t tmpfs limits /sys/fs/cgroup
	mkdir /sys/fs/cgroup/memory
	echo "$1" | tee /sys/fs/cgroup/memory.max >/sys/fs/cgroup/memory/memory.limit_in_bytes
	touch /sys/fs/cgroup/memory/memory.stat
	"${@:2}"
}

@test "by default they keep within a quarter of the memory budget" {
	local megabytes=$((12 * CPUS))
	isolated with_memory_limit $((4 * megabytes * 8 / 7 + 14 << 20)) record_everything
	assert_between $((megabytes * 512)) $((megabytes * 1024)) "$(<kb)" "KB of rings"
}
