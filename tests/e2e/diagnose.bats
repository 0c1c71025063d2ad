#!/usr/bin/env bats
# Each incident of the sample shop is found first or second, at its line, and a healthy shop gets no finding of high
# severity. The unit tests have the rules' figures and thresholds.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load store

# One shop serves all recordings of a test.
export PATIENCE_S=60
# By default a short recording could see no collection: the budget follows the CPU's cache, and on .NET 8 grows to
# hundreds of megabytes. The size is hexadecimal.
export DOTNET_GCgen0size=2000000 DOTNET_GCDynamicAdaptationMode=1

# A deadlock stays, so it comes last.
export PAIRS='cpu+dependency gc+lock exceptions+thread-pool large-objects+many-calls jit+disk cpu-throttled cpu-starved
	gc-induced+deadlock'
export SINGLES='cpu gc gc-induced large-objects exceptions lock thread-pool dependency many-calls disk jit deadlock'
export OTHER_PAIRS='cpu+thread-pool gc+exceptions lock+many-calls large-objects+jit dependency+disk cpu-throttled+lock
	cpu-starved+dependency thread-pool+deadlock'

setup() {
	needs_recording
	needs_store
	[[ $(stat -f -c %T .) =~ ^(ext|xfs|overlay|btrfs) ]] || missing "the test's folder is not on a disk"
}

# record_one INCIDENT[+INCIDENT] MS
record_one() {
	local incidents
	IFS=+ read -ra incidents <<<"$1"
	# Until the pool has grown, a second incident gets no thread to happen on.
	if [[ $1 == *thread-pool* && $1 == *+* ]]; then
		switch_on thread-pool
		load_store 0 prices
	fi
	# Under so tight a quota, the runtime would take long to name its methods.
	if [[ $1 == cpu-throttled+* ]]; then
		record_incident "$1" "$2" "${incidents[@]}"
	else
		record_ongoing "$1" "$2" load "${incidents[@]}"
	fi
}

# In a shop that the machine starves, an incident hardly happens. It then gets more time and more weight.
record_each() {
	local name
	for name; do
		record_one "$name" 1500
		if [[ $name != *cpu-starved* ]] && grep -q '^[0-9]\. cpu-starved (high)' "$name.log"; then
			weigh_cpu_groups 100
			record_one "$name" 3000
			weigh_cpu_groups "${STORE_WEIGHT:-8}"
		fi
	done
}

# The first recording also sees the shop warm up.
record_pairs() {
	start_store
	record_ongoing healthy 1500 load
	record_ongoing saturated 1500 saturate
	# shellcheck disable=SC2086 # It holds several words.
	record_each $PAIRS
}

# On a crowded machine the shop and the services that it calls do lack CPUs, and it is right to say so.
findings() {
	"$REC_TRACE" diagnose "$1.nettrace" --json "${@:2}" | jq --arg name "$1" '.findings |
		any(.kind == "cpu-starved") as $is_crowded | map(select(.kind as $kind | ($name | contains($kind)) or
			($is_crowded and IN($kind; "cpu-starved", "dependency") | not)))'
}

# assert_found INCIDENT[+INCIDENT] [OPTION...]
assert_found() {
	local incident
	findings "$@" >findings.json
	for incident in ${1//+/ }; do
		# A lack of CPU has no line of its own: its place is the hottest.
		assert_json '.[:2] | any(.kind == ($incident | rtrimstr("-induced")) and (($incident | startswith("cpu-")) or
				.line and IN("\(.file | sub(".*/"; "")):\(range(.line; (.lastLine // .line) + 1))"; $lines[])))' \
			--arg incident "$incident" --argjson lines "$(guilty_lines "$incident")" <findings.json ||
			fail "$incident is not found in $1: $("$REC_TRACE" diagnose "$1.nettrace" "${@:2}")" || return
	done
}

@test "a shop that warms up, or is saturated, gets no finding of high severity, and all is checked" {
	once record_pairs
	for name in healthy saturated; do
		findings $name | assert_json 'any(.severity == "high" and .symptomOf == null) | not'
		"$REC_TRACE" diagnose $name.nettrace --json | assert_json '(.checked | length) >= 13 and
			(.notChecked | map(select(.reason | contains("for at least 3 s") | not)) |
			map(.kind) == ["await"] and (.[0].reason | test("--profile async --pid [0-9]")))'
	done
}

@test "incidents in pairs are each found first or second, at their lines" {
	once record_pairs
	for name in $PAIRS; do
		assert_found "$name"
	done
}

@test "starvation names the program that takes the CPU" {
	once record_pairs
	findings cpu-starved | assert_json 'any(.kind == "cpu-starved" and (.evidence[0] | contains("cruncher")))'
}

@test "each finding's next command runs as it is printed, also under a scope" {
	once record_pairs
	local command
	ln -f gc+lock.nettrace "it's here.nettrace"
	{
		for name in $PAIRS; do
			findings "$name"
		done
		findings "it's here" --process Store --time 0.2,
		findings cpu+dependency --route '/search/{id}'
	} | jq --raw-output '.[].next | select(startswith("sudo ") | not)' | sort --unique >commands
	assert_holds commands "--route '/search/\{id\}'"
	while read -r command; do
		bash -c "\"\$REC_TRACE\" ${command#rec-trace }" >next.txt || fail "failed: $command"
		[ -s next.txt ]
	done <commands
}

