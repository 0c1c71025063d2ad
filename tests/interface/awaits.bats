#!/usr/bin/env bats
# The metric await and its finding.

load frozen

setup() {
	enter_fixtures
	xz --decompress --stdout "$ROOT/tests/fixtures/awaits.nettrace.xz" >awaits.nettrace
}

@test "awaits by line, their callers and their finding, and a trace without them" {
	assert_transcript awaits <<-'EOF'
		rec-trace report awaits.nettrace -m await --lines -n 4
		rec-trace report awaits.nettrace -m await --tree
		rec-trace report awaits.nettrace -m await --json | keys
		rec-trace diagnose awaits.nettrace | sed '/^$/,$d'
		rec-trace report samples.nettrace -m await
	EOF
}
