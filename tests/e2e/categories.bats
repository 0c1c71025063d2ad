#!/usr/bin/env bats
# report --categories, with no symbol file, on work that does one thing at a time.

load harness

KINDS="app library framework gc allocation jit type-loading exceptions locks interop native kernel"

setup() {
	needs_recording
	SHOP=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/shop")
	export SHOP KINDS
}

# record_kinds MAJOR: without the JIT's counters, which can outweigh a loop until a busy machine gets to optimise it.
record_kinds() {
	local kind
	start_app app env DOTNET_TieredPGO=0 "$DOTNET" "$SHOP/Shop.dll"
	start_recorder trace --pid "${APP_PID[app]}" --frequency 2000
	tell app "mixed 800"
	for kind in $KINDS; do
		tell app "$kind 120"
	done
	stop_recorder
}

# record_collections SETTING: without .NET events, and without compiling in the background.
record_collections() {
	start_app app env "$1" DOTNET_TieredCompilation=0 "$DOTNET" "$SHOP/Shop.dll"
	tell app "gc 50"
	start_recorder trace --pid "${APP_PID[app]}" --profile cpu-sampling
	tell app "gc 400"
	stop_recorder
}

record_cold_start() {
	echo 20 | "$REC_TRACE" -o trace.nettrace --frequency 4000 -- "$DOTNET" "$WEB/web.dll" >trace.log 2>&1
}

# shares [OPTION...]: an object with each category's percentage. Known work includes the kernel's part in it,
# which varies with the load.
shares() {
	"$REC_TRACE" report trace.nettrace --categories --json "$@" |
		jq -c '.weight as $all | select(.samples > 30 and ([.byCategory[].weight] | add) == $all) |
			.byCategory | map({(.name): (100 * (.weight + (select(.name != "unknown").kernelWeight // 0)) / $all)}) | add'
}

assert_kinds() {
	local kind
	needs_dotnet "$1"
	once record_kinds "$1"
	shares --thread do-mixed | assert_json '.unknown < 3 and .framework > 10 and .native > 3 and .app < 5'
	for kind in $KINDS; do
		shares --thread "do-$kind" | assert_json ".[\"$kind\"] >= 50"
	done
}

@test "each kind of work is in its category on .NET 8" {
	assert_kinds 8
}

@test "each kind of work is in its category on .NET 9" {
	assert_kinds 9
}

@test "each kind of work is in its category on .NET 10" {
	assert_kinds 10
}

@test "collections are the garbage collector's, on whichever threads they run" {
	needs_dotnet
	for setting in DOTNET_gcConcurrent=0 DOTNET_gcConcurrent=1 DOTNET_gcServer=1; do
		once record_collections "$setting"
		shares | assert_json '.gc >= 60 and .unknown < 3'
	done
}

@test "under 3 % of a cold ASP.NET Core start are unknown" {
	needs_dotnet
	WEB=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/web")
	export WEB
	once record_cold_start
	shares | assert_json '.unknown < 3 and .jit > 10 and .["type-loading"] > 10'
}

record_single_file() {
	start_app app env DOTNET_TieredPGO=0 "$SHOP/Shop"
	start_recorder trace --pid "${APP_PID[app]}" --frequency 2000
	tell app "mixed 800" "library 120" "gc 120" "jit 120" "native 120"
	stop_recorder
}

@test "a single-file app has its .deps.json and the runtime within its program" {
	needs_slow_build
	SHOP=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/shop" --use-current-runtime --self-contained \
		-p:UseAppHost=true -p:PublishSingleFile=true) || missing "the runtime's pack cannot be had"
	isolated record_single_file
	"$REC_TRACE" events trace.nettrace --all --event Assemblies --json |
		assert_json 'map([.fields.List, .fields.Names]) == [["projects", "Shop"], ["packages", "Newtonsoft.Json"]]' --slurp
	shares --thread do-mixed | assert_json '.unknown < 3 and .native > 3'
	for kind in library gc jit native; do
		shares --thread "do-$kind" | assert_json ".$kind >= 50"
	done
}
