# shellcheck shell=bash
# Recording and judging waits, on the host and in the guest.
# shellcheck disable=SC2016 # The filters are jq's.

export WAITER=$WORKLOADS/waiter
# Waits alone, without .NET's events.
export WAITS_ONLY=--profile=thread-time

# waits NAME: a JSON array of the waits, each with tid, ms, stack and the fields of its RecTrace/Wait. The parts
# of a long wait are joined, and `parts` counts them.
waits() {
	view events "$1" / | jq --slurp '
		map(select(.name == "Wait" or .name == "cswitch")) | group_by(.tid) | map(reduce (
			map(select(.name == "Wait")) as $reasons | map(select(.name != "Wait")) | to_entries[] |
			$reasons[.key].fields + { tid: .value.tid, ms: (.value.fields.Value / 1e6), stack: (.value.frames // [] | join(";")) }
		) as $part ([]; if .[-1].Ongoing == 1
			then .[-1] |= $part + { ms: (.ms + $part.ms), RunnableNs: (.RunnableNs + $part.RunnableNs), parts: (.parts + 1) }
			else . + [$part + { parts: 1 }] end) | .[])'
}

# assert_waits NAME FILTER [JQ_OPTION...]: the filter is true of that array. at(PATTERN) keeps the matching stacks.
assert_waits() {
	waits "$1" | assert_json 'def at($pattern): map(select(.stack | test($pattern))); '"$2" "${@:3}"
}

has_blocked_threads() {
	[ "$(grep -ls futex "/proc/${APP_PID[$1]}"/task/*/wchan | wc -l)" -ge "$2" ]
}

# record_hang NAME [OPTION...]: two threads deadlock before the start, and a third joins them halfway.
record_hang() {
	start_app hang "$WAITER"
	tell hang deadlock
	wait_until has_blocked_threads hang 2
	start_recorder "$1" "$WAITS_ONLY" --pid "${APP_PID[hang]}" "${@:2}"
	tell hang "sleep 300" join-deadlock
	wait_until has_blocked_threads hang 3
	tell hang "sleep 300"
	stop_recorder
	stop_app hang
}

assert_hang_is_visible() {
	assert_waits "$1" '(at("!lock_both;.*pthread_mutex_lock") | map(.ms) | map(select(. >= 600))) as $pair |
		(at("!join_deadlock;.*pthread_mutex_lock") | map(.ms) | max) as $late |
		($pair | length) == 2 and $late >= 300 and $late <= $pair[0] - 300'
}

# For a recording of the waiter's "libc 30". On a busy machine, some of the calls find no need to block.
assert_libc_waits_are_explained() {
	assert_waits "$1" '. as $all | all("sleep", "futex", "read"; . as $call |
		$all | at("!main;.*!be_released;[^;]*!block_in_\($call);libc.*vmlinux!do_syscall_64;") | length >= 10)'
	assert_waits "$1" 'at("!be_released;[^;]*!block_in_futex") | map(select(.Kind == "sleeping" and .OtherName == "partner"
		and .OtherPid == .tid and .OtherTid != .tid and .RunnableNs > 0 and .RunnableNs / 1e6 <= .ms)) | length >= 10'
	assert_waits "$1" 'at("!block_in_sleep") | map(select(.Kind == "sleeping")) | length >= 10 and all(.OtherTid == 0)'
	assert_waits "$1" 'at("bpf_") | length == 0'
}
