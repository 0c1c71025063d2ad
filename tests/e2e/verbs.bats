#!/usr/bin/env bats
# info, report and events, on our traces, dotnet-trace's and collect-linux's.
# shellcheck disable=SC2016 # The dollars are jq's.

bats_require_minimum_version 1.5.0
load harness
load verbs

# The work, and the keywords of GC, contention and exceptions with allocation ticks.
record_work() {
	local work=("split 600" "throw 7" "gc 3" "allocate 20" "contend 4")
	local runtime=Microsoft-Windows-DotNETRuntime:0xC001:5
	if [ "$1" = ours ]; then
		record trace --on-cpu --providers "$runtime" -- "$DOTNET" "$WORKLOAD_DLL" "${work[@]}"
	else
		"$DOTNET_TRACE" collect -o trace.nettrace --providers "Microsoft-DotNETCore-SampleProfiler,$runtime" \
			-- "$DOTNET" "$WORKLOAD_DLL" "${work[@]}"
	fi
}

# recorded ours|theirs
recorded() {
	needs_recording
	needs_dotnet 10
	DOTNET_TRACE=$("$ROOT/tests/workloads/dotnet-trace") || missing "dotnet-trace cannot be had"
	export DOTNET_TRACE
	once record_work "$1"
}

# The callers of the hottest function have as many samples as TraceEvent counts. EVENT names the samples.
assert_callers_agree() {
	verb report trace --top 0 | assert_json '.bySelf[0].function == "Workload.Cpu.Spin(int32)"'
	verb report trace --callers Cpu.Spin | assert_json '[.callers[] | select(.level == 1) | [.function, .samples]]
		== [["Workload.Split.Heavy()", $heavy], ["Workload.Split.Light()", $light]]' \
		--argjson heavy "$(samples trace 'Split\.Heavy.*Cpu\.Spin')" --argjson light "$(samples trace 'Split\.Light.*Cpu\.Spin')"
}

assert_planted_events_are_found() {
	verb report trace --metric exceptions | assert_json '.weight == 7
		and .labels[0].name == "System.InvalidOperationException"
		and .byApplication[0].function == "Workload.RuntimeEvents.Throw(int32)"'
	verb report trace --metric alloc | assert_json '.labels[0].name == "System.Byte[]"
		and (.byApplication[0] | .function == "Workload.RuntimeEvents.Allocate(int32)"
			and .weight > 19 * 1048576 and .weight < 22 * 1048576)'
	verb report trace --metric contention | assert_json '.byApplication[]
		| select(.function == "Workload.RuntimeEvents.Contend(int32)") | .samples == 4 and .weight > 0'
	verb events trace --event Exception/Start | jq -s . |
		assert_json 'map(.fields.ExceptionMessage) == [range(7) | "planted \(.)"]'
}

@test "our trace: info counts events and collections as TraceEvent does" {
	recorded ours
	assert_counts_agree trace
	assert_collections_agree trace
}

@test "dotnet-trace's: info counts events and collections as TraceEvent does" {
	recorded theirs
	assert_counts_agree trace
	assert_collections_agree trace
}

@test "our trace: report weighs every function as TraceEvent does" {
	recorded ours
	assert_functions_agree trace cpu cpu
	assert_functions_agree trace Microsoft-Windows-DotNETRuntime/GC/AllocationTick alloc
	assert_callers_agree
	head -n 1 trace.json >split.json
	assert_split "$(samples trace 'Split\.Heavy')" "$(samples trace 'Split\.(Heavy|Light)')" \
		"$(lap_share split Heavy Light)" "samples in Heavy"
}

@test "dotnet-trace's: report weighs every function as TraceEvent does" {
	recorded theirs
	assert_functions_agree trace Microsoft-DotNETCore-SampleProfiler/Thread/Sample cpu
	EVENT=Microsoft-DotNETCore-SampleProfiler/Thread/Sample assert_callers_agree
}

# bats test_tags=sanitizers
@test "our trace: each metric finds what the application did" {
	recorded ours
	assert_planted_events_are_found
}

@test "dotnet-trace's: each metric finds what the application did" {
	recorded theirs
	assert_planted_events_are_found
}

# dotnet-trace 10.0.750501 collect-linux wrote it in the guest, of the workload with DOTNET_PerfMapEnabled=1 doing
# "split 200", "throw 1" and "gc 1" over and over.
@test "collect-linux's: info and report agree with TraceEvent" {
	needs_oracle
	needs xz
	cd "$BATS_TEST_TMPDIR"
	xz -dc "$ROOT/tests/fixtures/collect-linux.nettrace.xz" >trace.nettrace
	assert_counts_agree trace
	assert_collections_agree trace
	assert_functions_agree trace cpu cpu
	verb report trace --metric exceptions | assert_json '.labels[0].name == "System.InvalidOperationException"'
}

