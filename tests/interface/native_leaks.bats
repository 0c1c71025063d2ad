#!/usr/bin/env bats
# What report -m native-live and diagnose print for native blocks.

load frozen

setup() {
	needs xz
	enter_fixtures
	xz -dc "$ROOT/tests/fixtures/native-leaks.nettrace.xz" >native-leaks.nettrace
}

@test "report -m native-live" {
	assert_transcript native-live <<-'EOF'
		rec-trace report native-leaks.nettrace -m native-live --top 4
		rec-trace report native-leaks.nettrace -m native-live --top 1 --json
		rec-trace diagnose native-leaks.nettrace --json | jq '.findings[0]'
		rec-trace events native-leaks.nettrace --event NativeAlloc --event NativeFree --limit 3
		rec-trace report dotnet.nettrace -m native-live
	EOF
}
