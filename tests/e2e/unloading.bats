#!/usr/bin/env bats
# Code that is loaded for a few milliseconds at a time, at the addresses of the code before it.

load harness

setup() {
	needs_recording
	needs_dotnet 8
	UNLOADING=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/unloading")/unloading.dll
	export UNLOADING
	once record_unloading
}

# Without tiers, nothing is inlined into the callers half way. A method that is gone when its sample is read
# may be skipped, in an approximate stack, so only a part of the samples show it.
record_unloading() {
	export DOTNET_TieredCompilation=0
	for major in 8 10; do
		start_app "app$major" "$("$ROOT/tests/workloads/dotnet-host" "$major")" "$UNLOADING"
	done
	start_recorder trace --on-cpu
	for name in "${!APP_PID[@]}"; do
		tell "$name" "native 40 $WORKLOADS" "emitted 120" "managed 120"
	done
	stop_recorder
}

# assert_kinds_apart FIRST SECOND: each kind of code has samples under its own caller, and none under the other's caller.
assert_kinds_apart() {
	assert_samples trace "Host\.First.*$1"
	assert_samples trace "Host\.Second.*$2"
	assert_no_samples trace "Host\.First.*$2"
	assert_no_samples trace "Host\.Second.*$1"
}

@test "a collectible assembly's methods have their own names and their own assembly's" {
	assert_json '.freed == 120' <app8.json
	assert_json '.freed == 120' <app10.json
	assert_kinds_apart ';first![^;]*FirstWork[^;]*;first![^;]*Host\.Spin' ';second![^;]*SecondWork[^;]*;second![^;]*Host\.Spin'
	assert_kinds_apart '(?i);FirstEmitted![^;]*FirstWork' '(?i);SecondEmitted![^;]*SecondWork'
	assert_no_samples trace '(?i);first(Emitted)?![^;]*SecondWork|;second(Emitted)?![^;]*FirstWork'
	assert_share 99 trace 'unloading![^;]*Host\.Spin' '(Work|CallBack)\([^;]*;[^;]*Host\.Spin'
}

@test "the stacks through code that is gone are whole" {
	assert_share 95 trace 'Host\.Spin' 'libc\.so.*Program\.Main'
}

@test "native libraries that take turns at one address are named and unwound" {
	assert_kinds_apart 'libfirst\.so!first_work' 'libsecond\.so!second_work'
	assert_share 99 trace 'Program\.CallBack.*Host\.Spin' 'Program\.Main.*plugin_enter;lib\w+\.so!\w+_work;'
}
