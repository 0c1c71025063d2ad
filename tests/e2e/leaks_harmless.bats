#!/usr/bin/env bats
# Neither following objects nor a snapshot of the heap harms a loaded service, however the recorder ends.

load harness
load rounds

# So that every round has collections.
export DOTNET_GCgen0size=400000

setup() {
	needs_recording
	needs_dotnet "${SAFETY_RUNTIME:-10}"
}

@test "a recorder of leaks that is killed at any moment does no harm" {
	safety_rounds --profile leaks
	"$REC_TRACE" info trace.nettrace --json | assert_json '.recorded["live-objects"]'
}

@test "a snapshot that is killed at any moment does no harm" {
	ROUND_VERB=heap safety_rounds --json --top 0
	assert_json '.complete and any(.types[]; .path[0] == "static Service.Kept")' <trace.stdout
}
