#!/usr/bin/env bats
# Stacks of a .NET application that was started with no settings and attached while it ran.

load harness

setup() {
	needs_recording
	needs_dotnet 10
}

MAIN='workload!Workload\.Program\.Main\('

record_attached() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "$1"
	start_recorder trace --pid "${APP_PID[app]}"
	tell app "${@:2}"
	stop_recorder
}

record_mixed() {
	record_attached "mixed 300" "mixed 2000"
}

record_shapes() {
	record_attached tier-up "chain 500" "deep 150 90" "deep 150 150" "deep 500 1000" "interop 500" "split 1500"
}

# A pattern for one frame of a method of the workload.
frame() {
	echo "workload!Workload\.$1\([^;]*;"
}

@test "99 % of the samples in JSON, compression and file reads reach Main" {
	once record_mixed
	assert_share 99 trace "$(main_thread app)" "$MAIN"
	assert_samples trace "$(frame Mixed.RoundTripJson).*System\.Text\.Json"
	assert_samples trace "$(frame Mixed.Compress).*(?i)libSystem\.IO\.Compression\.Native"
	assert_sound trace
}

@test "named kernel frames stand above a managed method's system calls" {
	once record_mixed
	assert_samples trace "$MAIN.*$(frame Mixed.ReadFiles).*libc.*vmlinux!\w*sys_"
	assert_share 99 trace "$(frame Mixed.ReadFiles).*vmlinux!" 'vmlinux![a-z_]'
}

@test "the oldest and the newest TraceEvent name managed frames alike" {
	once record_mixed
	local pattern
	pattern="$MAIN.*$(frame Mixed.Compress)"
	assert_samples trace "$pattern"
	for version in 3.1.23 4.0.0; do
		[ "$(TRACEEVENT=$version samples trace "$pattern")" = "$(samples trace "$pattern")" ]
	done
}

@test "a chain of 30 one-line methods matches frame for frame after tier-up" {
	once record_shapes
	local link chain=
	for link in {01..30}; do
		chain+=$(frame "Chain.Link$link")
	done
	assert_share 99 trace 'Chain\.(Link|Run.*Cpu\.Spin)' \
		"${MAIN}[^;]*;$(frame Program.Answer)$(frame Program.Run)$(frame Chain.Run)${chain}workload!Workload\.Cpu\.Spin"
}

@test "stacks 90, 150 and 1,000 frames deep reach Main with every frame" {
	once record_shapes
	local depth whole=()
	for depth in 90 150 1000; do
		whole+=("$(frame Deep.Run)(?<r$depth>$(frame Deep.Recurse))(?&r$depth){$((depth - 1))}workload!Workload\.Cpu\.Spin")
		assert_samples trace "$MAIN" "${whole[-1]}"
	done
	assert_share 99 trace 'Deep\.Recurse' "$MAIN"
	local spinning exact=0 pattern
	spinning=$(samples trace 'Deep\.Recurse[^;]*;workload!Workload\.Cpu\.Spin')
	for pattern in "${whole[@]}"; do
		exact=$((exact + $(samples trace "$pattern")))
	done
	assert_between $((spinning * 99 / 100)) "$spinning" "$exact" "samples of exactly the right depth"
}

@test "managed, native, managed and a throw: samples and exceptions reach Main" {
	once record_shapes
	local path
	path="$MAIN.*$(frame Interop.Run).*libbridge[^;]*!bridge_call;.*Interop\.Callback"
	assert_share 99 trace 'Interop\.(Callback|Fail)' "$path"
	assert_share 99 trace "$(main_thread app)" "$MAIN"
	EVENT=Microsoft-Windows-DotNETRuntime/Exception/Start assert_share 100 trace . "$MAIN.*Interop\.Fail"
}

record_tools() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --on-cpu --off-cpu --off-cpu-min 0 --pid "${APP_PID[app]}"
	tell app "hash 200" "children 40"
	stop_recorder
}

@test "SHA-512's samples and Process.Start's waits reach Main" {
	isolated record_tools
	assert_share 99 trace libcrypto "$MAIN.*Tools\.Hash"
	EVENT=cswitch assert_share 99 trace 'libc[^;]*!_*vfork' "$MAIN.*Tools\.RunChildren"
}

@test "a split between two methods, and their CPU time, are as the application measured them" {
	once record_shapes
	local heavy light
	heavy=$(samples trace 'Split\.Heavy') light=$(samples trace 'Split\.Light')
	assert_split "$heavy" $((heavy + light)) "$(lap_share app Heavy Light)" "samples in Heavy"
	assert_cpu_time $((heavy + light)) "samples in both" '.lapsMs | add' <app.json
}
