#!/usr/bin/env bats
# What metrics, processes and startup print.

load frozen

setup() {
	needs xz
	enter_fixtures
	xz -dc "$ROOT/tests/fixtures/started.nettrace.xz" >started.nettrace
}

@test "metrics" {
	assert_transcript metrics <<-'EOF'
		rec-trace metrics started.nettrace
		rec-trace metrics started.nettrace --name price --top 1 --json | rows
		rec-trace timeline started.nettrace --interval 100ms
		rec-trace metrics samples.nettrace
	EOF
}

@test "processes" {
	assert_transcript processes <<-'EOF'
		rec-trace processes started.nettrace
		rec-trace processes started.nettrace --top 1
		rec-trace processes loss.nettrace --json | rows
	EOF
}

@test "startup" {
	assert_transcript startup <<-'EOF'
		rec-trace startup started.nettrace --top 2
		rec-trace startup started.nettrace --ready Collection/Start --json | jq '(.jitByAssembly, .loadingByAssembly, .byLine, .waits) |= .[:1]' | rows
		rec-trace startup samples.nettrace
	EOF
}
