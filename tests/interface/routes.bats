#!/usr/bin/env bats
# The scopes --route, --trace-id and --activity, in each verb that an earlier release had.

load frozen

setup() {
	enter_fixtures
	xz --decompress --stdout "$ROOT/tests/fixtures/routes.nettrace.xz" >routes.nettrace
}

@test "scopes of requests and activities" {
	assert_transcript routes <<-'EOF'
		rec-trace report routes.nettrace --route 'get either/{which}/{ms:int}' -m exceptions --json | jq -c .scope
		rec-trace report routes.nettrace --trace-id 0af7651916cd43dd8448eb211c80319c -n 2
		rec-trace report routes.nettrace --activity Import --json | jq -c .scope
		rec-trace info routes.nettrace --route /hang/0 --json | jq -c .scope
		rec-trace info routes.nettrace --trace-id 00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01 --json | jq -c .scope
		rec-trace info routes.nettrace --activity RecTrace-Jobs/Import --json | jq -c .scope
		rec-trace events routes.nettrace --route '/hang/{id}'
		rec-trace events routes.nettrace --trace-id 0af7651916cd43dd8448eb211c80319c --event Exception/Start
		rec-trace events routes.nettrace --activity ImportStart --event Import/Stop
		rec-trace convert routes.nettrace --route '/either/{which}/{ms}' -f chromium -o - | jq -c '[.traceEvents[] | select(.ph == "b").name]'
		rec-trace convert routes.nettrace --trace-id 0af7651916cd43dd8448eb211c80319c -f folded -o - | grep -oP 'Work\.(?!Burn|Thread)\w+' | sort -u
		rec-trace convert routes.nettrace --activity Import -f folded -o - | grep -oP 'Work\.(?!Burn|Thread)\w+' | sort -u
		rec-trace report routes.nettrace --route /either
		rec-trace report routes.nettrace --trace-id 0af7651916cd43dd8448eb211c803190
		rec-trace report routes.nettrace --trace-id 42
		rec-trace report routes.nettrace --activity Imports
		rec-trace report samples.nettrace --route /
		rec-trace report samples.nettrace --activity Import
	EOF
}
