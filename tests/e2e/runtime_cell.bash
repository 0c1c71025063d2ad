# shellcheck shell=bash
# What every runtime must give, from two workloads: the checks of a row of docs/matrix.md.
# shellcheck disable=SC2016 # jq expands its own variables.

record_command() {
	record trace --profile cpu-sampling --clrevents exception -- "$DOTNET" "$WORKLOAD_DLL" "split 300" "throw 5"
}

# The stacks, lines and events of "split 300" and "throw 5".
assert_whole_recording() {
	assert_share 99 trace 'Split\.(Heavy|Light)' 'Program\.Main'
	view events trace | jq --slurp . | assert_json 'map(select(.name == "Exception/Start")) |
		length == 5 and all(.frames | join(";") | test("Program.Main.*RuntimeEvents.Throw"))'
	"$REC_TRACE" report trace.nettrace --lines --top 0 --json | assert_json 'any(.byLine[]; .file // "" | endswith("Split.cs"))'
}

record_calls() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "fill 1"
	start_recorder calls --pid "${APP_PID[app]}" --calls 'Cart.Add*'
	tell app "fill 20"
	stop_recorder
}

# assert_command_and_calls_on RUNTIME
assert_command_and_calls_on() {
	needs_dotnet "$1"
	isolated record_command
	assert_json ".runtime == ${1%-musl}" <trace.json
	assert_whole_recording
	isolated record_calls
	"$REC_TRACE" calls calls.nettrace --json | assert_json '.methods[0] | .count == 60 and .threw == 6'
}

record_shop() {
	start_store
	record_ongoing triage 2000 load exceptions lock
	switch_on leak
	tell world "begin load $STORE_URL 0"
	record leak --profile leaks --pid "${APP_PID[store]}" --duration 4s
	tell world end
}

# assert_finding NAME KIND
assert_finding() {
	"$REC_TRACE" diagnose "$1.nettrace" --json | assert_json 'any(.findings[]; .kind == $kind and .line and
		IN("\(.file | sub(".*/"; "")):\(range(.line; (.lastLine // .line) + 1))"; $lines[]))' \
		--arg kind "$2" --argjson lines "$(guilty_lines "$2")" || fail "$("$REC_TRACE" diagnose "$1.nettrace")"
}

# assert_shop_on RUNTIME: load store first. A route has CPU time only if the activities of its threads were read.
assert_shop_on() {
	needs_store "$1"
	# Otherwise .NET 8 would collect too seldom to show a leak.
	DOTNET_GCDynamicAdaptationMode=1 DOTNET_GCgen0size=400000 PATIENCE_S=90 isolated record_shop
	assert_finding triage exceptions
	assert_finding triage lock
	assert_finding leak leak
	"$REC_TRACE" requests triage.nettrace --json | assert_json '.routes | length >= 5 and any(.cpuMs > 0)'
}
