#!/usr/bin/env bats
# Logical stacks: no finished async method above its continuations, and async callers with --profile async.

load harness
load verbs

setup() {
	needs_recording
}

# folded [OPTION...]
folded() {
	"$REC_TRACE" convert trace.nettrace --format folded -o - "$@"
}

# keep FILE PATTERN: leaves the file's matching lines, of which there must be one, in `kept`.
keep() {
	grep -P -- "$2" "$1" >kept || fail "$1 lacks $2"
}

record_plain() {
	record trace -- "$DOTNET" "$WORKLOAD_DLL" 'warm-callers 600' 'callers 30'
}

record_async() {
	record trace --profile async,allocations,exceptions --off-cpu -- "$DOTNET" "$WORKLOAD_DLL" 'callers 30'
}

@test "without a profile, a method that has finished, yielded or failed is not above its continuation" {
	needs_dotnet
	once record_plain
	local finished='<(LoadAsync|YieldAsync|FailAsync)>'
	folded >logical
	for way in Load Yield Failure; do
		keep logical "<After$way>.*BurnAfter$way"
		assert_lacks kept "$finished"
	done
	assert_lacks logical '\[async'
	folded --physical >physical
	assert_holds physical "$finished.*BurnAfter"
}

assert_async_callers() {
	folded >logical
	for way in Task ValueTask Left Right Run Iterator ForEach Channel Recursion; do
		keep logical "Burn$way\("
		assert_lacks kept "^(?!.*Program\.Main.*<AllAsync>.*<Via$way>)"
		assert_lacks kept "<Via(?!$way>)|ThreadPoolWorkQueue|TimerQueue"
	done
	keep logical BurnRecursion
	assert_lacks kept '<ViaRecursion>.*<ViaRecursion>.*<ViaRecursion>'
	folded --metric off-cpu >waits
	assert_holds waits '<ViaValueTask>[^;]* \[async\];.*<ValueStepAsync>[^;[]*;.*Thread\.Sleep'
	folded --metric alloc >allocations
	assert_holds allocations '<ViaValueTask>[^;]* \[async\];.*<ValueStepAsync>.*System\.Byte\[\]'
	folded --metric exceptions >throws
	assert_holds throws '<AllAsync>[^;]* \[async\];.*<AfterFailure>.*<FailAsync>'
}

@test "on .NET 10, work stands under its async callers" {
	needs_dotnet 10
	once record_async 10
	assert_async_callers
}

@test "on .NET 8, work stands under its async callers" {
	needs_dotnet 8
	once record_async 8
	assert_async_callers
}

@test "on .NET 9, work stands under its async callers" {
	needs_slow_build
	needs_dotnet 9
	once record_async 9
	assert_async_callers
}

@test "every verb marks the inferred frames, and --physical has none" {
	needs_dotnet 10
	once record_async 10
	verb report trace --callers BurnValueTask | assert_json '.weightWithInferredCallers > 0 and
		([.callers[] | [.shortName, .inferred == .weight]][:3] ==
			[["Callers.Spend", false], ["Callers.ValueStepAsync", false], ["Callers.ViaValueTask", true]])'
	for command in 'report --callers BurnValueTask' 'events --stacks --event Exception/Start' \
		'events --stacks --event Exception/Start --json' 'convert -o - -f '{speedscope,chromium,pprof}; do
		# shellcheck disable=SC2086 # Several words.
		"$REC_TRACE" $command trace.nettrace | gzip -dcf >logical
		grep -qaP 'AllAsync[^"]* \[async\]' logical || fail "$command marks no caller"
		# shellcheck disable=SC2086
		"$REC_TRACE" $command trace.nettrace --physical | gzip -dcf >physical
		assert_lacks physical ' \[async'
	done
	"$REC_TRACE" convert trace.nettrace -f html -o - | "$ROOT/tests/consumers/page_data" >logical
	assert_holds logical 'AllAsync[^"]* \[async\]'
	"$REC_TRACE" convert trace.nettrace -f html -o - --physical | "$ROOT/tests/consumers/page_data" >physical
	assert_lacks physical ' \[async'
}
