#!/usr/bin/env bats
# A trace in other people's tools: dotnet-trace, and the parts of TraceEvent that are behind PerfView's views.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtimes

export READERS='3.2.8 4.0.0' APPS='host contained older' HOT_MS=1200
SOURCE=$ROOT/tests/workloads/dotnet/Hot.cs
SAMPLER=Microsoft-DotNETCore-SampleProfiler

setup() {
	needs_recording
	needs_dotnet 10
	DOTNET_TRACE=$("$ROOT/tests/workloads/dotnet-trace") || missing "dotnet-trace cannot be had from NuGet"
	export DOTNET_TRACE
}

dotnet_trace() {
	DOTNET_EnableDiagnostics=0 "$DOTNET_TRACE" "$@"
}

# record_hot COMMAND [OPTION...]: the hot methods have unoptimized code before the recording, and get more during it.
record_hot() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "$1 1"
	start_recorder trace --pid "${APP_PID[app]}" "${@:2}"
	tell app "$1 $HOT_MS"
	stop_recorder
}

major_share() {
	lap_share app 'slow loop,fast loop' 'only loop'
}

# Standard input is JSON, [name, weight] for each function, heaviest first. The weights may have any unit.
assert_hot_ranking() {
	local ranking total
	ranking=$(cat)
	assert_json '(.[0][0] | test("Hot.Major")) and (.[1][0] | test("Hot.Minor"))' <<<"$ranking" || return
	total=$(samples trace 'Hot\.M') || return
	assert_split "$(jq "$total * .[0][1] / (.[0][1] + .[1][1])" <<<"$ranking")" "$total" "$(major_share)" "Major's weight"
}

# dotnet-trace's list by exclusive time, as [name, percent].
top_n() {
	dotnet_trace report trace.nettrace topN -n 10 --verbose |
		jq --raw-input --slurp '[scan("\\d+\\. +(\\S.*?) +[\\d.]+% +([\\d.]+)%") | [.[0], (.[1] | tonumber)]]'
}

@test "dotnet-trace's topN ranks the hot method first among methods, in the true ratio" {
	once record_hot hot
	top_n | jq 'map(select(.[0] | contains("[off-cpu]") | not))' | assert_hot_ranking
}

@test "topN gives a thread's sleep to [off-cpu], and not to the method that ran before it" {
	once record_hot hot-naps
	top_n >top.json
	assert_json '.[0] | (.[0] | test("off-cpu")) and .[1] > 50' <top.json
	jq '.[1:]' top.json | assert_hot_ranking
}

# Reads [thread, time, opens, name] for each edge of a frame, and prints the total times of the two hot methods.
hot_totals() {
	jq 'map(select(.[3] | test("Hot.M"))) | group_by(.[3])
		| map([.[0][3], (map(if .[2] then -.[1] else .[1] end) | add)]) | sort_by(-.[1])'
}

@test "dotnet-trace converts to speedscope and Chromium files that hold the hot methods in their ratio" {
	once record_hot hot-naps
	dotnet_trace convert trace.nettrace --format speedscope
	jq '.shared.frames as $frames | [.profiles[] | .name as $thread | .events[]
		| [$thread, .at, .type == "O", $frames[.frame].name]]' trace.speedscope.json | hot_totals | assert_hot_ranking
	dotnet_trace convert trace.nettrace --format chromium
	jq '[.traceEvents[] | [.tid, .ts, .ph == "B", .name]]' trace.chromium.json | hot_totals | assert_hot_ranking
}

@test "without leaving the machine, report names the hot method first and convert draws it" {
	once record_hot hot
	"$REC_TRACE" report trace.nettrace --json | jq '.bySelf | map([.function, .samples])' | assert_hot_ranking
	"$REC_TRACE" convert trace.nettrace --format html -o - | "$ROOT/tests/consumers/page_data" |
		assert_json '.functions | any(.title | test("workload!Hot.Major"))'
}

@test "each CPU sample has one sampler event, and --no-sampler-events leaves them out" {
	once record_hot hot
	assert_samples trace 'Hot\.'
	[ "$(EVENT=$SAMPLER/Thread/Sample samples trace 'Hot\.')" = "$(samples trace 'Hot\.')" ]
	once record_hot hot --no-sampler-events
	assert_samples trace 'Hot\.Major'
	view stats trace | assert_json '.events | keys | all(contains($sampler) | not)' --arg sampler "$SAMPLER"
	assert_no_samples trace off-cpu
}

