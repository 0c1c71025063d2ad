#!/usr/bin/env bats
# What diff prints for traces that a released rec-trace wrote.

load frozen

setup() {
	enter_fixtures
}

@test "diff of two traces and of two times" {
	assert_transcript diff <<-'EOF'
		rec-trace diff samples.nettrace samples.nettrace -n 2 --fail-above 0
		rec-trace diff samples.nettrace --before ,0.3 --after 0.3, --top 2 --fail-above 5
		rec-trace diff samples.nettrace --before ,0.3 --after 0.3, --top 1 --fail-above 500% --per run --json | rows
		rec-trace diff ring.nettrace dotnet.nettrace --metric exceptions
		rec-trace diff waits.nettrace - -m off-cpu -n 1 --time ,0.12 -p waiter <waits.nettrace
		rec-trace diff samples.nettrace
		rec-trace diff samples.nettrace waits.nettrace -m off-cpu
		rec-trace diff samples.nettrace ring.nettrace --process native
		rec-trace diff samples.nettrace samples.nettrace --per request
		rec-trace diff samples.nettrace samples.nettrace --per day
	EOF
}
