#!/usr/bin/env bats
# A trace that a released rec-trace wrote opens, whole, in every later one. Never record a fixture again: add another.
#
# version-6.nettrace is of two processes, with CPU samples at 500 Hz, waits, a tracepoint and the runtime's events. The
# .NET workload does "split 60", "throw 3" and "gc 2"; the native one does "chain 25" and "writes 5", and exits.

load harness
load verbs

setup() {
	needs_oracle
	cd "$BATS_TEST_TMPDIR" || return
	cp "$ROOT/tests/fixtures/version-6.nettrace" trace.nettrace
}

@test "version 6: TraceEvent finds the known counts, and info and report agree with it" {
	view stats trace | assert_json '.lost == 0 and .ordered and (.events | .["Universal.Events/cpu"] == 86
		and .["Universal.Events/cswitch"] == 20 and .["syscalls/sys_enter_pwrite64"] == 5
		and .["Microsoft-Windows-DotNETRuntime/Exception/Start"] == 3)'
	assert_counts_agree trace
	assert_collections_agree trace
	assert_functions_agree trace cpu cpu
}

@test "version 6: info has what the recorder says of the recording" {
	verb info trace | assert_json '.version == 6 and .warning == null and .header.MachineName == "example"
		and .endReason == "the user stopped it" and .approximateStacks == 0
		and .shortWaits == 253 and .shortWaitMs == 396.420304
		and (.processes | map([.name, .exitCode, .gc.count])) == [["dotnet", null, 2], ["native", 0, 0]]'
}

@test "version 6: report, events and convert give the known weights and fields" {
	verb report trace | assert_json '.samples == 86 and .weight == 86 * 2e6'
	verb report trace --metric off-cpu --idle | assert_json '.samples == 20 and .weight == 4882682838'
	verb events trace --event Exception/Start |
		assert_json 'map(.fields.ExceptionMessage) == [range(3) | "planted \(.)"]' --slurp
	verb events trace --event sys_enter_pwrite64 --stacks |
		assert_json 'map([.fields.pos, .stack[1]]) == [range(5) | [., "native!run_writes"]]' --slurp
	"$REC_TRACE" convert trace.nettrace --format folded --metric off-cpu -o - |
		awk '{ sum += $NF } END { exit sum != 4882682838 }'
}

@test "--process finds a dotnet process by its assembly" {
	verb report trace --process Workload | assert_json '(.processes | map(.name)) == ["dotnet"]'
}
