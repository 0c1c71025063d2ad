# shellcheck shell=bash
# shellcheck disable=SC2016 # jq expands its own variables.
# A recording of every shape of payload and its checks, shared by the two transports.

export RUNTIME_PROVIDER=Microsoft-Windows-DotNETRuntime
export PAYLOAD_SOURCES='*Payloads-Manifest,*Payloads-Described,*Payloads-Written'

# record_payloads HOST [OPTION...]: every event of the workload's sources, and the runtime's of RUNTIME_KEYWORDS.
record_payloads() {
	start_app app "$1" "$WORKLOADS/payloads/payloads.dll"
	start_recorder trace --pid "${APP_PID[app]}" "${@:2}" \
		--providers "$PAYLOAD_SOURCES,$RUNTIME_PROVIDER:${RUNTIME_KEYWORDS:-*}:5,${RUNTIME_PROVIDER}Private:*:5"
	tell app sources runtime
	stop_recorder
}

# source_fields: from the JSON lines of events, those of the workload's sources, as in payloads.expected.
source_fields() {
	jq -c 'select(.provider | startswith("Payloads-")) | [.provider + "/" + .name, .fields]'
}

assert_sources_decode() {
	"$REC_TRACE" events trace.nettrace --json | source_fields | diff "$ROOT/tests/e2e/payloads.expected" -
}

# Where TraceEvent and rec-trace are meant to differ, as event and field.
EXPECTED_DIFFERENCES='
	def computed_by_them: ["GC/FinalizeObject TypeName", "GC/HeapStats Depth", "GC/HeapStats TotalHeapSize",
		"GC/HeapStats TotalPromoted", "GC/PerHeapHistory ConcurrentCompactMechanisms",
		"GC/PerHeapHistory MemoryPressure", "Type/BulkType TypeID_0", "Type/BulkType TypeName_0"];
	def named_otherwise: ["AllocationSampling/AllocationSampled (name)", "GC/DynamicEvent (name)", "GC/Join ID",
		"GC/MarkWithType Promoted"];
	def numbers_to_them: ["AppDomainResourceManagement/ThreadCreated Flags", "GC/MarkWithType Type"];
	def misread_by_them: ["Method/MethodDetails LoaderModuleID", "Method/MethodDetails TypeParameterCount",
		"Method/MethodDetails TypeParameters"];
	def is_expected($event):
		"\($event) \(.key)" | IN((computed_by_them + named_otherwise + numbers_to_them + misread_by_them)[]);
	def is_theirs_alone: (.key == "(name)" and (.value | startswith("EventID("))) or
		(.value == "only TraceEvent\u0027s" and (.key | IN("ModuleILFileName", "OptimizationTier", "ReJITID")));'

# TraceEvent agrees on the name and each field of every event, with no bytes left over.
assert_agrees_with_trace_event() {
	"$REC_TRACE" events trace.nettrace --all --json >events.json
	"$ROOT/tests/oracle/oracle" compare trace.nettrace events.json Payloads- "$RUNTIME_PROVIDER" >comparison.json
	jq -r "$EXPECTED_DIFFERENCES"' (.name | sub("^[^/]*/"; "")) as $event | .differences | to_entries[]
		| select(is_expected($event) or is_theirs_alone | not) | "\($event) \(.key): \(.value)"' comparison.json >unexpected
	[ ! -s unexpected ] || fail "$(<unexpected)" || return
	assert_json 'map(select(.values > 0).name | sub("^[^/]*/"; "")) as $compared | ($compared | length) > 80 and
		(["GC/GenerationRange", "GC/PerHeapHistory", "GC/LOHCompact", "GC/BulkMovedObjectRanges", "Type/BulkType",
		"ILStub/StubGenerated", "Method/InliningFailed", "GC/PinPlugAtGCTime"] - $compared) == []' --slurp <comparison.json
}
