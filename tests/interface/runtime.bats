#!/usr/bin/env bats
# What gc, jit and timeline print.

load frozen

setup() {
	needs xz
	enter_fixtures
	xz -dc "$ROOT/tests/fixtures/collector.nettrace.xz" >collector.nettrace
}

@test "gc" {
	assert_transcript gc <<-'EOF'
		rec-trace gc dotnet.nettrace
		rec-trace gc dotnet.nettrace --json | rows
		rec-trace gc collector.nettrace --top 3
		rec-trace gc collector.nettrace -n 1 --time 1,
		rec-trace gc waits.nettrace
	EOF
}

@test "jit" {
	assert_transcript jit <<-'EOF'
		rec-trace jit collector.nettrace --top 4
		rec-trace jit collector.nettrace -n 1 --json | jq '.methods |= .[:2]' | rows
		rec-trace jit waits.nettrace
	EOF
}

@test "timeline" {
	assert_transcript timeline <<-'EOF'
		rec-trace timeline collector.nettrace
		rec-trace timeline collector.nettrace --interval 1s --table
		rec-trace timeline collector.nettrace --interval 1s --json | jq '.counters |= .[:2]' | rows
		rec-trace timeline waits.nettrace
		rec-trace timeline collector.nettrace --interval 10us
	EOF
}
