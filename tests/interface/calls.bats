#!/usr/bin/env bats
# What calls prints.

load frozen

setup() {
	enter_fixtures
}

@test "calls, and a trace without them" {
	assert_transcript calls <<-'EOF'
		rec-trace calls calls.nettrace -n 3
		rec-trace calls calls.nettrace --top 1 --json | jq --compact-output '(.. | .file? | strings) |= sub(".*/"; "") | .slowest[].stack |= .[:2]'
		rec-trace calls samples.nettrace
	EOF
}
