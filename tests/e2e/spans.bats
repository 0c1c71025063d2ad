#!/usr/bin/env bats
# --spans and the verb spans on real runtimes: beside the OpenTelemetry SDK, in a build, and in a run of tests.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtimes

# A build takes over a minute on a crowded machine.
export PATIENCE_S=$((3 * PATIENCE_S))

setup() {
	needs_recording
	needs_dotnet 8
	needs_dotnet 10
}

# More than ten jobs overlap under one span, where .NET 10 repeats its activity ids.
record_attached() {
	start_app app "$(host_of 10)" "$WORKLOAD_DLL"
	tell app "spans 1 1 1"
	start_recorder trace --pid "${APP_PID[app]}" --profile triage --frequency 1000 --spans 'Depot.*' --spans Absent
	tell app open-span "spans 16 50 30"
	stop_recorder
}

# The recorder finds the threads' contexts only after the first task, while "hot" runs.
record_command() {
	record trace --profile database --spans Depot.Jobs --spans Depot.Steps -- "$(host_of "$1")" "$WORKLOAD_DLL" \
		open-span "hot 500" "spans 16 50 30"
	tail -n 1 trace.json >app.json
}

# assert_spans FILTER [OPTION...]: the filter may use span(NAME), near(MS), and the workload's times as $laps.
assert_spans() {
	"$REC_TRACE" spans trace.nettrace --json "${@:2}" >spans.json
	assert_json '.spans as $spans | $app[0].lapsMs as $laps | def span($name): $spans[] | select(.name == $name);
		def near($ms): (. - $ms | fabs) <= 1.01; '"$1" --slurpfile app app.json <spans.json
}

assert_jobs() {
	assert_spans '[.spans[] | [.name, .count, .errors, .open]] | sort == [["batch", 1, 0, 0], ["crunch", 16, 0, 0],
		["fetch", 16, 0, 0], ["hang", 0, 0, 1], ["job", 16, 4, 0]]'
	assert_spans '(span("job").totalMs | near($laps.job)) and (span("fetch").selfMs | near($laps.fetch))'
	assert_spans '.slowest[0] | .name == "batch" and (.children | map(.count) | add) == 16 and
		all(.children[]; .name == "job" and (.children | map(.name) | sort) == ["crunch", "fetch"])'
	assert_spans '.open | map(.name) == ["hang"]'
	assert_spans '[.spans[] | [.name, .count, .errors]] | sort == [["large", 8, 0], ["small", 8, 4]]' --by size
	# TraceEvent tells which samples are in Crunch. A few more are the cost of the spans' own events.
	assert_spans "span(\"crunch\").cpuMs >= 0.9 * $(samples trace 'Spans\.Crunch') and span(\"crunch\").cpuMs > 200
		and span(\"job\").selfCpuMs >= 0.9 * $(samples trace 'Spans\.Pack') and span(\"fetch\").cpuMs < 200"
}

@test "spans have the app's own times, and their CPU samples, beside triage and with a prefix" {
	once record_attached
	assert_sound trace
	assert_jobs
}

@test "so they have on .NET 8, from a command's start and beside the profile database" {
	once record_command 8
	assert_jobs
}

@test "a span is a scope, by its name and by its trace id" {
	once record_attached
	"$REC_TRACE" convert trace.nettrace --format folded --activity crunch -o crunch.folded
	assert_holds crunch.folded 'Crunch'
	assert_lacks crunch.folded 'Pack'
	"$REC_TRACE" convert trace.nettrace --format folded --activity job -o job.folded
	assert_holds job.folded 'Crunch'
	assert_holds job.folded 'Pack'
	id=$("$REC_TRACE" spans trace.nettrace --json | jq -r '.open[0].traceId')
	assert_spans '.spans | map(.name) == ["hang"]' --trace-id "$id"
}

@test "tags lose their secrets, a source that gives nothing says why, and so does one that only the recording heard" {
	once record_attached
	"$REC_TRACE" events trace.nettrace --event Activity/Stop --all >events.txt
	assert_holds events.txt 'select a from t where b = '
	assert_lacks events.txt s3cr3t
	assert_holds trace.log 'spans Absent gave no span: none started, or no ActivitySource has that name'
	assert_holds trace.log 'own tracing sampled no span of Depot'
	assert_spans '.warnings | any(test("Absent gave no span"))'
}

