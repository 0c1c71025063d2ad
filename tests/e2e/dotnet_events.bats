#!/usr/bin/env bats
# .NET events through the runtime's stream. The guest tier makes the same checks of user_events.

load harness
load dotnet_events

setup() {
	needs_recording
	needs_dotnet 10
}

record_stream() {
	record_events --dotnet-transport stream
}

# bats test_tags=sanitizers
@test "N EventSource events arrive as exactly N, with their values" {
	once record_stream
	assert_every_event_with_its_values
}

@test "each event has the stack that caused it" {
	once record_stream
	assert_events_have_their_stacks
}

@test "the GC count equals the application's own" {
	once record_stream
	assert_gc_count_is_the_applications
}

@test "events and samples are merged in time order" {
	once record_stream
	assert_events_lie_in_order_beside_samples
}

@test "plain rec-trace records samples and dotnet-common" {
	isolated record_default_events
	assert_samples_and_common_events
}

@test "--on-cpu records samples and dotnet-common" {
	isolated record_default_events --on-cpu
	assert_samples_and_common_events
}

@test "--profile cpu-sampling records samples alone" {
	isolated record_default_events --profile cpu-sampling
	assert_samples trace 'Split\.Heavy'
	view stats trace | assert_json '.events | keys | any(contains("/GC/")) | not'
}

record_and_kill() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --pid "${APP_PID[app]}"
	tell app "gc 3" "split 300"
	if [ "$1" = app ]; then
		kill -KILL "${APP_PID[app]}"
		wait_for_recorder
	else
		tell app "deep 2000 3"
		kill -KILL "$RECORDER_PID"
		tell app "gc 1"
		stop_app app
	fi
}

# bats test_tags=sanitizers
@test "after kill -9 of the application, its samples are named and its events are there" {
	isolated record_and_kill app
	assert_samples_and_common_events
}

@test "after kill -9 of the recorder, the same holds, and the application goes on and exits" {
	isolated record_and_kill recorder
	assert_samples_and_common_events
}
