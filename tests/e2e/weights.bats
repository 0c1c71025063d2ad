#!/usr/bin/env bats
# What an exception and an allocation weigh in reports, with three runtimes in one trace.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtimes
load throws

VERSIONS=(8 9 10)

setup() {
	needs_recording
	needs_dotnet 8
	needs_dotnet 9
	needs_dotnet 10
}

record_runtimes() {
	local version
	for version in 8 9 10; do
		start_app $version "$(host_of $version)" "$WORKLOAD_DLL"
	done
	start_recorder trace --profile exceptions,allocations
	for version in 8 9 10; do
		tell $version "throws 4 25" "rhythm 5000"
	done
	stop_recorder
}

pid_of() {
	jq .pid "$1.json"
}

@test "a throw counts once, in the method that threw, and its rethrows apart" {
	once record_runtimes
	for version in "${VERSIONS[@]}"; do
		assert_throws trace.nettrace "$(pid_of "$version")" 100
		assert_rethrows trace.nettrace "$(pid_of "$version")" 100 "$version"
	done
}

@test "info and the exports count the same" {
	once record_runtimes
	"$REC_TRACE" info trace.nettrace --json | assert_json '.exceptions == { thrown: 2400, rethrows: 1900 }'
	"$REC_TRACE" report trace.nettrace -m exceptions --json | assert_json '.rethrows == 1900 and .warnings == []'
	"$REC_TRACE" convert trace.nettrace -f chromium -o - | assert_json '[.traceEvents[].cat] |
		(map(select(. == "exception")) | length) == 2400 and (map(select(. == "rethrow")) | length) == 1900'
	"$REC_TRACE" convert trace.nettrace -f folded -m exceptions -o throws.folded
	[ "$(awk '{ sum += $NF } END { print sum }' throws.folded)" = 2400 ]
	assert_lacks throws.folded 'DispatchEx|ExceptionDispatchInfo'
}

@test "the threads' counts add up, although a rethrow's throw may be another thread's" {
	once record_runtimes
	local pid tid sum=0
	pid=$(pid_of 10)
	for tid in $("$REC_TRACE" report trace.nettrace -m Exception/Start -p "$pid" -n 0 --json | jq '.threads[].tid'); do
		sum=$((sum + $("$REC_TRACE" report trace.nettrace -m exceptions -t "$tid" --json | jq .weight)))
	done
	((sum == 800))
}

# 600 MB give about 5,000 samples, so four standard deviations are 3 points of a share and 6 % of the total.
@test "on .NET 10, allocations that take turns get their true shares" {
	once record_runtimes
	"$REC_TRACE" report trace.nettrace -m alloc -p "$(pid_of 10)" -n 0 --json | assert_json '
		def bytes($name): .byTotal[] | select(.function | startswith("Workload.Rhythm." + $name)).total;
		(bytes("Run") / 600e6 - 1 | fabs) < 0.06 and (bytes("Whole") / bytes("Run") - 0.5 | fabs) < 0.03 and
		.warnings == []'
}

@test "on older runtimes the total is right, and the report and the exports say what the shares cannot show" {
	once record_runtimes
	for version in 8 9; do
		"$REC_TRACE" report trace.nettrace -m alloc -p "$(pid_of $version)" --json | assert_json '
			(.weight / 600e6 - 1 | fabs) < 0.02 and (.warnings | any(contains("take turns")))'
	done
	"$REC_TRACE" convert trace.nettrace -f html -m alloc -o - 2>alloc.log | "$ROOT/tests/consumers/page_data" >alloc.json
	assert_holds alloc.log 'take turns'
	assert_holds alloc.json 'take turns'
}

record_triggers() {
	record "$1" --trigger exception:TimeoutException --trigger exception:FormatException \
		--trigger exception:EndOfStreamException --after 1m -- "$(host_of "$1")" "$WORKLOAD_DLL" "throws 2 2"
}

@test "a trigger fires once for each throw" {
	for version in 8 10; do
		isolated record_triggers $version
		"$REC_TRACE" info $version.nettrace --json | assert_json '.triggers | group_by(.trigger) | map(length) == [4, 4, 4]'
	done
}
