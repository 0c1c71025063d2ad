#!/usr/bin/env bats
# What waits are for, the metric wait, the verbs locks and threadpool, and their findings, in a worker without HTTP.
# shellcheck disable=SC2016

load harness
load verbs

setup() {
	needs_recording
	STALLS=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/stalls")
	export STALLS
	MARKS=$(grep -n '// at ' "$ROOT/tests/workloads/stalls/Stalls.cs" |
		jq -Rn '[inputs | capture("^(?<value>\\d+):.*// at (?<key>.*)") | .value |= tonumber] | from_entries')
}

# The worker runs in a PID namespace of its own, where its threads have other ids than in the trace.
record_stalls() {
	start_app app unshare --pid --fork --mount-proc --kill-child "$DOTNET" "$STALLS/Stalls.dll"
	tell app stay deadlock
	(($1 < 9)) || tell app deadlock-of-locks
	start_recorder trace --pid "$(pgrep -P "${APP_PID[app]}")" --profile triage,contention
	tell app "convoy 3 4 20"
	mv app.json convoy.json
	tell app "block-pool 8 100"
	stop_recorder
}

# check FILTER VERB [OPTION...]
check() {
	verb "$2" trace "${@:3}" |
		assert_json "$1" --argjson at "$MARKS" --slurpfile convoy convoy.json --slurpfile pool app.json
}

assert_purposes() {
	local name
	for name in lock-{monitor,semaphore,reader} task-{result,wait,awaiter,all,any} handle-{event,slim,pulse,join} \
		sleep-thread socket-receive idle-{queue,consumer,accept} "$@"; do
		check ".byPurpose[0].name == \"${name%-*}\"" report -m off-cpu --idle --thread "$name"
	done
	check '.idleWeight > 0 and all(.byPurpose[]; .name != "idle") and all(.threads[]; .name | startswith("idle-") | not)' \
		report -m off-cpu --top 0
}

# The worker's stopwatch also runs while a thread spins or lacks a CPU, so it bounds the blocked time from above.
assert_blocking() {
	check '.byApplicationLine[] | select(.line == $at.fetch) | .weight / 1e6 | . > 0 and . <= $pool[0].waitedMs + 1' \
		report -m wait --lines --top 0
	check '.openWeight > 0' report -m wait
	check 'any(.warnings[]; test("-m wait"))' report -m contention
	check '.processes[0].blockers | any(.line == $at.fetch and .purpose == "task" and .stack[1].line == $at.fetch)' threadpool
}

assert_locks() {
	check '[.locks[] | select(.waiters[0].line == $at.update)][0] | .waitedMs <= $convoy[0].waitedMs + 1
		and any(.holder[]; .line == $at.save and .doing == "sleep")' locks --top 0
	check '.cycles[] | select(.threads[0].line == $at.transfer) | .threadsBehind == 1 and (.inferred | not)
		and ([.threads[].thread] | sort) == ["back", "forth"] and .threads[0].holderTid == .threads[1].tid
		and all(.threads[]; .beganBefore)' locks
	check 'any(.findings[]; .kind == "deadlock" and .severity == "high" and .line == $at.transfer)' diagnose
}

# The owner in the runtime's own events is a thread of the trace.
assert_owners_in_events() {
	"$REC_TRACE" events trace.nettrace --json --thread convoy >convoy.events
	jq -s . convoy.events | assert_json '[.[].tid] as $tids | any(.[]; .fields.LockOwnerThreadID | IN($tids[]))'
}

@test "on .NET 8, each wait has its purpose, and a deadlock from before the recording its cycle" {
	needs_dotnet 8
	isolated record_stalls 8
	assert_purposes
	assert_blocking
	assert_locks
	assert_owners_in_events
}

@test "the same on .NET 10, also for System.Threading.Lock" {
	needs_dotnet 10
	isolated record_stalls 10
	assert_purposes lock-lock
	assert_blocking
	assert_locks
	assert_owners_in_events
	check 'any(.cycles[]; all(.threads[]; .line == $at.swap and .type == "Lock"))' locks
}

@test "the same on .NET 11, whose locks know their owners by managed ids" {
	needs_slow_build
	needs_dotnet 11
	isolated record_stalls 11
	assert_purposes lock-lock
	assert_blocking
	assert_locks
	check 'any(.cycles[]; all(.threads[]; .line == $at.swap and .type == "Lock"))
		and any(.cycles[]; all(.threads[]; .line == $at.transfer and .type == "Monitor"))' locks
	"$REC_TRACE" events trace.nettrace --json | jq -s 'map(.fields.LockOwnerThreadID // empty)' | assert_json 'all(. == 0)'
}

record_events() {
	start_app app "$DOTNET" "$STALLS/Stalls.dll"
	start_recorder trace --pid "${APP_PID[app]}" --profile contention,dotnet-common
	tell app "convoy 2 2 10" "block-pool 8 50"
	stop_recorder
}

@test "without the kernel's waits, the counts are those of the runtime's events in TraceEvent" {
	needs_dotnet 10
	isolated record_events
	view stats trace | jq '.events | with_entries(.key |= ltrimstr("Microsoft-Windows-DotNETRuntime/"))' >counts.json
	verb report trace -m wait --idle | assert_json '.samples == $counts[0]["WaitHandleWait/Start"]' --slurpfile counts counts.json
	verb threadpool trace | assert_json '.processes[0] | any(.blockers[]; .line == $at.fetch)
		and .adjustmentCount == ($counts[0]["ThreadPoolWorkerThreadAdjustment/Adjustment"] // 0)
		and .threadsStarted == $counts[0]["ThreadPoolWorkerThread/Start"]' --slurpfile counts counts.json --argjson at "$MARKS"
}
