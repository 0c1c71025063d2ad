#!/usr/bin/env bats
# The verbs on a trace from dotnet-trace collect-linux.

load guest
load ../e2e/verbs

@test "collect-linux: info counts events and collections as TraceEvent does" {
	guest_results collect_linux
	assert_counts_agree theirs
	assert_collections_agree theirs
}

@test "collect-linux: report weighs every function as TraceEvent does" {
	guest_results collect_linux
	assert_functions_agree theirs cpu cpu
	verb report theirs --metric exceptions | assert_json '.labels[0].name == "System.InvalidOperationException"'
}
