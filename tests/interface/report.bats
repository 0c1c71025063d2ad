#!/usr/bin/env bats
# What report prints for traces that a released rec-trace wrote.

load frozen

setup() {
	enter_fixtures
}

@test "report of CPU samples" {
	assert_transcript report-cpu <<-'EOF'
		rec-trace report samples.nettrace
		rec-trace report samples.nettrace --metric cpu --top 0
		rec-trace report samples.nettrace -n 2
		rec-trace report samples.nettrace --json | rows
		rec-trace report ring.nettrace
		rec-trace report ring.nettrace --json --top 3 | rows
		rec-trace report version-6.nettrace -n 5
	EOF
}

@test "report of waits" {
	assert_transcript report-off-cpu <<-'EOF'
		rec-trace report waits.nettrace --metric off-cpu
		rec-trace report waits.nettrace -m off-cpu --json --top 0 | rows
		rec-trace report version-6.nettrace -m off-cpu
		rec-trace report waits.nettrace -m off-cpu --idle -n 3
		rec-trace report dotnet.nettrace -m wait -n 3
	EOF
}

@test "report of allocations, exceptions and contention" {
	assert_transcript report-dotnet <<-'EOF'
		rec-trace report dotnet.nettrace --metric alloc
		rec-trace report dotnet.nettrace --metric alloc --json | rows
		rec-trace report dotnet.nettrace --metric exceptions
		rec-trace report dotnet.nettrace --metric exceptions --json | rows
		rec-trace report dotnet.nettrace --metric contention
		rec-trace report dotnet.nettrace --metric contention --json | rows
		rec-trace report ring.nettrace --metric exceptions
	EOF
}

@test "report of an event by its name" {
	assert_transcript report-events <<-'EOF'
		rec-trace report dotnet.nettrace --metric GC/Start
		rec-trace report dotnet.nettrace --metric GC/Start --json | rows
		rec-trace report dotnet.nettrace --metric GC/Triggered
		rec-trace report dotnet.nettrace --metric Numbered
		rec-trace report kernel.nettrace --metric SoftPageFault
		rec-trace report kernel.nettrace --metric SystemCall --json -n 2 | rows
		rec-trace report loss.nettrace --metric sys_enter_pwrite64
	EOF
}

@test "report --callers" {
	assert_transcript report-callers <<-'EOF'
		rec-trace report samples.nettrace --callers Cpu.Spin
		rec-trace report samples.nettrace --callers spin
		rec-trace report samples.nettrace --callers spin --json | rows
		rec-trace report samples.nettrace --callers Split --json | rows
		rec-trace report waits.nettrace --metric off-cpu --callers schedule
	EOF
}

@test "report --callees and --tree" {
	assert_transcript report-trees <<-'EOF'
		rec-trace report samples.nettrace --callees Program.Run
		rec-trace report samples.nettrace --callees Cpu.Spin --json | rows
		rec-trace report samples.nettrace --tree --min-share 10
		rec-trace report samples.nettrace --tree --depth 2 --top 2 --json | rows
		rec-trace report dotnet.nettrace --tree --metric exceptions --lines
		rec-trace report samples.nettrace --tree --min-share much
		rec-trace report samples.nettrace --depth 2
	EOF
}

@test "report --lines and --source, of traces that hold no line" {
	assert_transcript report-lines <<-'EOF'
		rec-trace report samples.nettrace --lines -n 3
		rec-trace report samples.nettrace --lines -n 2 --process native --json | rows
		rec-trace report dotnet.nettrace --lines -n 2 --metric exceptions
		rec-trace report samples.nettrace --source Cpu.cs
		rec-trace report samples.nettrace --source Cpu.cs --callers Spin
	EOF
}

@test "report under a scope" {
	assert_transcript report-scopes <<-'EOF'
		rec-trace report samples.nettrace -n 3 --process native
		rec-trace report samples.nettrace -n 3 --process WORKLOAD
		rec-trace report samples.nettrace -n 1 --categories --app 'System.*'
		rec-trace report samples.nettrace -n 1 --categories --json
		rec-trace report samples.nettrace -n 3 -p 20 --thread 41
		rec-trace report samples.nettrace -n 3 --time 0.3,0.45
		rec-trace report samples.nettrace -n 3 --time 500ms,
		rec-trace report samples.nettrace -n 3 --time ,0.2s --json | rows
		rec-trace report waits.nettrace -n 3 -m off-cpu -p waiter -t partner
		rec-trace report waits.nettrace -n 3 -m off-cpu --time 0.11,0.12 --json | rows
		rec-trace report dotnet.nettrace -n 3 -m alloc --time 0.148,0.149
	EOF
}

@test "each verb under --root and --benchmark" {
	assert_transcript root-scopes <<-'EOF'
		rec-trace report samples.nettrace --root Split.Run --tree
		rec-trace report samples.nettrace --root un -n 1 --json | rows
		rec-trace convert samples.nettrace --root Heavy --format folded -o -
		rec-trace events dotnet.nettrace --root RuntimeEvents.Throw --stacks --event Exception/Start --limit 1
		rec-trace info samples.nettrace --root Split.Light --json | jq -c '[.samples, .scope.root]'
		rec-trace report samples.nettrace --root Nowhere
		rec-trace report samples.nettrace --root Split.Light --physical --tree
		rec-trace info samples.nettrace --physical --json | jq .scope.physical
		rec-trace events dotnet.nettrace --physical --stacks --event Exception/Start --limit 1
		rec-trace convert samples.nettrace --physical --root Light --format folded -o -
		rec-trace report samples.nettrace --benchmark
		rec-trace info samples.nettrace --benchmark
		rec-trace events samples.nettrace --benchmark
		rec-trace convert samples.nettrace --benchmark --format folded -o -
	EOF
}

@test "report on standard input, on a cut trace and on collect-linux's trace" {
	needs xz
	assert_transcript report-inputs <<-'EOF'
		cat ring.nettrace | rec-trace report - -n 2
		head -c -3 samples.nettrace >cut.nettrace && rec-trace report cut.nettrace -n 2
		xz -dc "$ROOT/tests/fixtures/collect-linux.nettrace.xz" | rec-trace report - -n 5
	EOF
}
