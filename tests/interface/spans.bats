#!/usr/bin/env bats
# The verb spans, and spans as a scope.

load frozen

setup() {
	enter_fixtures
	xz --decompress --stdout "$ROOT/tests/fixtures/spans.nettrace.xz" >spans.nettrace
}

@test "spans by name and by a field" {
	assert_transcript spans <<-'EOF'
		rec-trace spans spans.nettrace
		rec-trace spans spans.nettrace --json | keys
		rec-trace spans spans.nettrace --by size --top 1
		rec-trace spans spans.nettrace --by sise
		rec-trace spans spans.nettrace --by tenant -n 1
		rec-trace spans spans.nettrace --activity fetch -n 1
		rec-trace report spans.nettrace --activity Depot.Steps/crunch -n 1
		rec-trace report spans.nettrace --activity crunsh
		rec-trace report spans.nettrace --trace-id 0af7651916cd43dd8448eb211c80319c
		rec-trace spans dotnet.nettrace
		rec-trace spans samples.nettrace
		rec-trace --spans 'a*b' --pid 2147483647
		rec-trace --spans '' --pid 2147483647
		rec-trace --spans Shop --providers Microsoft-Diagnostics-DiagnosticSource --pid 2147483647
		rec-trace --trigger 'activity:>2s' --pid 2147483647
	EOF
}
