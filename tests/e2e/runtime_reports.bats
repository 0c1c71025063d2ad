#!/usr/bin/env bats
# gc, jit and timeline, against TraceEvent's analysis and the runtime's own totals, for each kind of collector.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtimes
load verbs

export APPS='concurrent10 blocking9 server8 server10'
export WORK='collect 1,churn 60,background 1,large 60,regex 3,expression 5,collect 2'

setup() {
	needs_recording
	needs_dotnet 10
	COLLECTOR=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/collector")/collector.dll
	HOST_8=$(host_of 8) || missing ".NET 8 cannot be had"
	HOST_9=$(host_of 9) || missing ".NET 9 cannot be had"
	export COLLECTOR HOST_8 HOST_9
}

# record_work APPS OPTION...: leaves each application's totals in NAME.before.json and NAME.json.
record_work() {
	local name commands
	start_recorder trace --buffersize 64 --pid "$(for name in $1; do echo "${APP_PID[$name]}"; done | paste -sd,)" "${@:2}"
	IFS=, read -ra commands <<<"$WORK"
	for name in $1; do
		tell "$name" "sleep 0"
		cp "$name.json" "$name.before.json"
		tell "$name" "${commands[@]}"
	done
	[[ $* != *counters* ]] || wait_until has_counters
	stop_recorder
}

has_counters() {
	"$REC_TRACE" events trace.nettrace --event EventCounters >/dev/null 2>&1
}

record_collectors() {
	export DOTNET_GCgen0size=800000
	start_app concurrent10 "$DOTNET" "$COLLECTOR"
	start_app blocking9 env DOTNET_gcConcurrent=0 "$HOST_9" "$COLLECTOR"
	start_app server8 env DOTNET_gcServer=1 DOTNET_GCHeapCount=2 "$HOST_8" "$COLLECTOR"
	start_app server10 env DOTNET_gcServer=1 DOTNET_GCHeapCount=2 "$DOTNET" "$COLLECTOR"
	record_work "$APPS" --profile cpu-sampling,allocations,jit,counters
}

record_collections_alone() {
	start_app app env DOTNET_GCgen0size=800000 DOTNET_gcConcurrent=0 "$DOTNET" "$COLLECTOR"
	record_work app --profile gc-collect
}

# judge VERB FILTER: the filter is true of the verb's answer for each application. It may use the application's totals
# as $before and $after, TraceEvent's analysis of it as $theirs, and line(MARK), the line with that mark in the source.
judge() {
	local name pid
	view runtime trace >theirs.json
	for name in ${NAMES:-$APPS}; do
		pid=$(jq .pid "$name.json")
		verb "$1" trace --process "$pid" >ours.json
		assert_json 'def line($mark): $source | split("\n") | map(endswith("// Line: " + $mark)) | index(true) + 1;
			def near($other; $margin): (. - $other | fabs) <= $margin;
			($all[] | select(.pid == $after.pid)) as $theirs | '"$2" \
			--argjson before "$(<"$name.before.json")" --argjson after "$(<"$name.json")" --slurpfile all theirs.json \
			--rawfile source "$ROOT/tests/workloads/collector/Program.cs" <ours.json || fail "in $name"
	done
}

# TraceEvent gives no pause to a collection that is announced as background and then blocks. The size before one that
# runs beside another is not its own there.
@test "each collection has TraceEvent's generation, reason, kind, pause and sizes" {
	once record_collectors
	judge gc '(.collections | map(select(.number <= $after.collections[0])) | sort_by(.number)) as $ours
		| [$ours, $theirs.collections[:$ours | length]] | transpose | length >= 5 and all(.[]; .[1] as $t | .[0]
		| .number == $t.number and .generation == $t.generation and .reason == $t.reason
		and .heapAfterBytes == $t.heapAfterBytes and .promotedBytes == $t.promotedBytes
		and ((.kind == "blocking" and $t.type == "BackgroundGC")
			or ({ blocking: "NonConcurrentGC", background: "BackgroundGC", foreground: "ForegroundGC" }[.kind] == $t.type
				and (.pauseMs - .preparationMs | near($t.pauseMs; 0.001))
				and (.kind != "blocking" or .heapBeforeBytes == $t.heapBeforeBytes))))'
	NAMES=blocking9 judge gc 'all(.collections[]; .kind == "blocking") and .processes[0].heaps == 1'
}

