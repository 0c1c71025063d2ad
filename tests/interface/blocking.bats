#!/usr/bin/env bats
# The verbs locks and threadpool.

load frozen

setup() {
	enter_fixtures
}

@test "locks" {
	assert_transcript locks <<-'EOF'
		rec-trace locks dotnet.nettrace
		rec-trace locks dotnet.nettrace --json --top 1 | rows
		rec-trace locks waits.nettrace -n 1
		rec-trace locks samples.nettrace
	EOF
}

@test "threadpool" {
	assert_transcript threadpool <<-'EOF'
		rec-trace threadpool dotnet.nettrace
		rec-trace threadpool dotnet.nettrace --json --top 1 --interval 1s | rows
		rec-trace threadpool waits.nettrace -n 1
		rec-trace threadpool samples.nettrace
	EOF
}
