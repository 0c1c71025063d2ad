#!/usr/bin/env bats
# Precompiled code that does not lie in its own assembly: composite images, compressed single-file apps, and code that
# was compiled in from another assembly.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness

setup() {
	needs_slow_build
	needs_recording
	needs_dotnet 10
	export DOTNET_TieredCompilation=0 # So that the precompiled code stays in use.
}

# build VARIABLE WORKLOAD OPTION...: exports the folder of the published workload.
build() {
	local folder
	folder=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/$2" "${@:3}") || missing "the packs for $2 cannot be had"
	export "$1=$folder"
}

# framework NAME [DOTNET_ROOT]: the folder of that shared framework.
framework() {
	printf '%s\n' "${2:-${DOTNET%/*}}/shared/Microsoft.$1.App"/10.* | sort --version-sort | tail -n 1
}

# crossgen OUTPUT ARGUMENT...
crossgen() {
	"$CROSSGEN/crossgen/crossgen2" -O -r "$(framework NETCore)/*.dll" -r "$(framework AspNetCore)/*.dll" -o "$@" >/dev/null
}

needs_crossgen() {
	[[ $("$DOTNET" --list-runtimes) == *AspNetCore* ]] || missing "ASP.NET Core is not installed"
	build CROSSGEN crossgen --use-current-runtime
}

# assert_whole_and_named NAME: of the application's main thread.
assert_whole_and_named() {
	local thread
	thread=$(main_thread "$1")
	assert_share 99 trace "$thread" '^(?!.*\[truncated\])'
	assert_share 99 trace "Published\.(Own|Framework|Sort).*$thread" 'published!Published\.Main(?!.*(\[jit\]|\.r2r)!\?)'
	assert_samples trace "published!Published\.Main[^;]*;published!Published\.Own.*$thread"
	assert_samples trace "Published\.Framework.*(?i:System\.Private\.CoreLib)!System\.Number\..*$thread"
}

# assert_known_as_the_app NAME: its own code has lines, and counts as the app's.
assert_known_as_the_app() {
	local pid loop
	pid=$(jq .pid "$1.json")
	loop=$(grep -n 'value \* 31' "$ROOT/tests/workloads/published/Published.cs" | cut -d : -f 1)
	"$REC_TRACE" report trace.nettrace --process "$pid" --lines --json |
		assert_json '.byLine[0] | .function == "Published.Own(int32)" and (.line == $loop or .line == $loop - 1)' \
			--argjson loop "$loop"
	"$REC_TRACE" report trace.nettrace --process "$pid" --categories --json |
		assert_json '.byCategory | map({ (.name): .weight }) | add | .app > 0.1 * add and (.unknown // 0) < 0.03 * add'
}

# record_both_ways COMMAND...: one run is there before the recording, and another is recorded from its start.
record_both_ways() {
	start_app attached "$@"
	start_recorder trace --on-cpu
	tell attached work
	"$@" <<<work | tail -n 1 >started.json
	stop_recorder
}

@test "a compressed single-file app is unwound and named, and has its lines" {
	build APP published --use-current-runtime -p:DebugType=embedded -p:PublishSingleFile=true -p:PublishTrimmed=true \
		-p:EnableCompressionInSingleFile=true -p:PublishReadyToRun=true -p:PublishReadyToRunComposite=true
	isolated record_both_ways "$APP/published"
	for name in attached started; do
		assert_whole_and_named $name
		assert_known_as_the_app $name
	done
	assert_samples trace 'Published\.Sort.*(?i:System\.Private\.CoreLib)!System\.Collections\.Generic\.List`1\[Point\]\.Sort'
}

# Makes app/, where the workload's code lies in a composite image beside it.
make_composite_app() {
	needs_crossgen
	build PRECOMPILED published --use-current-runtime -p:PublishReadyToRun=true
	cp -r "$PRECOMPILED" app
	crossgen app/all.r2r.dll --composite "$PRECOMPILED/published.dll"
}

@test "a composite image is named from the assemblies beside it, which give its lines" {
	make_composite_app
	isolated record_both_ways "$DOTNET" "$PWD/app/published.dll"
	for name in attached started; do
		assert_whole_and_named $name
		assert_known_as_the_app $name
	done
}

record_after_deployment() {
	start_app app "$DOTNET" "$PWD/app/published.dll"
	cp --remove-destination "$WORKLOAD_DLL" app/published.dll
	start_recorder trace --pid "${APP_PID[app]}"
	tell app work
	stop_recorder
}

@test "an assembly of another build gives a composite image no names, and the summary says so" {
	make_composite_app
	isolated record_after_deployment
	assert_samples trace 'all\.r2r!\?'
	assert_no_samples trace 'workload!|Published\.(Main|Own)'
	assert_holds trace.log 'all\.r2r\.dll has no names: 1 of its assemblies is missing, or of another build'
}

record_requests() {
	start_app app "$PWD/dotnet/dotnet" "$WEB/web.dll"
	start_recorder trace --pid "${APP_PID[app]}" --frequency 2000
	tell app 3000
	stop_recorder
}

# Microsoft's composite container images have this layout, with more assemblies.
@test "a composite image of both shared frameworks is named" {
	needs_crossgen
	build WEB web
	mkdir dotnet out
	cp -r "${DOTNET%/*}"/{dotnet,host,shared} dotnet
	local base web
	base=$(framework NETCore "$PWD/dotnet") web=$(framework AspNetCore "$PWD/dotnet")
	crossgen out/full-composite.r2r.dll --composite "$base"/System.{Runtime,Collections,Net.Sockets}.dll \
		"$web"/Microsoft.AspNetCore.{Hosting,Http,Routing}.dll
	mv out/Microsoft.* "$web"
	mv out/* "$base"
	isolated record_requests
	assert_samples trace '(?i)Microsoft\.AspNetCore\.Routing!Microsoft\.AspNetCore\.Routing\.EndpointRoutingMiddleware\.Invoke'
	assert_samples trace '(?i)System\.Net\.Sockets!System\.Net\.Sockets\.Socket\.'
	assert_share 99 trace . '^(?!.*(full-composite|\[truncated\]))'
	assert_lacks trace.log 'has no names: '
}

# assert_spelled_as_by_runtime PATTERN: each precompiled method that app/ uses has the runtime's name, and one matches.
assert_spelled_as_by_runtime() {
	MAKEFLAGS='' make -s -C "$ROOT" BUILD="$BUILD" "$BUILD/drivers/r2r_names"
	"$DOTNET" app/frames.dll names >by-runtime
	assert_holds by-runtime "$1"
	cut -f 1-3 by-runtime | "$BUILD/drivers/r2r_names" | diff by-runtime -
}

@test "generic code from other assemblies is spelled as the runtime spells it" {
	needs_crossgen
	build FRAMES frames
	cp -r "$FRAMES" app
	crossgen app/frames.dll "$FRAMES/frames.dll" --opt-cross-module '*' --non-local-generics-module frames
	assert_spelled_as_by_runtime 'frames\.dll\t.*\tSystem\.[^\t]*\['
}
