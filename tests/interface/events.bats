#!/usr/bin/env bats
# What events prints for traces that a released rec-trace wrote.

load frozen

setup() {
	enter_fixtures
}

@test "events, as text" {
	assert_transcript events-text <<-'EOF'
		rec-trace events samples.nettrace
		rec-trace events waits.nettrace
		rec-trace events dotnet.nettrace
		rec-trace events ring.nettrace
		rec-trace events kernel.nettrace
		rec-trace events loss.nettrace
		rec-trace events shapes.nettrace
	EOF
}

@test "events --json" {
	assert_transcript events-json <<-'EOF'
		rec-trace events waits.nettrace --json
		rec-trace events dotnet.nettrace --json
		rec-trace events kernel.nettrace --json
		rec-trace events ring.nettrace --json --event RecTrace
		rec-trace events loss.nettrace --json --event RecTrace
		rec-trace events dotnet.nettrace --json --stacks | jq 'del(.fields[])' | keys
	EOF
}

@test "events --stacks" {
	assert_transcript events-stacks <<-'EOF'
		rec-trace events dotnet.nettrace --event Exception/Start --stacks
		rec-trace events dotnet.nettrace -e Contention/Start -s --json
		rec-trace events waits.nettrace -e cswitch -s --time 0.08,0.09
		rec-trace events samples.nettrace -s --time 0.3,0.306
		rec-trace events samples.nettrace --stacks | digest
		rec-trace events version-6.nettrace --stacks --json | digest
	EOF
}

@test "events --all" {
	assert_transcript events-all <<-'EOF'
		rec-trace events ring.nettrace --all
		rec-trace events loss.nettrace -a --json
		rec-trace events version-6.nettrace --all --json | digest
	EOF
}

@test "events by name and under a scope" {
	assert_transcript events-scopes <<-'EOF'
		rec-trace events dotnet.nettrace --event GC/Start --event GC/Stop
		rec-trace events dotnet.nettrace --event RecTrace-Described
		rec-trace events dotnet.nettrace --event ontention
		rec-trace events dotnet.nettrace --time 0.17,0.175
		rec-trace events waits.nettrace --process 13
		rec-trace events dotnet.nettrace --event Exception/Start --app workload
		rec-trace events waits.nettrace -p waiter --thread partner
		cat samples.nettrace | rec-trace events - -t 41
	EOF
}

@test "events by field and by duration, and in pages" {
	assert_transcript events-filters <<-'EOF'
		rec-trace events dotnet.nettrace --where 'depth>1' -w Reason=induced
		rec-trace events dotnet.nettrace -e Numbered -w 'number>=1' -w 'text != item 2'
		rec-trace events dotnet.nettrace -e Numbered -w 'half<0.5'
		rec-trace events dotnet.nettrace -w ExceptionHRESULT=0x80131509 -w '~PLANTED' --skip 1 -n 1
		rec-trace events dotnet.nettrace -w Payload=7 --limit 0
		rec-trace events dotnet.nettrace -w 'Colour!=red'
		rec-trace events dotnet.nettrace -w 'Depth>two'
		rec-trace events dotnet.nettrace -w Depth
		rec-trace events dotnet.nettrace --min-duration 1ms
		rec-trace events dotnet.nettrace -e Contention --min-duration 52us --max-duration 53us --json
		rec-trace events dotnet.nettrace -e Outer --min-duration 9ms --time 0.195,
		rec-trace events waits.nettrace -e Wait --min-duration 100ms
		rec-trace events dotnet.nettrace --process 9 --skip 1000
	EOF
}
