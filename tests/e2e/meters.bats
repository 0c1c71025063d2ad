#!/usr/bin/env bats
# --meters and the verb `metrics`, alone and beside the real dotnet-counters.
# shellcheck disable=SC2016 # The variables are jq's.

load harness

setup() {
	needs_recording
}

metrics() {
	"$REC_TRACE" metrics "$1.nettrace" --json
}

# assert_orders NAME COUNT
assert_orders() {
	metrics "$1" | assert_json "[.series[] | select(.name == \"orders\" and .tags.region) | [.tags.region, .increase]]
		== [[\"north\", $2 * 3 / 4], [\"south\", $2 / 4]]"
}

has_no_collector() {
	! grep -qs '^MetricsEventSou' /proc/"${APP_PID[app]}"/task/*/comm
}

needs_counters() {
	needs_dotnet "$1"
	DOTNET_COUNTERS=$("$ROOT/tests/workloads/dotnet-trace" dotnet-counters) || missing "dotnet-counters cannot be had from NuGet"
	export DOTNET_COUNTERS
}

# A .NET console asks where the cursor is, and waits for the answer.
answer_as_terminal() {
	local text last=n
	while read -r -d "$last" text; do
		[[ $text != *$'\e[6' ]] || printf '\e[1;1R'
	done
}

# The first recording begins before dotnet-counters and leaves it. The second joins it, with other limits, and outlasts it.
record_beside_monitor() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "orders 0"
	start_recorder first --pid "${APP_PID[app]}" --meters 'RecTrace.*' --profile gc-collect
	mkfifo keys
	# shellcheck disable=SC2094 # It is a FIFO.
	become env DOTNET_EnableDiagnostics=0 TERM=xterm script --quiet --flush --command "stty rows 50 cols 200;
		exec $DOTNET_COUNTERS monitor --process-id ${APP_PID[app]} --counters RecTrace.Shop,Elsewhere" monitor.log <>keys |
		answer_as_terminal >keys &
	local monitor=$!
	tell app other-reading "orders 1000" "meter-readings 1"
	stop_recorder
	tell app "orders 200"
	wait_until grep -qw '2,\?400' monitor.log # Its visits.
	start_recorder second --pid "${APP_PID[app]}" --meters RecTrace.Shop --max-histograms 30 --profile gc-collect
	tell app "meter-readings 1" "orders 400"
	wait_until grep -qw '3,\?200' monitor.log
	echo q >keys
	wait "$monitor"
	tell app "orders 40"
	stop_recorder
	wait_until has_no_collector
}

check_beside_monitor() {
	needs script
	needs_counters "$1"
	isolated record_beside_monitor || fail "$(cat ./*.log)"
	assert_orders first 1000
	assert_orders second 440
	assert_holds second.log 'Another tool was reading the meters.*1000 series and 10 histograms'
	assert_lacks first.log 'Another tool'
	assert_lacks monitor.log 'Error|Warning'
	metrics second | assert_json '(.series | all(.meter == "RecTrace.Shop")) and (.otherMeters | index("Elsewhere") != null)'
}

# bats test_tags=sanitizers
@test "dotnet-counters monitor and the recorder both go on, whoever comes or leaves first" {
	check_beside_monitor 10
}

@test "the same on .NET 8, which takes no prefix" {
	check_beside_monitor 8
}

@test "the same on .NET 9" {
	needs_slow_build
	check_beside_monitor 9
}

record_beside_collect() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "orders 0"
	become env DOTNET_EnableDiagnostics=0 "$DOTNET_COUNTERS" collect --process-id "${APP_PID[app]}" \
		--counters RecTrace.Shop,Elsewhere --format json --output counters.json </dev/null >counters.log 2>&1 &
	local counters=$!
	tell app other-reading
	start_recorder trace --pid "${APP_PID[app]}" --meters RecTrace.Shop --profile gc-collect
	tell app "orders 1000" "meter-readings 1"
	stop_recorder
	tell app "orders 400" "meter-readings 2"
	stop_app app
	wait "$counters"
}

@test "each value agrees with dotnet-counters collect, which goes on after the recording" {
	needs_counters 10
	isolated record_beside_collect || fail "$(cat ./*.log)"
	assert_sound trace
	assert_orders trace 1000
	assert_holds trace.log 'Another tool was reading the meters .* without sharing them'
	assert_lacks counters.log 'Error|Warning'
	assert_json '[.Events[] | select(.name | startswith("visits")).value] | add == 2800' <counters.json
	metrics trace | assert_json '$theirs[0].Events as $events |
		def agrees(ours; theirs): [ours] as $a | ($a | length) > 0 and $a == [$events[] | theirs][:$a | length];
		def tagged($name; $tag): select((.name | startswith($name)) and (.tags | contains($tag))).value;
		agrees(.series[] | select(.tags.region == "north").points[].value | select(. > 0); tagged("orders "; "north") | select(. > 0)) and
		agrees(.series[] | select(.name == "price").points[].p95 | values; tagged("price"; "Percentile=95")) and
		agrees(.series[] | select(.name == "stock").points[].value; tagged("stock"; ""))' --slurpfile theirs counters.json
}

record_command() {
	record trace --meters 'rectrace.shop' --meters 'System.Runtime\dotnet.assembly.count' --meters Absent \
		--providers Elsewhere --meter-interval 100ms --max-histograms 3 --max-time-series 12 -- \
		"$DOTNET" "$WORKLOAD_DLL" "orders 1000" "meter-readings 2" "order-series 20" "meter-readings 2"
}

@test "a command's meters count from its start, and the built-in ones too" {
	needs_dotnet 10
	once record_command
	assert_orders trace 1000
	metrics trace >answer.json
	assert_json '.series[] | select(.name == "price" and .tags == {}) | .count == 1000 and .sum == 500500 and .unit == "EUR"' <answer.json
	assert_json '[.series[] | select(.meter == "System.Runtime") | .name, .last > 3] == ["dotnet.assembly.count", true]' <answer.json
	"$REC_TRACE" timeline trace.nettrace --json | assert_json '.meters[] | select(.name == "stock") | .peak | . > 42.49 and . < 42.51'
	"$REC_TRACE" events trace.nettrace >events.txt
	assert_holds events.txt 'region=north,user_token=\*'
	assert_lacks events.txt planted-secret
}

@test "the limits are gaps, and so are names that gave nothing" {
	needs_dotnet 10
	once record_command
	"$REC_TRACE" info trace.nettrace --json | assert_json '[.gaps[].kind | select(startswith("meters-"))] | sort ==
		["meters-histogram-limit", "meters-series-limit", "meters-silent"]'
	metrics trace | assert_json '(.series | length) == 12 and (.warnings | any(contains("limit of 3 histograms")))'
	assert_holds trace.log 'Meter Absent gave no values'
	assert_holds trace.log 'Elsewhere gave no events. A provider is an EventSource.*--spans Elsewhere.*--meters Elsewhere'
}

record_until_stopped() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "orders 8"
	start_recorder trace --pid "${APP_PID[app]}" --meters RecTrace.Shop --profile cpu-sampling "$@"
	tell app "meter-readings 1" "orders 200"
	stop_recorder
}

@test "what is measured just before the end is in the last reading" {
	needs_dotnet 10
	isolated record_until_stopped
	assert_orders trace 200
	isolated record_until_stopped --ring 30s --output ring.nettrace
	mv ring*.nettrace dump.nettrace
	assert_orders dump 200
}
