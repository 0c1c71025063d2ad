#!/usr/bin/env bats
# Requests are whole through user_events too.

load guest

@test "through user_events, requests have their route and status, and a trace id has its samples" {
	guest_results requests
	"$REC_TRACE" info trace.nettrace --json | assert_json 'any(.gaps[]; .kind == "user-events-alone")'
	"$REC_TRACE" requests trace.nettrace --json | assert_json '
		(.routes | map([.route, .count])) == [["/either/{which}/{ms}", 3]] and all(.slowest[]; .status == 200)'
	"$REC_TRACE" convert trace.nettrace --trace-id 0af7651916cd43dd8448eb211c80319c --format folded -o - >stacks.txt
	assert_holds stacks.txt 'Work\.Traced'
	assert_lacks stacks.txt 'Work\.Untraced'
}
