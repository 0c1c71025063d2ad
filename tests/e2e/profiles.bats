#!/usr/bin/env bats
# Each profile, and provider settings, against a live runtime.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtimes
load postgres

setup() {
	needs_recording
	needs_dotnet 10
}

# record_commands OPTIONS COMMAND...
record_commands() {
	# shellcheck disable=SC2086 # OPTIONS is several words.
	record trace $1 -- "$DOTNET" "$WORKLOAD_DLL" "${@:2}"
	tail -n 1 trace.json >app.json
}

@test "gc-verbose: the ticks add up to what was allocated, with type and method" {
	isolated record_commands '--profile gc-verbose' "allocate 50"
	assert_events app 'named("GC/AllocationTick") | map(select(.fields.TypeName == "System.Byte[]" and
		(.frames | any(contains("RuntimeEvents.Allocate"))))) | map(.fields.AllocationAmount64) | add / 1048576 |
		. > 48 and . < 55'
}

@test "contention: each wait for a lock or a handle has its method" {
	isolated record_commands '--profile contention' "contend 5" "wait-handle 7"
	assert_events app 'def from($method): map(select(.frames | any(contains($method + "(")))) | length;
		(named("Contention/Start") | from("RuntimeEvents.Contend")) == 5 and
		(named("WaitHandleWait/Start") | from("RuntimeEvents.WaitForHandle")) == 7'
}

@test "exceptions: each is thrown and caught, and nothing else is recorded" {
	isolated record_commands '--profile exceptions' "throw 9" "gc 1"
	assert_events app '(named("Exception/Start") | length == 9 and within("RuntimeEvents.Throw")) and
		(named("ExceptionCatch/Start") | length == 9 and all(.fields.MethodName | contains("Throw"))) and
		named("GC/.*") == []'
}

@test "jit: each compilation has a start and an end" {
	isolated record_commands '--profile jit' "methods 20"
	assert_events app 'def many: map(.fields.MethodName | select(test("^Many[0-9]"))) == [range(20) | "Many\(.)"];
		(named("Method/JittingStarted") | many) and (named("Method/LoadVerbose") | many)'
}

@test "gc-collect and gc-verbose count collections, and only the second has allocations" {
	isolated record_commands '--profile gc-collect' "allocate 5" "gc 2"
	assert_events app '(named("GC/Start") | length) == $app.totalGcs and named("GC/AllocationTick") == []'
	isolated record_commands '--profile gc-verbose' "allocate 5" "gc 2"
	assert_events app '(named("GC/Start") | length) == $app.totalGcs and named("GC/AllocationTick") != []'
}

@test "profiles and --clrevents form a union" {
	isolated record_commands '--profile gc-collect,allocations --clrevents Exception' "allocate 5" "throw 2"
	assert_events app 'named("AllocationSampling") != [] and (named("Exception/Start") | length) == 2'
}

record_typed_providers() {
	record_commands "--profile dotnet-common --providers Microsoft-Windows-DotNETRuntime:0X8000:Error,$1" \
		kinds "gc 1" "throw 2"
}

TYPED=RecTrace-Kinds:0xfffffffd:5,RecTrace-Described:0:5,rectrace-workload:0xF

@test "--providers overrides a profile, and a mask drops only the events with other keywords" {
	once record_typed_providers $TYPED
	assert_events app 'named("GC/.*") == [] and (named("Exception/Start") | length) == 2'
	assert_events app 'named("Kinds/.*") | map(.name) ==
		["Outer/Start", "Inner/Start", "Flags", "Dated", "Bytes", "Inner/Stop", "Outer/Stop"]'
}

@test "a provider that stays silent is named, with the likely cause" {
	once record_typed_providers $TYPED
	assert_holds trace.log 'rectrace-workload gave no events.*case matters'
	[ "$(grep -c 'gave no events' trace.log)" = 1 ]
}

record_counters() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "methods 1"
	record trace --pid "${APP_PID[app]}" --profile counters --duration 2500ms
}

@test "counters: System.Runtime reports each second" {
	isolated record_counters
	assert_events app 'named("System.Runtime/EventCounters") | map(.fields | .. | objects | select(.Name == "working-set")) |
		length > 0 and all(.Mean > 1 and .Series == "Interval=1000")'
}

record_requests() {
	start_app app "$DOTNET" "$WEB/web.dll"
	start_recorder trace --pid "${APP_PID[app]}" --profile network
	# .NET 10 gives one id to all the activities after the tenth under the same parent.
	tell app 10
	stop_recorder
}

with_requests() {
	[[ $("$DOTNET" --list-runtimes) == *AspNetCore* ]] || missing "ASP.NET Core is not installed"
	WEB=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/web")
	export WEB
	once record_requests
}

@test "network: each request is an activity in the client and in the server" {
	with_requests
	assert_events app 'def paired($provider): (named($provider + "/Request/Start") | map(.activity)) as $starts |
			($starts | unique - [null] | length) == 10 and
			(named($provider + "/Request/Stop") | map(.activity) | . - $starts == [] and (unique | length) >= 9);
		paired("System.Net.Http") and paired("Microsoft.AspNetCore.Hosting")'
	assert_events app '(named("Hosting/Request/Start") | map(.fields.path)) == [range(10) | "/orders/\(.)"]
		and (named("Sockets/Connect/Start") | length) == 1 and (named("Kestrel/Connection/Start") | length) == 1'
}

@test "network: no query reaches the trace from ASP.NET Core" {
	with_requests
	assert_no_secrets trace.nettrace
}
