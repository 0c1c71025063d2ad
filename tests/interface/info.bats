#!/usr/bin/env bats
# What info prints for traces that a released rec-trace wrote.

load frozen

setup() {
	enter_fixtures
}

@test "info, as text" {
	assert_transcript info-text <<-'EOF'
		rec-trace info samples.nettrace
		rec-trace info waits.nettrace
		rec-trace info dotnet.nettrace
		rec-trace info ring.nettrace
		rec-trace info kernel.nettrace
		rec-trace info loss.nettrace
		rec-trace info version-6.nettrace --top 0
		rec-trace info samples.nettrace -n 1
	EOF
}

@test "info --json" {
	assert_transcript info-json <<-'EOF'
		rec-trace info samples.nettrace --json | rows
		rec-trace info waits.nettrace --json | rows
		rec-trace info dotnet.nettrace --json --top 1 | rows
		rec-trace info ring.nettrace --json | rows
		rec-trace info kernel.nettrace --json | rows
		rec-trace info loss.nettrace --json | rows
		rec-trace info version-6.nettrace --json | rows
	EOF
}

@test "info under a scope" {
	assert_transcript info-scopes <<-'EOF'
		rec-trace info samples.nettrace --process native
		rec-trace info samples.nettrace --process native --app workload -n 1
		rec-trace info samples.nettrace -p 9 -t 9 --json | rows
		rec-trace info waits.nettrace --thread partner
		rec-trace info dotnet.nettrace --time 0.1585,0.18
		rec-trace info loss.nettrace --time ,1ms --json | rows
	EOF
}

# Which of the modules in collect-linux's trace have lines depends on the debug files of this machine.
@test "info on standard input, on a cut trace and on other recorders' traces" {
	needs xz
	assert_transcript info-inputs <<-'EOF'
		cat loss.nettrace | rec-trace info -
		head -c 55000 version-6.nettrace >cut.nettrace && rec-trace info cut.nettrace
		rec-trace info cut.nettrace --json | rows
		rec-trace info shapes.nettrace --json | rows
		xz -dc "$ROOT/tests/fixtures/collect-linux.nettrace.xz" | rec-trace info - --top 5 | sed '/^ *Lines  Module/,/^$/d'
	EOF
}
