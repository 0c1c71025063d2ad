#!/usr/bin/env bats
# The stacks of exceptions, however they are raised: those of their events, and of the samples during their dispatch.

load harness

WAYS='Throw Rethrow Dispatch NullField NullInterface NullStore Divide Overflow Bounds Cast Unbox HugeArray
	MissingLibrary Reflected InFilter InFinally InCatch Awaited'
ROUNDS=60

setup() {
	needs_recording
	needs_dotnet 8
	needs_dotnet 9
	RAISING=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/raising")/raising.dll
	export RAISING ROUNDS
	once record_raising
}

# The write barrier faults on its first instruction, and has no frame. Without events, its many rounds cost little.
record_raising() {
	for major in 8 9 10; do
		start_app "app$major" "$("$ROOT/tests/workloads/dotnet-host" "$major")" "$RAISING"
	done
	start_recorder trace --on-cpu --profile exceptions
	for name in "${!APP_PID[@]}"; do
		tell "$name" "$ROUNDS"
	done
	stop_recorder
	start_recorder barrier --on-cpu
	for name in "${!APP_PID[@]}"; do
		tell "$name" "10000 NullStore"
	done
	stop_recorder
}

@test "each exception's event leads from Main to the method that raised it" {
	export EVENT=Microsoft-Windows-DotNETRuntime/Exception/Start
	for major in 8 9 10; do
		stacks trace "$(main_thread "app$major")" >events
		assert_lacks events '(?<!libcoreclr\.so)!\?[;\t]|\[truncated\]'
		for way in $WAYS; do
			count=$(samples trace "Program\.Main[^;]*;[^;]*Program\.Catch[^;]*;[^;]*Ways\.$way\b.*$(main_thread "app$major")")
			assert_between $ROUNDS $((3 * ROUNDS + 1)) "$count" "events of $way on .NET $major"
		done
		for way in 'InFilter.*Ways\.Filter' 'InFinally.*Ways\.Clean' 'InCatch.*Ways\.Handle' 'Awaited.*<InnerAsync>'; do
			[ "$(samples trace "Ways\.$way.*$(main_thread "app$major")")" = $ROUNDS ]
		done
	done
}

@test "the samples of a dispatch reach Main through the method that raised" {
	assert_share 99 trace 'Ways\.' 'libc\.so.*Program\.Main.*Program\.Catch[^;]*;[^;]*Ways\.'
	assert_share 99 trace 'Runtime\.EH\.' 'Program\.Catch[^;]*;[^;]*Ways\.'
}

@test "a fault in the write barrier keeps the method that called it" {
	for major in 8 9 10; do
		assert_share 99 barrier "Program\.Catch[^;]*;[^;]*;[^;]*;[^;]*;[^;]*;.*libcoreclr.*$(main_thread "app$major")" \
			'Program\.Catch[^;]*;([^;]*Ways\.NullStore|libcoreclr)'
	done
}
