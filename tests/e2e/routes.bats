#!/usr/bin/env bats
# Samples, waits, allocations and exceptions belong to their request: across awaits, under concurrency, and on
# kept-alive connections and HTTP/2.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness

TRACE_ID=0af7651916cd43dd8448eb211c80319c
export TRACE_ID
# A service's first requests take over a second of CPU time, in the JIT.
export PATIENCE_S=$((3 * PATIENCE_S))

needs_routes() {
	ROUTES_DLL=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/routes")/routes.dll
	export ROUTES_DLL
}

# work_of NAME METRIC OPTION...: a JSON object with the weight of each function of Work within that scope.
work_of() {
	"$REC_TRACE" convert "$1.nettrace" --format folded -m "$2" -o - "${@:3}" 2>/dev/null |
		jq --raw-input --null-input --compact-output '
			reduce (inputs | capture("Work\\.(?<name>(?!Burn|ThreadCpu)[A-Z]\\w+).* (?<weight>[0-9]+)$")) as $stack ({};
				.[$stack.name] += ($stack.weight | tonumber))'
}

# assert_own_work FUNCTION NAME METRIC PID OPTION...: the scope has that function of Work and no other, and 80 % of it.
# The rest is for samples in a collection, which moves the objects that tell the request.
assert_own_work() {
	local whole scoped
	whole=$(work_of "$2" "$3" --process "$4")
	scoped=$(work_of "$2" "$3" --process "$4" "${@:5}")
	assert_json 'keys == [$name] and .[$name] >= 0.8 * $whole[$name]' --arg name "$1" --argjson whole "$whole" <<<"$scoped"
}

setup() {
	needs_recording
	needs_dotnet
	needs_routes
	export MAJORS="8 ${SLOW_BUILDS:+9} 10"
	for major in $MAJORS; do
		"$ROOT/tests/workloads/dotnet-host" "$major" web >/dev/null || missing "ASP.NET Core $major cannot be had"
	done
}

# Each connection carries more than ten requests, after which .NET 10 would repeat their activity ids.
record_routes() {
	local major
	for major in $MAJORS; do
		start_app "app$major" "$("$ROOT/tests/workloads/dotnet-host" "$major" web)" "$ROUTES_DLL"
	done
	start_recorder trace --profile requests,thread-time,allocations,exceptions --providers RecTrace-Jobs
	for major in $MAJORS; do
		tell "app$major" "mix 24 3" "traced $TRACE_ID 50" "jobs 6 10" hang
	done
	# A thread announces that it will block before it does.
	for major in $MAJORS; do
		tell "app$major" "jobs 1 10"
	done
	stop_recorder
}

pids() {
	jq .pid app*.json
}

@test "a route has the CPU samples of its own code, and no others" {
	once record_routes
	assert_sound trace
	for pid in $(pids); do
		assert_own_work Alpha trace cpu "$pid" --route 'GET /alpha/{ms:int}'
		assert_own_work Beta trace cpu "$pid" --route 'BETA/{name}/items/{ms}'
		# Its calls leave its id on threads that then work in the background.
		assert_own_work Calls trace cpu "$pid" --route /calls/3
	done
}

@test "a route has its exceptions and allocations" {
	once record_routes
	for pid in $(pids); do
		work_of trace exceptions --process "$pid" --route '/alpha/{ms}' | assert_json '. == { Alpha: 48 }'
		work_of trace exceptions --process "$pid" --route '/beta/{name}/items/{ms}' | assert_json '. == { Beta: 24 }'
		assert_own_work Alpha trace alloc "$pid" --route '/alpha/{ms}'
		work_of trace exceptions --process "$pid" --route '/calls/{ms}' | assert_json '.Calls >= 12 and add - .Calls < 12'
	done
}

@test "a trace id tells one request from others to its route, and an activity is followed across awaits" {
	once record_routes
	for pid in $(pids); do
		assert_own_work Traced trace cpu "$pid" --trace-id "00-$TRACE_ID-00f067aa0ba902b7-00"
		assert_own_work Job trace cpu "$pid" --activity Import
	done
}

