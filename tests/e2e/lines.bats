#!/usr/bin/env bats
# The source lines that a recording puts into the trace, and those that TraceEvent makes of it.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtimes

PROJECT=$ROOT/tests/workloads/lines
export WORK='work 250'

setup() {
	needs_recording
	needs_dotnet 10
	JITTED=$("$ROOT/tests/build-dotnet" "$PROJECT")
	export JITTED
}

# build VARIABLE OPTION...: exports the folder of the workload, published with those options.
build() {
	local folder
	folder=$("$ROOT/tests/build-dotnet" "$PROJECT" "${@:2}") || missing "the packs for ${*:2} cannot be had"
	export "$1=$folder"
}

# judge NAME FOLDER FILTER: the filter is true of that application's frames in CPU samples, as the view `lines` has them
# with the PDB in the folder. $marked has the number of each line with a comment.
judge() {
	local marked
	marked=$(grep -noP '// \K(hot|calls) \w+$' "$PROJECT/Lines.cs" | jq -Rn '[inputs / ":" | { (.[1]): (.[0] | tonumber) }] | add')
	view lines trace "$2" | jq --slurp --argjson pid "$(cat "$1.pid" 2>/dev/null || jq .pid "$1.json")" \
		'map(select(.pid == $pid and .event == "Universal.Events/cpu"))' |
		assert_json "def total: map(.count) | add // 0; $3" --argjson marked "$marked" || fail "in $1: $(<trace.log)"
}

