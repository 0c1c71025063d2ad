#!/usr/bin/env bats
# Requests are told apart through user_events too.

load guest
load ../e2e/routes

@test "a trace id has its own samples and exception through user_events" {
	guest_results routes
	assert_own_work Traced trace cpu routes --trace-id "$TRACE_ID"
	work_of trace exceptions --trace-id "$TRACE_ID" | assert_json '. == { Traced: 1 }'
}