@test "the counts, the heap and the allocations are the runtime's own, and the pauses add up" {
	once record_collectors
	judge gc '.pauseMs as $paused | (.collections | map(.pauseMs) | add | near($paused; 0.001))
		and (.collections | map(select(.number > $before.collections[0] and .number <= $after.collections[0]))
			| length == $after.collections[0] - $before.collections[0]
			and (map(select(.generation == 2)) | length) == $after.collections[2] - $before.collections[2]
			and (max_by(.number).heapAfterBytes | near($after.heapBytes; 0.05 * $after.heapBytes)))
		and (.processes[0].pausedShare * .durationMs | near($paused; 0.001))
		and (($after.allocatedBytes - $before.allocatedBytes) as $bytes | .processes[0]
			| (.allocatedBytes | near($bytes; 0.15 * $bytes)) and (.largeAllocatedBytes / 1048576 | near(60; 3)))'
}

@test "gc names the line that started each collection" {
	once record_collectors
	judge gc 'any(.triggers[]; .reason == "Induced" and .line == line("collect") and .count >= 3)'
	NAMES=blocking9 judge gc 'any(.triggers[]; .reason == "AllocSmall" and .line == line("churn"))
		and any(.triggers[]; .reason == "AllocLarge" and .line == line("large"))'
}

@test "without allocation events, the heap's growth gives the bytes allocated" {
	once record_collections_alone
	NAMES=app judge gc '($after.allocatedBytes - $before.allocatedBytes) as $bytes | .processes[0]
		| .allocationSource == "collections" and (.allocatedBytes | near($bytes; 0.05 * $bytes))'
	run "$REC_TRACE" jit trace.nettrace
	[ "$status" -ne 0 ]
	[[ $output == *'--profile jit'* ]]
}

# TraceEvent also lists a compilation that the end of the recording cut off, without code.
@test "jit has TraceEvent's methods, tiers, threads, sizes and times" {
	once record_collectors
	judge jit '($theirs.methods | map(select(.nativeBytes > 0))) as $methods
		| .count == ($methods | length) and .count >= $after.methods - $before.methods - 2
		and (.timeMs | near($methods | map(.timeMs) | add; 0.01))
		and (.backgroundMs | near($methods | map(select(.thread != "Foreground").timeMs) | add // 0; 0.01))
		and .ilBytes == ($methods | map(.ilBytes) | add) and .nativeBytes == ($methods | map(.nativeBytes) | add)
		and (.tiers | map([.tier, .count]) | sort) == ($methods | group_by(.tier) | map([.[0].tier, length]))
		and (.assemblies[] | select(.assembly == "collector").count)
			== ($methods | map(select(.module // "" | endswith("/collector.dll"))) | length)
		and any(.callers[]; .line == line("regex") and .count >= 6)'
}

@test "the timeline's points add up to the other verbs' totals, and it has the counters" {
	once record_collectors
	verb gc trace >gc.json
	verb timeline trace --interval 100ms | assert_json '.toMs as $ms | .intervalMs as $step
		| def total($name): .series[] | select(.name == $name) | .fromMs as $from | .points
			| (map(. != null) | index(true)) as $first
			| .[$first] * (($first + 1) * $step - $from) + (.[$first + 1:-1] | add) * $step
				+ .[-1] * ($ms - (length - 1) * $step);
		(total("gc-pause") / 100 - $gc[0].pauseMs | fabs) < 0.01
		and (total("allocation") / 1000 * 1048576 - ($gc[0].processes | map(.allocatedBytes) | add) | fabs) < 100
		and (.series | map(.fromMs) | .[0] == 0 and .[1] > 0)
		and total("cpu") > 100 and (.notRecorded | index("requests")) != null' --slurpfile gc gc.json
	verb events trace --event EventCounters | jq --slurp 'map(select(.fields.Payload.Name == "working-set"))' >readings.json
	verb timeline trace | assert_json '[.counters[] | select(.name == "working-set") | [.pid, .unit]] | sort
		== ($readings[0] | map([.pid, "MB"]) | unique)' --slurpfile readings readings.json
}