@test "a request that is still blocked at the end has its wait" {
	once record_routes
	for pid in $(pids); do
		assert_own_work Hang trace off-cpu "$pid" --route '/hang/{id}'
	done
}

@test "controllers, failures and handled failures have their routes, and no query is recorded" {
	once record_routes
	for route in 'GET /api/things/{id}' '/fail/{id}' '/handled/{id}' '(no route)'; do
		"$REC_TRACE" events trace.nettrace --route "$route" --event RecursiveActivity1/Stop --json >ends.json
		assert_json 'length == 24 * $apps' --slurp --argjson apps "$(pids | wc -l)" <ends.json
	done
	"$REC_TRACE" events trace.nettrace >events.txt
	assert_lacks events.txt s3cr3t
	assert_json '.sampled == 0 and .activities == 48' <app10.json
}

has_left_the_ring() {
	kill -USR2 "$RECORDER_PID"
	wait_until has_dumps $((++DUMP_COUNT))
	cp "$(awk '/^Trace:/ { path = $2 } END { print path }' "$RECORDER_LOG")" last.nettrace
	"$REC_TRACE" events last.nettrace >last.txt
	grep -q 'EarlierNs.*/hang/0' last.txt
}

has_dumps() {
	(($(grep -c '^Trace:' "$RECORDER_LOG") >= $1))
}

record_ring() {
	start_app app "$DOTNET" "$ROUTES_DLL" quiet
	start_recorder trace --pid "${APP_PID[app]}" --profile requests --ring 1s
	tell app "mix 1 1" hang
	DUMP_COUNT=0
	wait_until has_left_the_ring
	stop_recorder
}

# bats test_tags=sanitizers
@test "a dump restates the request that is open at its start, and an app without tracing gets no Activity" {
	isolated record_ring
	assert_sound last
	"$REC_TRACE" events last.nettrace --route '/hang/{id}' --event RecursiveActivity1/Start --json >starts.json
	assert_json 'length == 1 and (.[0].fields.Arguments | from_entries | .Path == "/hang/0" and (.EarlierNs | tonumber) > 0)' \
		--slurp <starts.json
	assert_lacks last.txt 'EarlierNs.*/ping'
	assert_json '.activities == 0' <app.json
}

count_events() {
	"$REC_TRACE" events trace.nettrace --event "$1" 2>/dev/null | grep -c "$2" || true
}

# On a crowded machine the requests may never come fast enough to be sampled.
record_request_flood() {
	start_app app taskset -c "$(first_cpu)" "$("$ROOT/tests/workloads/dotnet-host" 8 web)" "$ROUTES_DLL" quiet
	start_recorder trace --profile triage --pid "${APP_PID[app]}"
	local sent=0 readings=0 start=$SECONDS
	while ((readings < 2 && sent < 400000)); do
		tell app "pings 500"
		echo $((sent += 2000)) >sent
		if ((SECONDS > start + 20 && $(count_events RecTrace/Sampling requests) == 0)); then
			touch calm
			break
		fi
		readings=$(count_events Microsoft.AspNetCore.Hosting/EventCounters requests-per-second)
	done
	stop_recorder
}

@test "sampled requests are scaled to ASP.NET Core's counter, whose other events stay off" {
	isolated record_request_flood
	[ ! -e calm ] || skip "the machine is too crowded for a flood"
	"$REC_TRACE" info trace.nettrace --json |
		assert_json '[.events[] | select(.provider == "Microsoft.AspNetCore.Hosting").name] == ["EventCounters"]'
	"$REC_TRACE" requests trace.nettrace --json | assert_json '
		any(.warnings[]; test("sampled in.*windows") and (test("no counter") | not)) and
		(.count / $sent | . > 0.5 and . < 1.5)' --argjson sent "$(<sent)"
	"$REC_TRACE" report trace.nettrace --route /ping --json | assert_json 'any(.warnings[]; test("sampled in.*windows"))'
}
