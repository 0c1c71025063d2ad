#!/usr/bin/env bats
# What report -m live, heap and diff print for surviving objects and snapshots.

load frozen

setup() {
	needs xz
	enter_fixtures
	local name
	for name in leaks heap-before heap-after; do
		xz -dc "$ROOT/tests/fixtures/$name.nettrace.xz" >$name.nettrace
	done
}

@test "report -m live" {
	assert_transcript live <<-'EOF'
		rec-trace report leaks.nettrace -m live --top 5
		rec-trace report leaks.nettrace -m live --top 1 --lines --json
		rec-trace diagnose leaks.nettrace --json | jq '.findings[] | select(.kind == "leak")'
		rec-trace report dotnet.nettrace -m live
		rec-trace report leaks.nettrace
	EOF
}

@test "heap, and diff of two snapshots" {
	assert_transcript heap <<-'EOF'
		rec-trace heap heap-after.nettrace --top 4
		rec-trace heap heap-after.nettrace --by retained --type Order --top 2 -p collector --json
		rec-trace heap heap-after.nettrace --by age
		rec-trace heap heap-after.nettrace -n 5
		rec-trace diagnose heap-after.nettrace --json | jq -c '.findings, (.notChecked[] | select(.kind == "gc"))'
		rec-trace heap samples.nettrace
		head -c 3000 heap-after.nettrace >cut.nettrace && rec-trace heap cut.nettrace
		rec-trace heap
		rec-trace heap --pid 2147483647 --output new.nettrace --buffersize 64
		rec-trace diff heap-before.nettrace heap-after.nettrace --top 4
		rec-trace diff heap-before.nettrace heap-after.nettrace --top 1 --fail-above 1 --json
		rec-trace diff heap-before.nettrace samples.nettrace
	EOF
}
