#!/usr/bin/env bats
# Names of jitted code from each source, on each runtime.

load harness

setup() {
	needs_recording
	needs_dotnet 10
}

# Deep is compiled before the recording and Split during it. Notes the perf map's size during and after it.
record_with() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "deep 10 3"
	start_recorder trace --pid "${APP_PID[app]}" --jit-symbols "$1"
	tell app "deep 100 3" "split 200"
	map_size >map.during
	stop_recorder
	map_size >map.stopped
	tell app "methods 200"
	map_size >map.later
}

map_size() {
	stat -c %s "/tmp/perf-${APP_PID[app]}.map" 2>/dev/null || echo none
}

assert_named() {
	assert_samples trace 'workload!Workload\.Program\.Main.*workload!Workload\.Deep\.Recurse'
	assert_samples trace 'workload!Workload\.Program\.Main.*workload!Workload\.Split\.Heavy'
}

@test "by default names come from events, and no perf map is switched on" {
	isolated record_with auto
	assert_named
	[ "$(<map.later)" = none ]
}

@test "an application's own perf map is used, even with its diagnostics port closed" {
	DOTNET_PerfMapEnabled=1 DOTNET_EnableDiagnostics_IPC=0 isolated record_with auto
	assert_named
}

@test "an application's own perf map is found in a folder relative to its working directory" {
	mkdir maps
	DOTNET_PerfMapEnabled=1 DOTNET_PerfMapJitDumpPath=maps DOTNET_EnableDiagnostics_IPC=0 isolated record_with auto
	assert_named
}

# bats test_tags=sanitizers
@test "--jit-symbols perf-map switches the map on, and off again" {
	isolated record_with perf-map
	assert_named
	assert_holds map.during '^[1-9]\d*$'
	[ "$(<map.later)" = "$(<map.stopped)" ]
}

# record_with_name_taken STEM COMMAND...: the command makes the map's name from the file /tmp/precious.
record_with_name_taken() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	echo precious >/tmp/precious
	local path=/tmp/$1-${APP_PID[app]}.map
	"${@:2}" /tmp/precious "$path"
	tell app "deep 10 3"
	start_recorder trace --pid "${APP_PID[app]}" --jit-symbols perf-map
	tell app "deep 100 3" "split 200"
	stop_recorder
	head -c 100 "$path" >kept
}

@test "--jit-symbols perf-map does not have the runtime overwrite a link or another user's file" {
	local way
	for way in 'perf ln -s' 'perf ln' 'perf install -o nobody' 'perfinfo ln -s'; do
		# shellcheck disable=SC2086 # The stem and the command.
		isolated record_with_name_taken $way
		[ "$(<kept)" = precious ] || fail "overwritten after $way: $(<kept)"
		assert_holds trace.log '^Note: .*perf map was not switched on in workload .*method events'
		assert_named
	done
}

@test "--jit-symbols none leaves jitted code unnamed" {
	isolated record_with none
	assert_samples trace "$(main_thread app)"
	assert_no_samples trace 'Split\.Heavy.*Cpu\.Spin|Deep\.Recurse'
}

@test "events name the code of .NET 6, 8 and 9" {
	for major in 6 8 9; do
		needs_dotnet $major
		once record_on $major
		assert_json ".runtime == $major" <app.json
		assert_named
	done
}

record_on() {
	DOTNET=$("$ROOT/tests/workloads/dotnet-host" "$1") record_with events
}

@test "a command's code is named from its start" {
	isolated record trace -- "$DOTNET" "$WORKLOAD_DLL" "deep 100 3" "split 200"
	assert_named
}

record_reuse() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --pid "${APP_PID[app]}" --jit-symbols events
	tell app "reuse 150 4"
	stop_recorder
	awk '/Occupant/ { print $1 }' "/tmp/perf-${APP_PID[app]}.map" | sort -u >addresses
}

@test "a reused address has the name that held at the time" {
	# The map only serves to show that the runtime did reuse an address.
	DOTNET_PerfMapEnabled=1 isolated record_reuse
	assert_between 1 3 "$(wc -l <addresses)" "addresses of four methods"
	for occupant in 0 1 2 3; do
		assert_cpu_time "$(samples trace "Occupant$occupant")" "samples in Occupant$occupant" ".lapsMs.Occupant$occupant" <app.json
	done
}

record_many_methods() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	local before
	touch new-files
	before=$(list_files)
	start_recorder trace --pid "${APP_PID[app]}" --profile cpu-sampling
	PATIENCE_S=100 tell app "methods 100000" "split 200"
	PATIENCE_S=5 stop_recorder
	list_files | grep -vxF "$before" >new-files
}

list_files() {
	find /tmp . -maxdepth 1 | sort
}

@test "after 100,000 methods the recorder stops within 5 s, and leaves only the trace" {
	DOTNET_ReadyToRun=0 isolated record_many_methods
	assert_samples trace 'Program\.Main.*Split\.Heavy'
	[ "$(<new-files)" = "$(printf './%s\n' app.json trace.log trace.nettrace trace.stdout)" ]
}
