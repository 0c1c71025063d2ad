#!/usr/bin/env bats
# Kernel events that need a kernel with user_events.

load guest

@test "another program's user_events arrive with their fields and stacks" {
	guest_results foreign_user_events
	view events trace user_events/workload_order | assert_json 'map(.fields) == [range(10; 50) | {number: ., item: "tea"}]
		and all(.frames[-2] == "native!run_user_events")' --slurp
}
