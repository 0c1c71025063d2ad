#!/usr/bin/env bats
# Every version and form of .NET in one trace, and the names of their code.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtime_cell
load runtimes

MAJORS='6 8 9 10'

setup() {
	needs_recording
	needs_dotnet 10
}

record_versions() {
	for major; do
		start_app "app$major" "$(host_of "$major")" "$WORKLOAD_DLL"
	done
	start_recorder trace --profile dotnet-common --providers "$WORKLOAD_PROVIDERS" --dotnet-transport stream
	exercise "${@/#/app}"
	stop_recorder
}

# on_each_version CHECK
on_each_version() {
	for major in $MAJORS; do
		needs_dotnet "$major"
	done
	# shellcheck disable=SC2086 # One argument for each version.
	once record_versions $MAJORS
	for major in $MAJORS; do
		assert_json ".runtime == $major" <"app$major.json"
		"$1" "app$major"
	done
}

@test ".NET 6, 8, 9 and 10 share a trace, with exact counts of events, exceptions and collections" {
	on_each_version assert_exact_counts
}

@test "on each version, an event's stack holds the method that caused it" {
	on_each_version assert_causes_on_stacks
}

@test "on each version, bools, arrays, dates and two layouts of one name keep their values" {
	on_each_version assert_awkward_fields
}

@test "on each version, events carry their thread and their activities" {
	on_each_version assert_main_thread_id
	on_each_version assert_nested_activities
}

@test ".NET 11 has a command's stacks, lines and events, and calls" {
	needs_slow_build
	assert_command_and_calls_on 11
}

@test ".NET 10 on musl has a command's stacks, lines and events, and calls" {
	needs_slow_build
	assert_command_and_calls_on 10-musl
}

# assert_managed_frames_named NAME PID: of the frames that are in no ELF file and not the kernel's, 99 % have a name.
assert_managed_frames_named() {
	assert_samples "$1" "\t$2\t.*Program\.Main"
	local unnamed all
	read -r unnamed all < <(stacks "$1" "^[^\t]*\t$2\t" | awk -F '\t' '{
		for (i = split($3, frames, ";"); i; i--) {
			if (frames[i] ~ /^(lib|ld-|dotnet!|vmlinux|\[(kernel|vdso))/) continue
			all += $4
			if (frames[i] ~ /!\?$/) unnamed += $4
		}
	} END { print unnamed + 0, all }')
	echo "$unnamed of $all managed frames are unnamed"
	((100 * unnamed <= all))
}

record_cold_starts() {
	record trace -- sh -c '"$1" "$0" "mixed 1000" >app8.json; "$2" "$0" "mixed 1000" >app10.json' \
		"$WORKLOAD_DLL" "$(host_of 8)" "$(host_of 10)"
}

@test "99 % of managed frames are named from an application's first instruction" {
	needs_dotnet 8
	isolated record_cold_starts
	assert_managed_frames_named trace "$(jq .pid app8.json)"
	assert_managed_frames_named trace "$(jq .pid app10.json)"
}

# publish VARIABLE PROPERTY...: exports the path of the small workload, published with those properties switched on.
publish() {
	local folder properties=("${@:2}")
	properties=("${properties[@]/%/=true}")
	folder=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/published" --use-current-runtime \
		"${properties[@]/#/-p:}") || missing "the packs for ${*:2} cannot be had"
	export "$1=$folder/published"
}

# The first three run one program, whose code is named by the image, by events and by a perf map.
record_forms() {
	DOTNET_TieredCompilation=0 start_app image "$DOTNET" "$PRECOMPILED.dll"
	DOTNET_TieredCompilation=0 DOTNET_ReadyToRun=0 DOTNET_EnableWriteXorExecute=0 \
		start_app events "$DOTNET" "$PRECOMPILED.dll"
	DOTNET_TieredCompilation=0 DOTNET_ReadyToRun=0 DOTNET_PerfMapEnabled=3 DOTNET_EnableDiagnostics_IPC=0 \
		start_app map "$DOTNET" "$PRECOMPILED.dll"
	DOTNET_ReadyToRun=0 DOTNET_PerfMapEnabled=2 start_app jitdump "$DOTNET" "$PRECOMPILED.dll"
	DOTNET_TieredCompilation=0 start_app single "$SINGLE_FILE"
	start_app native "$NATIVE_AOT"
	start_recorder trace --on-cpu --profile gc-collect --providers RecTrace-Workload
	for name in "${!APP_PID[@]}"; do
		tell "$name" work
	done
	stop_recorder
}

in_every_form() {
	needs_slow_build
	publish PRECOMPILED PublishReadyToRun
	# Trimming makes its compilation five times shorter.
	publish SINGLE_FILE PublishReadyToRun PublishSingleFile PublishTrimmed
	publish NATIVE_AOT PublishAot
	once record_forms
}

@test "precompiled, single-file, NativeAOT and W^X-off applications all give their events" {
	in_every_form
	for name in image events single native; do
		assert_events $name '(named("Workload/Numbered") | length) == 10
			and (named("GC/Start") | length) == $app.totalGcs'
	done
}

@test "with tiering off, the framework's precompiled code and the application's own are named" {
	in_every_form
	for name in image single; do
		assert_samples trace "published!Published\.Main[^;]*;published!Published\.Own.*$(main_thread $name)"
		assert_samples trace "Published\.Framework.*(?i:System\.Private\.CoreLib)!System\.Number\..*$(main_thread $name)"
	done
}

@test "precompiled generic code over another assembly's types is named" {
	in_every_form
	assert_samples trace "Published\.Main[^;]*;published!Published\.Generic.*$(main_thread image)"
	assert_samples trace "Published\.Main[^;]*;published!Published\.Generic.*$(main_thread single)"
	assert_samples trace "Published\.Sort.*List.1\[Point\]\.Sort.*$(main_thread single)"
}

@test "NativeAOT code is named and reaches Main, and a note says why its events have no stacks" {
	in_every_form
	assert_samples trace "Published\.Main.*Published\.Own.*$(main_thread native)"
	assert_holds trace.log "events of published \($(jq .pid native.json)\) have no stacks, because a NativeAOT"
}

@test "an application that writes only a jitdump is named" {
	in_every_form
	assert_samples trace "published!Published\.Main.*published!Published\.Own.*$(main_thread jitdump)"
}

@test "a method has one spelling, whether an image, events or a perf map named it" {
	in_every_form
	for method in 'Published\.Own' 'System\.Collections\.Generic\.GenericArraySortHelper`1\[Point\]\.IntroSort'; do
		for name in image single events map; do
			stacks trace "$(main_thread $name)" | grep -oP "[^;\t]*!($method)\b[^;\t(]*" | sort -u >"$name.spelling"
		done
		[ -s image.spelling ]
		diff image.spelling single.spelling
		diff image.spelling events.spelling
		diff image.spelling map.spelling
	done
}
