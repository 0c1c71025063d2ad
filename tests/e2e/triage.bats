#!/usr/bin/env bats
# --profile triage: its sessions, its sampling of floods, and what a trace says of what was switched on.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtimes

setup() {
	needs_recording
	needs_dotnet 8
	needs_dotnet 9
	needs_dotnet 10
}

record_machine() {
	local version
	for version in 8 9 10; do
		start_app "app$version" "$(host_of "$version")" "$WORKLOAD_DLL"
	done
	start_recorder trace --profile triage
	for version in 8 9 10; do
		tell "app$version" "throw 100" "allocate 20" "contend 3" "methods 20" "gc 3"
	done
	stop_recorder
}

@test "every runtime gives each event once, though several sessions run" {
	once record_machine
	"$REC_TRACE" info trace.nettrace --json >info.json
	assert_json '.lost == 0 and (.recorded | [.cpu, .waits, .gc, .allocations, .exceptions, .contention, .jit,
		.["thread-pool"], .counters, .requests] | all) and .recorded["system-calls"] == false' <info.json
	for version in 8 9 10; do
		"$REC_TRACE" info trace.nettrace --json --process "$(jq .pid "app$version.json")" | assert_json '
			def count($name): [.events[] | select(.name | test($name)).count] | add // 0;
			.processes[0].runtime == $app[0].runtime and .exceptions.thrown == 100 and
			count("^GC/Start") == $app[0].totalGcs and count("^Contention/Start") > 0 and
			(count("Allocation(Tick|Sampled)") | . > 100 and . < 350) and
			count("JittingStarted") >= 20 and count("Method/LoadVerbose") < count("JittingStarted") + 10
		' --slurpfile app "app$version.json"
	done
}

has_resumed_exceptions() {
	sleep 0.3
	"$REC_TRACE" events trace.nettrace --event RecTrace/Sampling >changes 2>/dev/null || true
	grep -q 'Profile="exceptions" Paused=0' changes
}

# A mild flood has short pauses. It grows, so that it is one on a crowded machine too.
keep_throwing() {
	local start=$SECONDS
	until [ -e enough ]; do
		tell app "throw $((200 + 50 * (SECONDS - start)))"
		sleep 0.1
	done
}

# record_flood VERSION
record_flood() {
	start_app app "$(host_of "$1")" "$WORKLOAD_DLL"
	start_recorder trace --profile triage --pid "${APP_PID[app]}"
	keep_throwing &
	PATIENCE_S=$((2 * PATIENCE_S)) wait_until has_resumed_exceptions
	touch enough
	wait $!
	tell app "gc 3"
	stop_recorder
}

# bats test_tags=sanitizers
@test "a flood of exceptions is sampled in windows, and the other sessions go on" {
	isolated record_flood 8
	assert_holds trace.log '^Note: .*Exceptions came so fast.*--profile triage,exceptions'
	"$REC_TRACE" report trace.nettrace --metric exceptions --json |
		assert_json '.weight > .samples and .samples >= 2000 and any(.warnings[]; test("were sampled"))'
	"$REC_TRACE" info trace.nettrace --json | assert_json '.processes[0].gc.count == $app[0].totalGcs' --slurpfile app app.json
}

record_wait_flood() {
	start_app app taskset -c "$(first_cpu)" "$WORKLOADS/waiter"
	start_recorder trace --profile triage --off-cpu-min 0 --pid "${APP_PID[app]}"
	tell app "ping-pong 400000"
	stop_recorder
}

@test "a flood of waits is sampled, and the samples stand for the time" {
	isolated record_wait_flood
	assert_holds trace.log '^Note: .*Waits came so fast'
	# Each of the two threads waits at least while the other runs.
	"$REC_TRACE" events trace.nettrace --event RecTrace/Wait --json | assert_json '
		length < 50000 and (map(.fields.WeightNs | tonumber) | add / 1e6 |
			. > $app[0].cpuMs / 4 and . < 5 * $app[0].wallMs)' --slurp --slurpfile app app.json
}

has_paused_files() {
	tell app "ping-pong 30000"
	"$REC_TRACE" info trace.nettrace --json | jq -e 'any(.gaps[]; .kind == "file-io-sampled")' >/dev/null
}

has_seen_file() {
	tell app "disk 20"
	"$REC_TRACE" io trace.nettrace --json >io.json && jq -e '.files[0]' io.json >/dev/null
}

record_pipe_flood() {
	start_app app taskset -c "$(first_cpu)" "$WORKLOADS/waiter"
	start_recorder trace --profile triage --pid "${APP_PID[app]}"
	wait_until has_paused_files
	wait_until has_seen_file
	stop_recorder
}

@test "files are not watched throughout a flood on pipes, but again once they are used" {
	[[ $(stat -f -c %T .) =~ ^(ext|xfs) ]] || skip "the test's folder is not on a disk"
	isolated record_pipe_flood
	assert_holds trace.log '^Note: .*files were watched only now and then'
	"$REC_TRACE" io trace.nettrace --json | assert_json 'any(.warnings[]; test("only now and then"))'
}

record_dumps() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	echo "the user's own" >trace.2.nettrace.filtrace.json
	start_recorder trace --profile triage --ring 20s --format filtrace -n workload --trigger exception \
		--trigger 'gc-pause>1h' --trigger 'activity>1h' --trigger exit --trigger oom
	tell app "gc 1" "throw 1"
	wait_until grep -q '^Trace: ' trace.log
	stop_app app
	wait_for_recorder
}

@test "a dump says what was switched on, and gets filtrace's sidecar" {
	once record_dumps
	"$REC_TRACE" info trace.nettrace --json | assert_json '
		any(.switchedOn[]; .kind == "profile" and .name == "triage") and .processes[0].runtime == 10 and
		.exceptions.thrown == 1'
	assert_json '. == { schemaVersion: 1, analyses: { cpu: "enabled", alloc: "enabled", exceptions: "enabled",
		contention: "enabled", wait: "disabled", activity: "enabled", gcstats: "enabled", jitstats: "enabled",
		threadpool: "enabled", events: "enabled" } }' <trace.nettrace.filtrace.json
	[ "$(stat -c %a trace.nettrace.filtrace.json)" = 600 ]
}

@test "the sidecar replaces no file and follows no link" {
	once record_dumps
	[ "$(<trace.2.nettrace.filtrace.json)" = "the user's own" ]
	assert_holds trace.log 'filtrace reads only trace.2.nettrace.filtrace.json, which is taken'
	cp trace.nettrace linked.nettrace
	ln -s elsewhere linked.nettrace.filtrace.json
	"$REC_TRACE" convert linked.nettrace --format filtrace
	[ ! -e elsewhere ]
	cmp linked.nettrace-2.filtrace.json trace.nettrace.filtrace.json
}

record_quiet() {
	record quiet --profile exceptions -- sh -c '"$0" "$1" "gc 1"; true' "$DOTNET" "$WORKLOAD_DLL"
}

@test "none is an answer, and not recorded an error" {
	isolated record_quiet
	"$REC_TRACE" report quiet.nettrace --metric exceptions >none.txt
	assert_holds none.txt '^None: '
	"$REC_TRACE" report quiet.nettrace --metric exceptions --process "$(basename "$(realpath /bin/sh)")" --json |
		assert_json 'any(.warnings[]; test("Not recorded for the chosen processes"))'
	run "$REC_TRACE" report quiet.nettrace --metric alloc
	[ "$status" = 3 ]
	[[ $output == *"not recorded"*"--profile allocations"* ]]
}