@test "topN lists functions and [off-cpu] alone in a trace with waits" {
	once record_hot hot-naps --on-cpu --off-cpu
	top_n >top.json
	assert_json 'all(.[0] | test("Event(Name|Data)|^Threads") | not) and (.[0][0] | test("off-cpu"))' <top.json
	jq '.[1:]' top.json | assert_hot_ranking
}

line_of() {
	grep -n "// $1\$" "$SOURCE" | cut -d : -f 1
}

# count_lines METHOD [COMMENT]: the method's CPU samples, or those that TraceEvent puts on the line with that comment.
count_lines() {
	jq --arg method "Hot.$1(" --arg line "${2:+$(line_of "$2")}" 'map(select(.method | contains($method))
		| select($line == "" or (.file == "Hot.cs" and .line == ($line | tonumber))).count) | add // 0' lines.json
}

# assert_line METHOD COMMENT TRUE_SHARE
assert_line() {
	assert_split "$(count_lines "$1" "$2")" "$(count_lines "$1")" "$3" "samples on '$2'"
}

assert_source_lines() {
	view lines trace "${WORKLOAD_DLL%/*}" | jq --slurp 'map(select(.event == "Universal.Events/cpu"))' >lines.json
	assert_line Major 'slow loop' "$(lap_share app 'slow loop' 'fast loop')"
	assert_line Major 'fast loop' "$(lap_share app 'fast loop' 'slow loop')"
	assert_line Run 'calls Major' "$(major_share)"
	assert_line Run 'calls Minor' "$(lap_share app 'only loop' 'slow loop,fast loop')"
	local minor
	minor=$(count_lines Minor)
	assert_between $((minor * 95 / 100)) "$minor" "$(count_lines Minor 'only loop')" "samples on 'only loop'"
}

@test "jitted frames resolve to source lines, in each tier, whether compiled before the recording or during it" {
	once record_hot hot
	for reader in $READERS; do
		TRACEEVENT=$reader assert_source_lines
	done
	view lines trace "${WORKLOAD_DLL%/*}" |
		assert_json 'map(select((.method | contains("Hot.Major")) and .line).code) | unique | length >= 2' --slurp
}

record_hot_command() {
	record trace -- "$(host_of "$1")" "$WORKLOAD_DLL" "hot 600"
	cp trace.json app.json
}

@test "source lines resolve for a command that starts and ends within the recording" {
	for version in 8 10; do
		needs_dotnet "$version"
		once record_hot_command "$version"
		assert_source_lines
	done
}

@test "only the application's methods that stacks touch bring their IL maps into the trace" {
	once record_hot_command 10
	"$REC_TRACE" info trace.nettrace --json | assert_json '[.events[] | select(.name | test("ILToNative")).count] | add
		| . >= 3 and . <= $touched' --argjson touched "$(view lines trace "${WORKLOAD_DLL%/*}" | jq --slurp 'map(.code) | unique | length')"
}

# Has dotnet-trace collect the same events from that application, to NAME.nettrace.
start_collector() {
	local pid sockets
	pid=$(innermost "${APP_PID[$1]}")
	sockets=("/proc/$pid/root/tmp/dotnet-diagnostic-$(awk '/^NSpid/ { print $NF }' "/proc/$pid/status")"-*)
	DOTNET_EnableDiagnostics=0 become "$DOTNET_TRACE" collect --diagnostic-port "${sockets[0]},connect" \
		--providers "$2" -o "$1.nettrace" </dev/null >"$1.log" 2>&1 &
	echo "$pid" >"$1.pid"
}

