#!/usr/bin/env bats
# The unwind rules and names of .NET code, against what real runtimes do and say.

load harness

setup() {
	needs dotnet jq make
	[ "$(uname -m)" = x86_64 ] || skip "the unwind records are read on x86-64 only"
	cd "$BATS_TEST_TMPDIR" || return
}

setup_file() {
	MAKEFLAGS='' make -s -C "$ROOT" BUILD="$BUILD" "$BUILD/drivers/managed_steps" "$BUILD/drivers/r2r_names"
}

# app_on MAJOR|single-file: sets APP to the command that runs the workload.
app_on() {
	local host folder
	if [ "$1" = single-file ]; then
		needs_slow_build
		folder=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/frames" -p:PublishSingleFile=true \
			--use-current-runtime) || missing "the ReadyToRun compiler cannot be had"
		APP=("$folder/frames")
	else
		host=$("$ROOT/tests/workloads/dotnet-host" "$1") || missing ".NET $1 cannot be had"
		folder=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/frames")
		APP=("$host" "$folder/frames.dll")
	fi
}

# assert_steps FILTER [VARIABLE=VALUE...]: every rule and extent is right, and the filter is true of the counts.
assert_steps() {
	env DOTNET_PerfMapEnabled=3 DOTNET_TC_CallCounting=0 DOTNET_TC_OnStackReplacement_InitialCounter=40 \
		"${@:2}" "$BUILD/drivers/managed_steps" "${APP[@]}" step |
		assert_json ".wrong_jitted + .wrong_precompiled + .wrong_stubs + .wrong_extents == 0
			and .dropped_stubs * 10 < .stubs and $1"
}

assert_frames_on() {
	app_on "$1"
	# On-stack replacement is on from .NET 7. .NET 11 buffers its perf map, whose last lines have the dynamic method.
	assert_steps ".jitted > 4000 and .precompiled > 1000 and (.replaced > 0 or $1 < 7) and (.transient > 0 or $1 > 10)" \
		DOTNET_EnableWriteXorExecute=1
	assert_steps '.jitted > 4000 and .methods > 300 and .transient > 0' \
		DOTNET_EnableWriteXorExecute=0 DOTNET_TieredCompilation=0 DOTNET_ReadyToRun=0
}

assert_names_on() {
	app_on "$1"
	"${APP[@]}" names >by-runtime
	(($(wc -l <by-runtime) > 500))
	assert_holds by-runtime '\[System\.__Canon,System\.Int32\]'
	cut -f 1-3 by-runtime | "$BUILD/drivers/r2r_names" | diff by-runtime -
}

@test "frames are right at every instruction on .NET 6" {
	assert_frames_on 6
}

@test "frames are right at every instruction on .NET 8" {
	assert_frames_on 8
}

@test "frames are right at every instruction on .NET 9" {
	assert_frames_on 9
}

@test "frames are right at every instruction on .NET 10" {
	assert_frames_on 10
}

@test "frames are right at every instruction on .NET 11" {
	needs_slow_build
	assert_frames_on 11
}

@test "frames are right at every instruction in a precompiled single-file app" {
	app_on single-file
	assert_steps '.precompiled > 4000 and .transient > 0'
}

@test "precompiled methods are spelled as .NET 6 spells them" {
	assert_names_on 6
}

@test "precompiled methods are spelled as .NET 8 spells them" {
	assert_names_on 8
}

@test "precompiled methods are spelled as .NET 9 spells them" {
	assert_names_on 9
}

@test "precompiled methods are spelled as .NET 10 spells them" {
	assert_names_on 10
}

@test "the methods of a precompiled single-file app are named" {
	assert_names_on single-file
	assert_holds by-runtime '\tShapes\tRunAll\t'
}