record_triggered() {
	start_app app "$(host_of 10)" "$WORKLOAD_DLL"
	start_recorder trace --pid "${APP_PID[app]}" --spans 'Depot*' --ring 200ms --max-dumps 1 \
		--trigger 'activity:hang>1s' --trigger 'activity:hung>1ms'
	tell app open-span
	wait_for_recorder
}

@test "a span is a trigger, and the dump restates it although it began before the ring" {
	isolated record_triggered
	assert_holds trace.log 'the span hang of Depot.Jobs has not stopped after 1000 ms'
	assert_holds trace.log 'hung.*never fired.*Did you mean hang'
	"$REC_TRACE" spans trace*.nettrace --json | assert_json '.open[0] | .name == "hang" and .durationMs >= 999'
}

# record_traced VERSION
record_traced() {
	"$(host_of "$1")" "$TRACED/traced.dll" on off ratio >alone.json
	record trace --spans 'Traced.*' -- "$(host_of "$1")" "$TRACED/traced.dll" on off ratio none
}

@test "beside the OpenTelemetry SDK, the app exports the same spans and sends the same sampling decisions on" {
	needs_slow_build
	TRACED=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/traced")
	export TRACED
	for version in 8 9 10; do
		needs_dotnet "$version"
		once record_traced "$version"
		assert_json 'map(.exported | length) | .[0] > .[2] and .[2] > .[1] and .[1] > 0' --slurp <alone.json
		head -n 3 trace.json | diff alone.json -
		# Without the SDK, the spans exist only for the recording, and it marks none of their traces as sampled.
		assert_json '.[3] | .exported == [] and ([.sent[range(0; 20; 4)][-2:]] | unique) == ["00"]' --slurp <trace.json
		"$REC_TRACE" spans trace.nettrace --json |
			assert_json '[.spans[] | [.name, .count]] | sort == [["call", 80], ["job", 80]]'
	done
}

record_build() {
	cp -r "$ROOT/tests/workloads/solution" .
	DOTNET_CLI_TELEMETRY_OPTOUT=1 record trace --profile build --frequency 100 -- dotnet build solution/App -m:2 \
		-p:BundleSeconds=2 -clp:PerformanceSummary
}

@test "a build's tasks take as long as MSBuild says, and a project does not own its wait for others" {
	needs_slow_build
	isolated record_build
	"$REC_TRACE" spans trace.nettrace --by taskName --json --top 0 >tasks.json
	sed -nE '/^Task Performance/,$s/^ *([0-9]+) ms +(\S+) +([0-9]+) calls/["\2", \1, \3]/p' trace.json >summary.json
	assert_json '.warnings == [] and ([.spans[] | [.name, .count]] | sort) == ($summary | map([.[0], .[2]]) | sort)' \
		--slurpfile summary summary.json <tasks.json
	assert_json '(.spans[] | select(.name == "Exec").selfMs) as $ms | $ms >= 2000 and
		($ms / ($summary[] | select(.[0] == "Exec")[1]) - 1 | fabs) < 0.25' --slurpfile summary summary.json <tasks.json
	"$REC_TRACE" spans trace.nettrace --by projectPath --json | assert_json 'def project($name): .spans[] |
		select(.name | endswith($name + ".csproj"));
		project("Assets").selfMs >= 2000 and (project("App") | .totalMs - .selfMs >= 2000)'
}

record_suite() {
	DOTNET_CLI_TELEMETRY_OPTOUT=1 record trace --profile async,thread-time -- dotnet test "$SUITE/suite.dll"
}

# weight_of METRIC TEST: in milliseconds, with what the test calls.
weight_of() {
	"$REC_TRACE" report trace.nettrace -m "$1" --root SlowTests --json --top 0 |
		jq --arg test "SlowTests.$2" '[.byTotal[] | select(.shortName == $test).total] | (add // 0) / 1e6 | floor'
}

@test "one recording of dotnet test shows the test that spins, the one that sleeps and the one that awaits" {
	needs_slow_build
	SUITE=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/suite")
	export SUITE
	isolated record_suite
	assert_between 100 100000 "$(weight_of cpu Spins)" "CPU time of Spins"
	assert_between 900 100000 "$(weight_of off-cpu Sleeps)" "waits of Sleeps"
	assert_between 1000 100000 "$(weight_of await Awaits)" "awaits of Awaits"
}
