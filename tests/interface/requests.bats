#!/usr/bin/env bats
# What requests says of traces that have none. tests/e2e/request_time.bats has its answers.

load frozen

setup() {
	enter_fixtures
}

@test "requests of a trace without them" {
	assert_transcript requests <<-'EOF'
		rec-trace requests samples.nettrace
		rec-trace requests dotnet.nettrace --json --top 3
		rec-trace requests dotnet.nettrace -n x
		rec-trace requests dotnet.nettrace --steps
	EOF
}
