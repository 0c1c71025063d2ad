#!/usr/bin/env bats
# .NET 10 events through user_events.

load guest
load ../e2e/dotnet_events

@test "user_events: N EventSource events arrive as exactly N, with their values" {
	guest_results user_events
	assert_every_event_with_its_values
}

@test "user_events: each event has the stack that caused it" {
	guest_results user_events
	assert_events_have_their_stacks
}

@test "user_events: the GC count equals the application's own" {
	guest_results user_events
	assert_gc_count_is_the_applications
}

@test "user_events: events and samples are merged in time order" {
	guest_results user_events
	assert_events_lie_in_order_beside_samples
}

@test "plain rec-trace mounts tracefs and uses user_events" {
	guest_results default_transport
	assert_holds user_events_status 'Used by .*perf'
	assert_samples_and_common_events
}

@test "recorders get tracepoints of their own, and remove them" {
	guest_results user_events_unit
	assert_holds job.output '^ok \d+ - recorders_with_one_pid'
}
