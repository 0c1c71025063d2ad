#!/usr/bin/env bats
# What diagnose prints for traces that a released rec-trace wrote.

load frozen

setup() {
	enter_fixtures
}

@test "diagnose" {
	assert_transcript diagnose <<-'EOF'
		rec-trace diagnose samples.nettrace
		rec-trace diagnose samples.nettrace --json | rows
		rec-trace diagnose samples.nettrace --brief
		rec-trace diagnose waits.nettrace --brief
		rec-trace diagnose dotnet.nettrace --brief
		rec-trace diagnose killed.nettrace --brief
	EOF
}