@test "under --route, the other route's incident is left out" {
	once record_pairs
	findings cpu+dependency --route '/search/{id}' | assert_json 'any(.kind == "cpu") and all(.kind != "dependency")'
	findings cpu+dependency --route '/shipping/{id}' | assert_json 'any(.kind == "dependency") and all(.kind != "cpu")'
}

@test "the closing summary has the same diagnosis, in few lines" {
	once record_pairs
	"$REC_TRACE" diagnose --brief gc+lock.nettrace >brief.txt
	sed '1,/^Diagnosis:$/d' gc+lock.log | diff - brief.txt
	assert_holds brief.txt '^1\. '
	[ "$(wc -l <brief.txt)" -le 26 ]
}

record_workers() {
	start_store
	switch_on cpu lock
	start_recorder cpu+lock --profile triage
	tell store "jobs 1000 search stock products"
	stop_recorder
	switch_on await
	start_recorder await --profile async --pid "${APP_PID[store]}"
	tell store "jobs 700 labels products"
	stop_recorder
}

@test "a worker without requests is diagnosed, in a recording of several processes" {
	isolated record_workers
	assert_found cpu+lock
	assert_json '.[:2] | all(.pid == $store[0].pid)' --slurpfile store store.json <findings.json
	assert_found await
}

record_dumps() {
	start_app app "$NATIVE"
	start_recorder flight --profile triage --ring 20s --pid "${APP_PID[app]}"
	tell app "spin 300"
	kill -USR2 "$RECORDER_PID"
	wait_until grep -q '^Diagnosis of' flight.log
	stop_recorder
}

@test "a flight recorder diagnoses each dump, and records on meanwhile" {
	isolated record_dumps
	sed -n 's/^Trace:  \([^ ]*\) .*/\1/p' flight.log >dumps
	[ "$(wc -l <dumps)" = 2 ]
	sed -n 's/^Diagnosis of \(.*\):$/\1/p' flight.log | diff - dumps
}

# The loader of the diagnosis finds a FIFO in place of a library, and waits for ever. Sets DIAGNOSIS_PID.
stick_in_diagnosis() {
	start_app app "$NATIVE"
	LD_PRELOAD=$PWD/$1.so start_recorder "$1" --profile triage --pid "${APP_PID[app]}"
	mkfifo "$1.so"
	tell app "spin 100"
	stop_app app
	wait_until pgrep --parent "$RECORDER_PID" --full closing-diagnosis >pid
	DIAGNOSIS_PID=$(<pid)
}

end_stuck_diagnoses() {
	stick_in_diagnosis interrupted
	stop_recorder
	wait_until has_ended "$DIAGNOSIS_PID"
	stick_in_diagnosis killed
	kill -KILL "$DIAGNOSIS_PID"
	wait_for_recorder
}

@test "a diagnosis that is interrupted or killed leaves the trace whole, and the exit status 0" {
	isolated end_stuck_diagnoses
	assert_holds interrupted.log '^No diagnosis: it was interrupted\. Run: rec-trace diagnose interrupted\.nettrace$'
	assert_holds killed.log '^No diagnosis: it was stopped'
	for name in interrupted killed; do
		"$REC_TRACE" diagnose $name.nettrace 2>stderr.txt >/dev/null
		[ ! -s stderr.txt ]
	done
}

record_native_work() {
	record native --profile triage -- "$NATIVE" "spin 1000"
}

@test "the closing diagnosis opens no file that the trace names, as the verb does for lines" {
	needs strace
	isolated record_native_work
	strace -f -o verb.calls -e trace=%file "$REC_TRACE" diagnose native.nettrace >/dev/null
	assert_holds verb.calls "$NATIVE"
	strace -f -o closing.calls -e trace=%file "$REC_TRACE" --closing-diagnosis 200000000 native.nettrace >/dev/null
	assert_holds closing.calls native.nettrace
	assert_lacks closing.calls "$NATIVE"
}

@test "the closing diagnosis ends at its limit of memory" {
	once record_pairs
	"$REC_TRACE" --closing-diagnosis 200000000 saturated.nettrace >/dev/null
	run "$REC_TRACE" --closing-diagnosis 1000000 saturated.nettrace
	[ "$status" != 0 ] && [ -z "$output" ]
}

# record_on_its_own INCIDENTS [http2]
record_on_its_own() {
	start_store
	[ -z "${2:-}" ] || use_http2
	# shellcheck disable=SC2086 # It holds several words.
	record_each $1
}

@test "on .NET 8, each incident alone is found" {
	needs_slow_build
	needs_store 8
	isolated record_on_its_own "$SINGLES"
	for name in $SINGLES; do
		assert_found "$name"
	done
}

@test "on .NET 9 and HTTP/2, other pairs are found" {
	needs_slow_build
	needs_store 9
	isolated record_on_its_own "$OTHER_PAIRS" http2
	for name in $OTHER_PAIRS; do
		assert_found "$name"
	done
}
