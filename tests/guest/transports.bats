#!/usr/bin/env bats
# user_events against the stream.
# shellcheck disable=SC2016 # jq expands its own variables.

load guest
load ../e2e/runtimes

setup() {
	needs_dotnet 8
}

# on_each_app CHECK
on_each_app() {
	guest_results transports
	for name in old new contained; do
		"$1" $name
	done
}

@test "each process gets the best transport that it has" {
	guest_results transports
	assert_events old 'named("Workload/Numbered") | within("^[^;]*Program.Main")'
	assert_events new 'named("Workload/Numbered") | within("libcoreclr.*Program.Main")'
	assert_events contained 'named("Workload/Numbered") | within("libcoreclr.*Program.Main")'
}

@test "both transports give exact counts in one trace, also from a container" {
	on_each_app assert_exact_counts
}

@test "on both transports, an event's stack holds the method that caused it" {
	on_each_app assert_causes_on_stacks
}

@test "on both transports, bools, arrays, dates and two layouts of one name keep their values" {
	on_each_app assert_awkward_fields
}

@test "on both transports, events carry their thread and their activities" {
	on_each_app assert_main_thread_id
	on_each_app assert_nested_activities
}

# The kinds of event that the workload's commands cause.
layouts() {
	view events trace | jq -c --argjson pid "$(<new.pid)" 'select(.pid == $pid and
		(.provider + "/" + .name | test("^RecTrace-|/Exception|/GC/(Start|Stop|Triggered|HeapStats|Suspend|Restart)")))
		| [.provider, .name, .version, (.fields | keys)]' | sort -u
}

@test "one process gives the same names, versions and fields on both transports" {
	guest_results transports
	layouts >by-user-events
	(($(wc -l <by-user-events) > 20))
	(cd stream && layouts) | diff by-user-events -
}

@test "metadata that the kernel dropped is asked for again, and the gap is reported" {
	guest_results lost_metadata
	assert_events app 'named("Kinds/Text") | length > 0 and all(.fields.text == "xxx")'
	assert_holds trace.log 'restarted.*to recover lost metadata'
	view stats trace | assert_json '.lost > 0'
}
