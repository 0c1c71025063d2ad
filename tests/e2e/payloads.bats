#!/usr/bin/env bats
# Every shape of payload, through the stream.

load harness
load payloads

setup() {
	needs_recording
	needs_workloads payloads
}

record_stream() {
	record_payloads "$DOTNET" --dotnet-transport stream
}

# on_runtime MAJOR
on_runtime() {
	needs_dotnet "$1"
	once record_stream "$1"
	assert_sources_decode
	assert_agrees_with_trace_event
}

@test "on .NET 8, every payload has the values that were written, and those that TraceEvent reads" {
	on_runtime 8
}

@test "on .NET 9, every payload has the values that were written, and those that TraceEvent reads" {
	on_runtime 9
}

@test "on .NET 10, every payload has the values that were written, and those that TraceEvent reads" {
	on_runtime 10
}

@test "as text, enumerations and flags are names, and arrays of structs are fields" {
	needs_dotnet 10
	once record_stream 10
	"$REC_TRACE" events trace.nettrace --event GC/ --event Exception/Start --event Payloads- >lines
	assert_holds lines 'GC/GlobalHeapHistory .* Reason=Induced\w* GlobalMechanisms=Compaction\|Promotion\S* PauseMode=Interactive '
	assert_holds lines 'GC/PerHeapHistory .* Count=5 Values=\[(\{SizeBefore=\d+ [^}]* NewAllocation=\d+\} ?){5}\]$'
	assert_holds lines 'GC/DynamicEvent Name="CommittedUsage" .* TotalCommittedInUse=[1-9]'
	assert_holds lines 'Exception/Start .*"outer" .* ExceptionFlags=HasInnerException\|'
	assert_holds lines 'Described/Pairs name="tags" pairs=\[\{Key="a" Value="1"\} \{Key="b" Value=""\}\]$'
	assert_lacks lines Undecoded
}

record_live() {
	start_app app "$DOTNET" "$WORKLOADS/payloads/payloads.dll"
	start_recorder trace --pid "${APP_PID[app]}" --providers "$PAYLOAD_SOURCES" --live=json
	tell app sources
	wait_until grep -q '"Payloads-Written".*"Nothing"' trace.stdout
	stop_recorder
}

@test "live events have the same values" {
	needs_dotnet 10
	isolated record_live
	source_fields <trace.stdout | diff "$ROOT/tests/e2e/payloads.expected" -
}

record_by_the_runtime() {
	local source providers=$RUNTIME_PROVIDER:0x1:5
	for source in Manifest Described Written; do
		providers+=,Payloads-$source:0xffffffffffffffff:5
	done
	printf '%s\n' sources runtime | DOTNET_EnableEventPipe=1 DOTNET_EventPipeOutputPath=trace.nettrace \
		DOTNET_EventPipeConfig=$providers DOTNET_gcServer=1 "$DOTNET" "$WORKLOADS/payloads/payloads.dll" >app.json
}

@test "so have the events in a trace that the runtime wrote, whose rundown decodes too" {
	needs_dotnet 10
	isolated record_by_the_runtime
	"$REC_TRACE" events trace.nettrace --all --json >events.json
	grep -v '{"Payload":' "$ROOT/tests/e2e/payloads.expected" >declared
	source_fields <events.json | grep -v '{"Undecoded":' | diff declared -
	assert_json 'map(select(.provider | startswith("Microsoft-Windows"))) |
		any(.name == "Method/ILToNativeMapDCStop") and all(.fields | has("Undecoded") | not)' --slurp <events.json
}