@test "the text names the hot method, and events by their fields" {
	recorded ours
	"$REC_TRACE" report trace.nettrace >report.txt
	assert_holds report.txt '^ +\d+\.\d % +[\d.]+ m?s +\d+\.\d % +workload!Cpu\.Spin$'
	"$REC_TRACE" info trace.nettrace >info.txt
	assert_holds info.txt '^Whole stacks +\d+\.\d %'
	assert_holds info.txt '^ +[\d.]+ % +[\d,]+ +libcoreclr\.so$'
	"$REC_TRACE" events trace.nettrace --event GC/Start --event Exception/Start --stacks >events.txt
	assert_holds events.txt ' workload \d+/\d+ GC/Start Count=\d+ Depth=2 Reason=Induced '
	assert_holds events.txt ' Exception/Start ExceptionType="System.InvalidOperationException" ExceptionMessage="planted 6"'
	assert_holds events.txt '^ +at workload!RuntimeEvents\.Throw  RuntimeEvents\.cs:\d+$'
}

@test "events prints the runtime's unsorted threads in time order, every one" {
	recorded theirs
	verb events trace --all | jq -s 'map(.ms)' |
		assert_json '. == sort and length == $count' --argjson count "$(verb info trace | jq .eventCount)"
}

@test "filters divide the samples without losing or repeating one" {
	recorded ours
	local all pid
	all=$(verb report trace | jq .samples)
	pid=$(verb report trace | jq '.processes[0].pid')
	{ verb report trace --time ,400ms && verb report trace --time 0.4,; } | jq -s 'map(.samples)' |
		assert_json "add == $all and min > 0"
	verb report trace --thread "$pid" | assert_json "(.threads | map(.tid)) == [$pid] and .samples <= $all"
	verb report trace --process "$pid" | jq 'del(.scope)' >by-pid.json
	verb report trace --process DOTNET | jq 'del(.scope)' | diff by-pid.json -
	run -3 verb report trace --process dotnt
	[[ $output == *"Did you mean 'dotnet'?"* ]]
	run -3 verb report trace --time 2,1
	run -3 verb report trace --metric off-cpu
	[[ $output == *--off-cpu* ]]
}

@test "a pipe gives what the file gives, without privileges" {
	recorded theirs
	# shellcheck disable=SC2002 # A pipe, not a file.
	cat trace.nettrace | with_capabilities -all "$REC_TRACE" report - >piped.txt
	"$REC_TRACE" report trace.nettrace | diff - piped.txt
}

@test "a reader that leaves early ends events quietly" {
	recorded theirs
	run -0 --separate-stderr bash -o pipefail -c '"$REC_TRACE" events trace.nettrace --all | head -n 1'
	[ "${#lines[@]}" = 1 ]
	# shellcheck disable=SC2154 # Set by run.
	[ -z "$stderr" ]
}

@test "output that cannot be written is a failure" {
	recorded theirs
	run -1 bash -c '"$REC_TRACE" info trace.nettrace >/dev/full'
	[[ $output == *"No space left"* ]]
}

@test "a cut trace gives its whole blocks and a warning" {
	recorded ours
	head -c -5 trace.nettrace >cut.nettrace
	verb info cut 2>cut.log | assert_json '.warning != null and .eventCount > 0 and .eventCount < $whole' \
		--argjson whole "$(verb info trace | jq .eventCount)"
	assert_holds cut.log 'warning: cut.nettrace: .*cut short'
}

@test "another kind of file, a newer version and a missing file are each named" {
	cd "$BATS_TEST_TMPDIR"
	echo text | gzip >packed.nettrace
	run -3 verb info packed
	[[ $output == *gzip* ]]
	printf 'Nettrace\0\0\0\0\7\0\0\0\0\0\0\0\0\0\0\0' >newer.nettrace
	run -3 verb events newer
	[[ $output == *"format version 7"* ]]
	run -3 verb report absent
	[[ $output == *"absent.nettrace: No such file"* ]]
}

record_sleep() {
	record trace --on-cpu --off-cpu -- sleep 0.3
}

@test "a sleep is reported as time off the CPU, under its call" {
	needs_recording
	isolated record_sleep
	verb report trace --metric off-cpu --top 0 | assert_json '.labels[0].name == "sleeping"
		and any(.byTotal[]; (.function | test("nanosleep")) and .weight > 290e6)'
}
