#!/usr/bin/env bats
# The profile disk-io, for requests that the kernel reshapes: flushes and merges.
# shellcheck disable=SC2016 # The filters are jq's.

load harness

setup() {
	needs_recording
	losetup --find >/dev/null || missing "no loop device is free"
}

record_requests() {
	local device holder
	truncate --size 4M disk
	device=$(losetup --find --show disk)
	# shellcheck disable=SC2034 # Only held open.
	exec {holder}<"$device"
	losetup --detach "$device"
	echo "${device##*/}" >device
	start_app app "$WORKLOADS/awkward"
	start_recorder trace --profile disk-io --pid "${APP_PID[app]}"
	cp "/sys/block/${device##*/}/stat" before
	tell app "fsync-writes 20 $device" "dsync-writes 10 $device"
	cp "/sys/block/${device##*/}/stat" synced
	tell app "backward-writes 15 $device"
	cp "/sys/block/${device##*/}/stat" merged
	stop_recorder
}

# requests FUNCTION: the fields of the requests that the workload made there, as one array.
requests() {
	view events trace RecTrace/DiskIO | jq --slurp --arg device "$(<device)" --arg frame "awkward!$1" \
		'map(select(.fields.Device == $device and (.frames | index($frame))) | .fields)'
}

# counted FIELD FROM TO: by how much that field of the device's own statistics grew.
counted() {
	awk -v field="$1" '{ value[NR] = $field } END { print value[2] - value[1] }' "$2" "$3"
}

# bats test_tags=sanitizers
@test "each flush that the device counted belongs to the write or the fsync that asked for it" {
	once record_requests
	requests run_synced_writes | assert_json '(map(select(.Operation == "write") | .Sector / 8) == [range(20), range(10)])
		and (map(select(.Operation == "flush")) | length == $flushes and length >= 30 and all(.LatencyNs > 0 and .Bytes == 0))' \
		--argjson flushes "$(counted 16 before synced)"
	assert_holds trace.log '^Lost: +none'
}

@test "a request that grows at its front keeps its maker" {
	once record_requests
	(($(counted 6 synced merged) > 0)) || skip "the loop device merged nothing"
	requests run_backward_writes | assert_json 'length == $writes and (map(.Bytes) | add) == 15 * 4 * 4096' \
		--argjson writes "$(counted 5 synced merged)"
}
