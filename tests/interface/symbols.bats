#!/usr/bin/env bats
# --symbols and symbolize. What they add to a fixture depends on the machine's own debug files, so it is not frozen.

load frozen

setup() {
	enter_fixtures
}

@test "--symbols and symbolize" {
	mkdir empty out
	assert_transcript symbols <<-'EOF'
		rec-trace report dotnet.nettrace --symbols empty --metric exceptions --lines --json | jq .warnings
		rec-trace info samples.nettrace --symbols empty --symbols out --json | jq -c '.lines[] | select(.module == "workload")'
		rec-trace events loss.nettrace --symbols empty --event Lost
		rec-trace convert dotnet.nettrace --symbols empty -f folded -o - -m contention | wc -l
		rec-trace symbolize loss.nettrace --symbols empty 2>&1 | tail -n 1
		rec-trace symbolize loss.nettrace --output out 2>&1 | tail -n 1
		rec-trace symbolize - -o - <loss.nettrace 2>/dev/null | rec-trace info - --json | jq .lost
		rec-trace symbolize loss.nettrace -o loss.nettrace
		rec-trace symbolize shapes.nettrace
		rec-trace symbolize
		rec-trace report samples.nettrace --symbols missing
		rec-trace report samples.nettrace --symbols debuginfod
	EOF
}
