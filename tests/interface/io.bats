#!/usr/bin/env bats
# What io prints for traces that a released rec-trace wrote.

load frozen

setup() {
	enter_fixtures
}

@test "io, from system calls and from a trace without I/O" {
	assert_transcript io <<-'EOF'
		rec-trace io kernel.nettrace
		rec-trace io kernel.nettrace --top 1 --json
		rec-trace io samples.nettrace
	EOF
}
