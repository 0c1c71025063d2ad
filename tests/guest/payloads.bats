#!/usr/bin/env bats
# Every shape of payload, through user_events.

load guest
load ../e2e/payloads

@test "through user_events, every payload has the values that were written, and those that TraceEvent reads" {
	guest_results payloads
	assert_holds trace.log '^Events: .*user_events'
	assert_sources_decode
	assert_agrees_with_trace_event
}