# Each application does a different amount of everything, so that no mix-up goes unnoticed.
record_with_collectors() {
	local name size=0 collectors=() providers=Microsoft-Windows-DotNETRuntime:0x1C019:5,RecTrace-Kinds,RecTrace-Described
	providers+=,System.Threading.Tasks.TplEventSource:0x80:4
	share_programs
	start_app host "$DOTNET" /mnt/workload.dll
	start_container contained '' "$DOTNET" /mnt/workload.dll
	start_app older "$(host_of 8)" /mnt/workload.dll
	for name in $APPS; do
		start_collector "$name" "$providers"
		collectors+=($!)
	done
	for name in $APPS; do
		wait_until test -s "$name.nettrace"
	done
	start_recorder trace --profile cpu-sampling --providers "$providers"
	for name in $APPS; do
		echo $((++size)) >"$name.size"
		tell "$name" kinds "gc $size" "allocate $((10 * size))" "throw $((5 * size))" "contend $size" "workers $((2 + size))"
	done
	stop_recorder
	kill -s INT "${collectors[@]}"
	wait "${collectors[@]}"
}

# assert_analysis TRUTH COMPARED: with each reader and application, TRUTH holds of our trace, given $size and the
# application's last answer $app; and COMPARED is the same in our trace and in dotnet-trace's.
assert_analysis() {
	needs_dotnet 8
	needs_dotnet 10
	once record_with_collectors
	local name reader helpers='def under($method): map(select(.stack | test("Program.Main.*workload!Workload." + $method)));'
	for reader in $READERS; do
		for name in $APPS; do
			TRACEEVENT=$reader view analysis trace | jq "select(.pid == $(<"$name.pid"))" >ours.json
			assert_json "$helpers \$answers[-1] as \$app | $1" --argjson size "$(<"$name.size")" \
				--slurpfile answers "$name.json" <ours.json || fail "in $name, with $reader"
			view analysis "$name" | jq "$helpers $2" >theirs.json
			jq "$helpers $2" ours.json | diff theirs.json - || fail "$name differs from dotnet-trace's, with $reader"
		done
	done
}

@test "GC statistics are right for each process, and equal dotnet-trace's" {
	assert_analysis '.gcs | length == $app.totalGcs and all(.pauseMs > 0 and .heapAfterMb > 0)
		and (map(select(.reason == "Induced" and .generation == 2)) | length) == $size' '.gcs | map(del(.pauseMs))'
	# Each session reads the clock for itself, and a thread can be preempted between the two.
	for name in $APPS; do
		view analysis trace | jq --argjson pid "$(<"$name.pid")" --argjson theirs "$(view analysis "$name" | jq .gcs)" \
			'select(.pid == $pid) | [.gcs, $theirs] | transpose[] | .[0].pauseMs - .[1].pauseMs | fabs'
	done | assert_json 'length >= 6 and sort[length / 2 | floor] < 0.1' --slurp
}

@test "JIT statistics are right for each process, and equal dotnet-trace's" {
	local own='.jitted | map(select(.name | test("^Workload.(RuntimeEvents|Pool)")))'
	assert_analysis "$own"' | all(.ms > 0 and .nativeSize > 0) and any(.name | contains("RuntimeEvents.Throw"))' \
		"$own | map(del(.ms)) | sort"
}

@test "allocations by type and stack are right for each process, and equal dotnet-trace's" {
	local bytes='.allocations | under("RuntimeEvents.Allocate") | map(select(.what == "System.Byte[]").amount) | add'
	assert_analysis "$bytes"' / (10 * $size * 1048576) | . > 0.97 and . < 1.08' "$bytes"
}

@test "exceptions are right for each process, and equal dotnet-trace's" {
	local thrown='.exceptions | under("RuntimeEvents.Throw") | [(map(.what) | unique), (map(.count) | add)]'
	assert_analysis "$thrown"' == [["System.InvalidOperationException"], 5 * $size]' "$thrown"
}

@test "contention is right for each process, and equals dotnet-trace's" {
	local waits='.contentions | under("RuntimeEvents.Contend") | [(map(.count) | add), (map(.amount) | add)]'
	assert_analysis "$waits"' | .[0] >= $size and .[1] > 0' "$waits"
}

@test "the thread pool's workers are right for each process, and equal dotnet-trace's" {
	assert_analysis '.workerStarts >= 1 + $size' .workerStarts
}

@test "start/stop activities nest in each process, the container's too, as in dotnet-trace's" {
	assert_analysis '.activities | map(select(.name != "ExceptionHandling")) | map([.name, .creator]) ==
		[["Inner", "Outer"], ["Outer", null]] and .[0].ms > 0 and .[1].ms > .[0].ms' '.activities | map([.name, .creator])'
}
