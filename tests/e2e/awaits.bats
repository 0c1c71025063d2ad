#!/usr/bin/env bats
# --profile async, the metric await and its finding, against a worker's own stopwatches.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load verbs

setup() {
	needs_recording
	STALLS=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/stalls")
	export STALLS
	MARKS=$(cd "$ROOT/tests/workloads/stalls" && grep -n '// at ' Awaits.cs Worker.cs |
		jq -Rn '[inputs | capture("^(?<value>[^:]+:\\d+):.*// at (?<key>.*)")] | from_entries')
}

# check NAME FILTER VERB [OPTION...]. The filter has `place`, and `ms(MARK)` for a report by line.
check() {
	verb "$3" "$1" "${@:4}" | assert_json 'def place: "\(.file // "" | sub(".*/"; "")):\(.line)";
		def ms($mark): [.byLine[] | select(place == $at[$mark]) | .self / 1e6] | add // 0; '"$2" \
		--argjson at "$MARKS" --slurpfile app app.json
}

# A stopwatch also runs while its method is compiled or lacks a CPU, so the first turns are not timed.
record_kinds() {
	start_app app nice -n -20 "$DOTNET" "$STALLS/Stalls.dll"
	start_recorder warm --profile async --pid "${APP_PID[app]}"
	tell app "awaits 2"
	stop_recorder
	start_recorder kinds --profile async --pid "${APP_PID[app]}"
	tell app "awaits 10"
	stop_recorder
}

assert_kinds() {
	check kinds '. as $report | $app[0].awaitedMs | length == 8 and all(to_entries[];
		.key as $mark | ($report | ms($mark)) / .value | . > 0.9 and . < 1.1)' report -m await --lines --top 0
	check kinds '.weight / 1e6 / ($app[0].awaitedMs | add) | . > 0.9 and . < 1.1' report -m await
	local pair
	for pair in Nap:delay Numbers:delay Pass:semaphore Signalled:semaphore Piped:channel "Push:full channel" \
		Connected:socket "Offloaded:thread pool"; do
		check kinds ".labels[0].name == \"${pair#*:}\"" report -m await --root "Awaits.${pair%:*}"
	done
	# Only Pass takes turns. The producer of Push may be held back, which is what its channel is for.
	check kinds '[.findings[] | select(.kind == "await" and place != $at.Push) | place] == [$at.Pass]' diagnose
}

@test "each kind of await is counted once, at its line, within a tenth of the stopwatch" {
	needs_dotnet 10
	once record_kinds
	assert_kinds
}

@test "the same on .NET 8" {
	needs_dotnet 8
	isolated record_kinds
	assert_kinds
}

@test "trees, diff and the exports have the awaits, under their async callers" {
	needs_dotnet 10
	once record_kinds
	"$REC_TRACE" report kinds.nettrace -m await --callers Awaits.Nap --min-share 0 >callers.txt
	local caller total
	for caller in Middle Nested Combined Handed Iterated Paralleled Pass; do
		assert_holds callers.txt "Awaits\.$caller"
	done
	verb diff warm kinds.nettrace -m await | assert_json 'any(.functions[]; .function | test("<Pass>"))'
	total=$(verb report kinds -m await | jq .weight)
	"$REC_TRACE" convert kinds.nettrace --metric await --format speedscope -o - |
		assert_json "[.profiles[].endValue] | add == $total"
}

record_open_awaits() {
	start_app app "$DOTNET" "$STALLS/Stalls.dll"
	start_recorder open --profile async --pid "${APP_PID[app]}"
	tell app await-for-ever "awaits 3"
	stop_recorder
}

@test "awaits that never end count until the recording does, and their callers' do not" {
	needs_dotnet 10
	isolated record_open_awaits
	check open '.openWeight == .weight and ([.byLine[] | select(.self > 0) | place] | sort) ==
		([$at.Sleep, $at.Consume, $at.Hang] | sort)' report -m await --lines --top 0 --root Awaits.Stay
}

# record_worker SLOTS: as on call, it has been running before.
record_worker() {
	start_app app "$DOTNET" "$STALLS/Stalls.dll"
	tell app "await-worker $1" "await-progress 10"
	start_recorder worker --profile async --pid "${APP_PID[app]}"
	tell app "await-progress 80"
	stop_recorder
}

@test "a worker whose jobs queue for a semaphore is diagnosed at that line, with what its holder awaits" {
	needs_dotnet 10
	isolated record_worker 1
	check worker '[.findings[] | select(.kind == "await")] | length == 1 and (.[0] | .severity == "high" and
		place == $at.Handle and (.evidence[1] | contains($at.Store)))' diagnose
	check worker '.earlierWeight > 0 and .openWeight > 0 and (.byLine[0] | place) == $at.Handle' report -m await --lines
	assert_holds worker.log '^[0-9]\. await \(high\)'
}

@test "consumers that wait for a channel, and timers, have their lines and are no finding" {
	needs_dotnet 10
	isolated record_worker 8
	check worker 'any(.checked[]; . == "await") and ([.findings[] | select(.kind == "await")] == [])' diagnose
	check worker 'ms("Dequeue") > 0 and ms("Store") > 0' report -m await --lines --top 0
}

# The windows alone hold a fifth of it. The unit tests have the estimate's accuracy.
record_flood() {
	start_app app nice -n -20 "$DOTNET" "$STALLS/Stalls.dll"
	start_recorder flood --profile async --pid "${APP_PID[app]}"
	tell app "await-flood 15000 800"
	stop_recorder
}

@test "a flood of awaits is sampled, says so, and keeps its totals" {
	needs_slow_build
	needs_dotnet 10
	PATIENCE_S=90 isolated record_flood
	check flood 'any(.warnings[]; test("only for a part of the time"))' report -m await
	check flood '.weight / 1e6 / ($app[0].awaitedMs | add) | . > 0.6 and . < 1.5' report -m await
}