# assert_true_lines NAME FOLDER FIELD: in that field, each method's samples lie on its hot line, and its callers' on theirs.
assert_true_lines() {
	local kind method
	judge "$1" "$2" "map(select(.leaf)) | (map(select(.$3 > 0)) | total) >= 0.99 * total and total > 30"
	for kind in Plain=Lines.Plain Generic=Lines.Generic 'Lambda=<MakeLambda>' 'Iterator=<Iterator>' Handler=Lines.Handler 'Async=<Async>'; do
		method=${kind#*=} kind=${kind%=*}
		judge "$1" "$2" "map(select(.leaf and (.method | contains(\"$method\")))) |
			total > 0 and (map(select(.$3 != \$marked[\"hot $kind\"])) | total) <= 1 + 0.1 * total"
	done
	judge "$1" "$2" "map(select(.method | contains(\"Lines.Round\")) | select(.leaf | not).$3 // empty) | unique |
		(. - [\$marked | to_entries[] | select(.key | startswith(\"calls\")).value]) == [] and length >= 5"
}

# assert_readers_agree NAME FOLDER: the trace's own lines are true, and TraceEvent gives the same for every frame. It
# has none for the methods that only start a state machine. A few that the compiler made, such as a closure's
# constructor, have none at all.
assert_readers_agree() {
	assert_true_lines "$1" "$2" recordedLine
	judge "$1" "$2" 'map(select((.method | contains("+<")) and [.line, .recordedLine, .mappedLine] == [null, null, null] | not))
		| map(select(.recordedFile != "Lines.cs" or ((.method | test("^Lines.(Async|Iterator)") | not)
		and (.line != .recordedLine or .mappedLine != .recordedLine)))) | first // true'
}

# assert_no_false_lines NAME FOLDER: for code that may have been gone before the recorder read it, so that the parts
# which the JIT did not mark have no lines.
assert_no_false_lines() {
	assert_true_lines "$1" "$2" recordedLine
	judge "$1" "$2" 'all(.line == null or .recordedLine == null or .line == .recordedLine)'
}

# pdb_of NAME: what the trace says of the search for that application's PDB.
pdb_of() {
	view events trace RecTrace/AssemblyLines |
		jq --argjson pid "$(cat "$1.pid" 2>/dev/null || jq .pid "$1.json")" 'select(.pid == $pid).fields'
}

# Their loops move to optimized code while they run, except in `mapped`, whose methods soon reach the last tier. Two
# have code from before the recording.
record_apps() {
	local name
	mkdir bare stale
	cp "$JITTED"/lines.{dll,runtimeconfig.json} bare
	cp bare/* stale
	cp "${WORKLOAD_DLL%.dll}.pdb" stale/lines.pdb
	for name in 8 9 10; do
		start_app "v$name" "$(host_of "$name")" "$JITTED/lines.dll"
	done
	DOTNET_PerfMapEnabled=3 DOTNET_TC_CallCountThreshold=1 DOTNET_TC_CallCountingDelayMs=0 \
		start_app mapped "$DOTNET" "$JITTED/lines.dll"
	start_app bare "$DOTNET" "$PWD/bare/lines.dll"
	start_app stale "$DOTNET" "$PWD/stale/lines.dll"
	start_container contained "mount -t tmpfs app /mnt; cp '$JITTED'/* /mnt" "$DOTNET" /mnt/lines.dll
	innermost "${APP_PID[contained]}" >contained.pid
	tell v8 'work 0'
	tell v10 'work 0'
	start_recorder trace
	for name in v8 v9 v10 mapped bare stale contained; do
		tell "$name" "$WORK"
	done
	for name in v8 v9 v10; do
		tell "$name" 'moved 100'
	done
	stop_app contained
	stop_recorder
}

@test "jitted code has its true lines on .NET 8, 9 and 10, and TraceEvent shows the same for every frame" {
	needs_dotnet 8 && needs_dotnet 9 && needs_dotnet 10
	once record_apps
	for name in v8 v9 v10; do
		assert_readers_agree "$name" "$JITTED"
	done
	pdb_of v10 | assert_json '.Pdb == "beside" and (.PdbChecksum | test("^SHA256:[0-9a-f]{64}$"))'
}

@test "inlined code that the JIT moved has the line of its statement, for TraceEvent too" {
	needs_dotnet 8 && needs_dotnet 9 && needs_dotnet 10
	once record_apps
	local name line
	line=$(grep -n '// moved$' "$PROJECT/Lines.cs" | cut -d : -f 1)
	for name in v8 v9 v10; do
		judge "$name" "$JITTED" "map(select((.method | contains(\"Lines.Moved\")) and (.leaf | not)) | .line, .recordedLine)
			| unique == [$line]"
	done
}

@test "an application that writes a perf map has lines too" {
	once record_apps
	assert_readers_agree mapped "$JITTED"
}

@test "the lines of a container that has ended come from its own files" {
	once record_apps
	assert_no_false_lines contained "$JITTED"
}

@test "without its PDB a method keeps its IL offsets, which give the true lines later" {
	once record_apps
	pdb_of bare | assert_json '.Pdb == "missing" and .Detail == "lines.pdb was not beside the assembly"'
	judge bare "$JITTED" 'all(.recordedLine == null)'
	assert_true_lines bare "$JITTED" line
	judge bare "$JITTED" 'all(.line == .mappedLine)'
}

@test "the PDB of another build is refused, with a note" {
	once record_apps
	pdb_of stale | assert_json '.Pdb == "other-build"'
	judge stale "$JITTED" 'all(.recordedLine == null)'
	tr -s '\n ' ' ' <trace.log >notes
	assert_holds notes 'no source lines for lines.dll: \S+/stale/lines.pdb is of another build'
}

@test "the framework's methods have IL offsets, and no token from which TraceEvent would make a first line" {
	once record_apps
	"$REC_TRACE" events trace.nettrace --all --json >events.json
	assert_json 'map(select(.name | test("DCStartVerbose")).fields | select(.MethodNamespace | startswith("System.")))
		| length > 5 and all(.MethodToken == "0x0")' --slurp <events.json
	assert_json 'map(select(.name == "MethodLines" and .fields.Files == "" and .fields.MethodToken > 0)) | length > 50' \
		--slurp <events.json
}

record_dump_with_jit_events() {
	start_app app "$DOTNET" "$JITTED/lines.dll"
	start_app collectible "$DOTNET" "$JITTED/lines.dll"
	tell collectible 'copy 0'
	start_recorder trace --profile cpu-sampling,jit --ring 10m
	tell app "$WORK"
	tell collectible "${WORK/work/copy}" unload
	stop_recorder
}

@test "methods that --profile jit sees compiled have their true lines, also in a dump" {
	once record_dump_with_jit_events
	assert_readers_agree app "$JITTED"
}

@test "methods that --profile jit sees unloaded have their lines, and TraceEvent shows no false one" {
	once record_dump_with_jit_events
	assert_true_lines collectible "$JITTED" recordedLine
	judge collectible "$JITTED" 'all(.line == null or .line == .recordedLine)'
}

# record_precompiled MAJOR: with tiering off, precompiled code is never replaced. The recorder reads some of it, so the
# application outlives the recording.
record_precompiled() {
	DOTNET_TieredCompilation=0 start_app app "$(host_of "$1")" "$PRECOMPILED/lines.dll"
	start_recorder trace
	tell app "$WORK"
	stop_recorder
}

@test "ReadyToRun code has its true lines" {
	build PRECOMPILED --use-current-runtime -p:Major=10 -p:PublishReadyToRun=true
	once record_precompiled 10
	assert_readers_agree app "$PRECOMPILED"
}

@test "ReadyToRun code in the format of .NET 8 has its true lines" {
	needs_slow_build
	build PRECOMPILED --use-current-runtime -p:Major=8 -p:PublishReadyToRun=true
	once record_precompiled 8
	assert_readers_agree app "$PRECOMPILED"
}

record_single_file() {
	DOTNET_ROOT=${DOTNET%/*} record trace -- "$SINGLE_FILE/lines" "$WORK"
	cp trace.json app.json
}

@test "a PDB that is embedded in an assembly of a single-file app gives its lines" {
	needs_slow_build
	build SINGLE_FILE --use-current-runtime -p:Major=10 -p:PublishSingleFile=true -p:DebugType=embedded
	once record_single_file
	pdb_of app | assert_json '.Pdb == "embedded"'
	"$REC_TRACE" report trace.nettrace --lines --json | jq '[.byLine[] | select(.file // "" | endswith("Lines.cs"))]' |
		assert_json '$hot - map(.line) == [] and (.[0].line | IN($hot[]))' \
			--argjson hot "$(grep -n '// hot ' "$PROJECT/Lines.cs" | cut -d : -f 1 | jq --slurp .)"
}
