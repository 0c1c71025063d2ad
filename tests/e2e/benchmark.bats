#!/usr/bin/env bats
# --benchmark on a run of BenchmarkDotNet.

load harness
load verbs

setup() {
	needs_recording
	needs_dotnet
	needs_slow_build
	BENCHMARK=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/benchmark")/benchmark.dll
	export BENCHMARK
	once record_benchmark
}

record_benchmark() {
	"$REC_TRACE" --profile benchmark -o trace.nettrace -- "$DOTNET" "$BENCHMARK" >benchmark.out 2>trace.log
}

@test "the measured iterations are in the scope, and the setup, the warm-up and the harness are not" {
	verb report trace --top 0 | jq -r '.byTotal[].shortName' >everything
	assert_holds everything '^Stages\.Early$'
	assert_holds everything '^Stages\.Prepare$'
	assert_holds everything '^Engine\.'
	verb report trace --benchmark --top 0 | assert_json '.scope.operations == 5 and
		([.byTotal[].shortName] | any(. == "Stages.Measured") and all(test("Early|Prepare|Overhead|^Engine") | not))'
}

@test "diff compares a benchmark per operation" {
	verb diff trace trace.nettrace --benchmark | assert_json '.per == "operation" and .after.divisor == 5'
}
