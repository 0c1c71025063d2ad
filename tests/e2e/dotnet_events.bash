# shellcheck shell=bash
# One recording of .NET events and its checks, shared by the two transports.

export EVENT_COUNT=500

# record_events [OPTION...]
record_events() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --on-cpu --profile dotnet-common --providers RecTrace-Workload "$@"
	tell app "events $EVENT_COUNT" "gc 3" "allocate 100" "throw 25" "split 200"
	stop_recorder
}

# record_default_events [OPTION...]
record_default_events() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace "$@"
	tell app "gc 3" "split 200"
	stop_recorder
}

assert_every_event_with_its_values() {
	view events trace RecTrace-Workload/Numbered | assert_json "map(.fields) ==
		[range($EVENT_COUNT) | { number: ., text: \"item \(.)\", wide: (. * 4294967296), half: (. / 2) }]" --slurp
}

assert_events_have_their_stacks() {
	EVENT=RecTrace-Workload/Numbered assert_share 100 trace . "Program\.Main.*Events\.Emit.*$(main_thread app)"
	EVENT=Microsoft-Windows-DotNETRuntime/Exception/Start assert_share 100 trace . 'RuntimeEvents\.Throw'
}

assert_gc_count_is_the_applications() {
	view gc trace | assert_json ".count == $(jq .totalGcs app.json) and .count >= 3"
}

assert_events_lie_in_order_beside_samples() {
	assert_sound trace
	assert_samples trace 'Program\.Main.*Split\.Heavy'
	# The application wrote its events before it began the split.
	view events trace | assert_json 'any(.name == "Numbered") and (map(.name == "Numbered") | rindex(true)) <
		(map(.frames | any(contains("Split.Heavy"))) | index(true))' --slurp
}

assert_samples_and_common_events() {
	assert_samples trace 'Split\.Heavy'
	view gc trace | assert_json '.count == 3'
}
