#!/usr/bin/env bats
# The verbs `processes` and `startup`, on real commands.
# shellcheck disable=SC2016 # The variables are jq's.

load harness

setup() {
	needs_recording
	needs_dotnet 10
}

record_script() {
	record trace --on-cpu --command-lines -- sh -c "'$NATIVE' 'spin 200'; sh -c 'sleep 0.1; exit 3'; sh -c 'kill -9 \$\$'; true"
}

@test "processes has the tree with times, CPU, statuses and arguments" {
	isolated record_script
	"$REC_TRACE" processes trace.nettrace --json >tree.json
	assert_json '[.processes[] | [.depth, .name == "native", .exitCode, .signal]] ==
		[[0, false, 0, null], [1, true, 0, null], [1, false, 3, null], [2, false, 0, null], [1, false, null, 9]]' <tree.json
	assert_json '.processes | (.[1].arguments | contains("spin")) and .[1].durationMs >= 200 and .[3].durationMs >= 100 and
		.[1].endMs <= .[2].startMs and .[3].parentPid == .[2].pid and .[0].treeCpuMs >= .[1].cpuMs' <tree.json
	assert_json '.processes[1].cpuMs > 100 and .processes[3].cpuMs < 50' <tree.json
}

record_service() {
	echo /orders/1 | "$REC_TRACE" -o trace.nettrace "$@" -- "$DOTNET" "$WEB/web.dll" >trace.json 2>trace.log
}

needs_web() {
	WEB=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/web")
	export WEB
}

@test "startup has a service's milestones, and parts that add up" {
	needs_web
	isolated record_service --profile startup
	"$REC_TRACE" startup trace.nettrace --json >startup.json
	assert_json '0 < .mainMs and .mainMs < .readyMs and .readyMs < .firstRequestMs and .firstRequestMs < .firstReplyMs and
		.readyInferred == false and .notRecorded == [] and [.phases[].until] == ["main", "ready", "first-reply"]' <startup.json
	assert_json '(.phases[], .total) | .durationMs - ([.runtimeMs, .assemblyLoadingMs, .typeLoadingMs, .jitMs, .appMs,
		.librariesMs, .waitsMs, .noCpuMs, .noRequestMs, .recordingMs] | add) | fabs < 0.001' <startup.json
	assert_json '(.total | .runtimeMs > 0 and .assemblyLoadingMs > 0 and .librariesMs > 0 and .recordingMs > 0) and
		any(.loadingByAssembly[]; .assembly == "Microsoft.AspNetCore") and any(.byLine[]; .file | endswith("Web.cs"))' <startup.json

	# `jit`, which the oracle checks, has the same compilations. Its times include their waits.
	"$REC_TRACE" jit trace.nettrace --time "$(jq -r .total.time startup.json)" --json >jit.json
	assert_json '(.jitByAssembly[] | select(.assembly == "web")) as $ours |
		[$jit[0].methods[] | select(.module == "web" and (.background or .dynamic | not)).timeMs] as $theirs |
		($ours.count - ($theirs | length) | fabs) <= 2 and $ours.timeMs <= ($theirs | add) * 1.1 and
		$ours.readyToRunSavesAtMostMs == $ours.timeMs' --slurpfile jit jit.json <startup.json
}

@test "on a triage trace, ready is inferred" {
	needs_slow_build
	needs_web
	isolated record_service --profile triage --frequency 2000
	"$REC_TRACE" startup trace.nettrace --json |
		assert_json '.readyInferred and .mainMs < .readyMs and .readyMs < .firstRequestMs and .notRecorded == ["assembly loads"]'
}

record_both_forms() {
	record plain --profile startup -- "$DOTNET" "$PLAIN/published.dll"
	record precompiled --profile startup -- "$DOTNET" "$PRECOMPILED/published.dll"
}

@test "what ReadyToRun no longer compiles was called savable" {
	needs_slow_build
	PLAIN=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/published")
	PRECOMPILED=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/published" --use-current-runtime -p:PublishReadyToRun=true)
	export PLAIN PRECOMPILED
	isolated record_both_forms
	"$REC_TRACE" startup precompiled.nettrace --json >after.json
	assert_json '.mainMs > 0 and .total.readyToRunSavesAtMostMs == 0 and .phases[-1].until == "exit"' <after.json
	"$REC_TRACE" startup plain.nettrace --json | assert_json '[$after[0].jitByAssembly[].assembly] as $left |
		[.jitByAssembly[] | select(.assembly | IN($left[], "(generated at run time)") | not)] |
		any(.assembly == "published") and all(.readyToRunSavesAtMostMs == .timeMs)' --slurpfile after after.json
}

record_build() {
	local name
	for name in Cart Prices; do
		mkdir $name
		echo "public class $name { }" >$name/$name.cs
	done
	echo '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup></Project>' >Prices/Prices.csproj
	sed 's|</Project>|<ItemGroup><ProjectReference Include="../Prices/Prices.csproj" /></ItemGroup>&|' Prices/Prices.csproj >Cart/Cart.csproj
	mkdir no-packages
	DOTNET_CLI_TELEMETRY_OPTOUT=1 record trace --profile cpu-sampling --frequency 100 -- "$DOTNET" build Cart \
		--disable-build-servers --source "$PWD/no-packages" -p:NuGetAudit=false -p:RunAnalyzers=false -p:Key=planted-secret
}

@test "a build's processes are told apart, without their arguments" {
	needs_slow_build
	PATIENCE_S=90 isolated record_build
	"$REC_TRACE" processes trace.nettrace --json >tree.json
	assert_json '[.processes[] | select(.name == "csc" or .app == "csc" or .depth == 0) | [.title, .exitCode]] ==
		[["dotnet build", 0], ["csc in Prices", 0], ["csc in Cart", 0]]' <tree.json
	"$REC_TRACE" events trace.nettrace --all >events.txt
	assert_lacks events.txt planted-secret
}
