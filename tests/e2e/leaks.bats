#!/usr/bin/env bats
# --profile leaks and snapshots of the heap, on a program that keeps known objects. The unit tests have the collector's
# corner cases, the rule's thresholds and the retained sizes.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtimes
load store

# The default follows the CPU's cache. The size is hexadecimal.
export DOTNET_GCgen0size=2000000

setup() {
	needs_recording
	needs_dotnet 10
	COLLECTOR=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/collector")/collector.dll
	export COLLECTOR
}

# record_leak MAJOR [VARIABLE=VALUE...]. Of 64 MB there are 640 samples, so 15 % are 3.8 standard deviations.
record_leak() {
	start_container app '' env "${@:2}" "$(host_of "$1")" "$COLLECTOR"
	start_recorder trace --profile leaks --pid "$(innermost "${APP_PID[app]}")"
	tell app "leak 64"
	stop_recorder
}

# assert_sizes TRACE
assert_sizes() {
	"$REC_TRACE" report "$1.nettrace" -m live --json --top 0 | assert_json '$app[0].leaked as $true |
		def bytes($name): [.sites[] | select(.function // "" | contains($name)) | .bytes] | add // 0;
		def near($bytes): (. / $bytes - 1 | fabs) < 0.15;
		(.sites[0] | .line == $line and .type == "System.Byte[]" and (.bytes | near($true.small)) and
			.maxAge >= $app[0].collections[0] / 2 and .maxAge <= $app[0].collections[0]) and
		(bytes("KeepLarge") | near($true.large)) and (bytes("KeepPinned") | near($true.pinned)) and
		bytes("MakeGarbage") < $true.small / 10 and (.byApplication[0].function | contains("KeepSmall"))' \
		--slurpfile app app.json \
		--argjson line "$(grep -n 'Line: small' "$ROOT/tests/workloads/collector/Leaks.cs" | cut -d: -f1)" ||
		fail "$(<app.json) $(<"$1.log") $("$REC_TRACE" report "$1.nettrace" -m live)"
}

@test "in a container, leaks of small, large and pinned objects among fifty times as much garbage have their sizes" {
	once record_leak 10
	assert_sizes trace
	assert_holds trace.log '^Next: +rec-trace report -m live trace.nettrace'
	assert_holds trace.log '^Diagnosis:'
}

@test "it forces no collection, and the trace has neither the garbage nor the ranges" {
	once record_leak 10
	view events trace | assert_json '(map(select(.name == "GC/Start")) | length > 10 and
		all(.fields.Reason | tostring | test("Induced") | not)) and (map(select(.name | test("LiveObject"))) | length > 500) and
		(map(select(.name | test("Ranges|AllocationSampled"))) == [])' --slurp
	(($(stat -c %s trace.nettrace) < 2000000))
}

@test "diagnose finds the leaks, and not the cache that turns over" {
	once record_leak 10
	"$REC_TRACE" diagnose trace.nettrace --json | assert_json '[.findings[] | select(.kind == "leak")] |
		(.[0] | .severity == "high" and (.function | contains("KeepSmall"))) and all(.function | contains(".Keep"))'
}

@test "so have they with the server and the non-concurrent collector, and on .NET 8 and 9" {
	needs_slow_build
	local variant
	for variant in '10 DOTNET_gcServer=1' '10 DOTNET_gcConcurrent=0' 8 '9 DOTNET_gcServer=1'; do
		host_of "${variant%% *}" >/dev/null || missing ".NET $variant cannot be had"
		# shellcheck disable=SC2086 # It holds several words.
		isolated record_leak $variant
		assert_sizes trace
	done
}

record_ring() {
	start_app app "$DOTNET" "$COLLECTOR"
	start_recorder ring --profile leaks --ring 200ms --pid "${APP_PID[app]}"
	tell app "leak 8" "release 0" "collect 1" "leak 64" "collect 1"
	stop_recorder
}

@test "a ring's dump has the objects that are older than it, and not those that were freed" {
	needs_slow_build
	isolated record_ring
	assert_sizes ring
}

# The runtime's buffer overflows while the recorder is stopped, with the collection that frees everything.
record_loss() {
	start_app app "$DOTNET" "$COLLECTOR"
	start_recorder trace --profile leaks --buffersize 1 --pid "${APP_PID[app]}"
	tell app "leak 2" "collect 1"
	kill -STOP "$RECORDER_PID"
	tell app "leak 16" "release 0" "collect 1"
	kill -CONT "$RECORDER_PID"
	wait_until has_noticed_loss
	stop_recorder
}

has_noticed_loss() {
	tell app "collect 1"
	"$REC_TRACE" info trace.nettrace --json 2>/dev/null | jq --exit-status '.gaps | length > 0 and
		any(.kind | test("objects-not-followed|recorder-suspended"))' >/dev/null
}

@test "lost events make no leak" {
	needs_slow_build
	isolated record_loss
	"$REC_TRACE" report trace.nettrace -m live --json | assert_json '.weight < 1000000 and (.warnings | length > 0)'
}

record_store() {
	start_store
	STORE_OPTIONS='--profile leaks' record_incident healthy 2000
	switch_on leak
	tell world "begin load $STORE_URL 0"
	record leak --profile leaks --pid "${APP_PID[store]}" --duration 4s
	tell world end
}

@test "the shop's leak is found at its line, and the healthy shop has none" {
	needs_slow_build
	needs_store
	DOTNET_GCgen0size=400000 PATIENCE_S=60 isolated record_store
	"$REC_TRACE" diagnose healthy.nettrace --json | assert_json '(.checked | index("leak")) and
		(any(.findings[]; .kind == "leak") | not)'
	"$REC_TRACE" diagnose leak.nettrace --json | assert_json '[.findings[] | select(.kind == "leak")][0] |
		IN("\(.file | sub(".*/"; "")):\(range(.line; (.lastLine // .line) + 1))"; $lines[])' \
		--argjson lines "$(guilty_lines leak)"
}

# take_snapshots MAJOR [VARIABLE=VALUE...]. Only the container has the application's files.
take_snapshots() {
	start_container app 'mount -t tmpfs app /mnt; cp "${COLLECTOR%/*}"/* /mnt' env "${@:2}" "$(host_of "$1")" /mnt/collector.dll
	tell app "orders 20000"
	"$REC_TRACE" heap -p "$(innermost "${APP_PID[app]}")" -o before.nettrace --json --top 0 >before.json 2>before.log
	tell app "orders 10000" "pages 5000"
	"$REC_TRACE" heap -n collector -o after.nettrace >after.txt 2>after.log
	tell app "sleep 0"
}

assert_orders() {
	assert_json '.complete and .pauseMs > 0 and .process == "collector" and
		(.types[] | select(.type == "Collector.Order") | .count == 20000 and .bytes == 20000 * 32 and
			.path == ["static Cache.entries", "List<Order>", "Order"]) and
		(.types[] | select(.type == "Collector.Customer") | .count == 2000 and .retainedBytes == 2000 * (24 + 1024)) and
		.roots[0].root == "static Cache.entries"' <before.json
	assert_holds after.txt 'static Archive\.entries → LinkedList<Archive\.Page> → LinkedListNode<Archive\.Page>$'
}

# bats test_tags=sanitizers
@test "a snapshot of a container's heap warns first, and has counts, retained sizes and chains from statics" {
	once take_snapshots 10
	assert_orders
	assert_holds before.log '^Warning: this pauses process'
	assert_json '.collections[2] >= 2' <app.json
	view stats before | assert_json '.lost == 0'
}

@test "diff has what grew between two snapshots" {
	once take_snapshots 10
	"$REC_TRACE" diff before.nettrace after.nettrace --json | assert_json '.types[0].type == "byte[]" and
		(.types[] | select(.type == "Collector.Order") | .countBefore == 20000 and .change == 10000 * 32)'
	run "$REC_TRACE" diff before.nettrace after.nettrace --fail-above 10
	[ "$status" = 5 ]
}

@test "so it is on .NET 8 and 9, and with the server collector" {
	needs_slow_build
	host_of 8 >/dev/null && host_of 9 >/dev/null || missing ".NET 8 and 9 cannot be had"
	isolated take_snapshots 8 DOTNET_gcServer=1
	assert_orders
	isolated take_snapshots 9
	assert_orders
}

# The first snapshot lets the runtime make its own objects for sessions, and the second drop what only that needed.
compare_with_gcdump() {
	start_app app "$DOTNET" "$COLLECTOR"
	tell app "orders 20000" "pages 5000"
	for _ in 1 2 3; do
		"$REC_TRACE" heap -p "${APP_PID[app]}" -o heap.nettrace --json --top 0 >heap.json 2>heap.log
	done
	DOTNET_EnableDiagnostics=0 "$GCDUMP" report -p "${APP_PID[app]}" >gcdump.txt
}

@test "counts agree with dotnet-gcdump" {
	GCDUMP=$("$ROOT/tests/workloads/dotnet-trace" dotnet-gcdump) || missing "dotnet-gcdump cannot be had"
	GCDUMP=$GCDUMP isolated compare_with_gcdump
	tr -d , <gcdump.txt | assert_json '$ours[0] as $heap | split("\n") |
		def theirs($pattern): [.[] | capture("^ *\\d+ +(?<count>\\d+)  " + $pattern) | .count | tonumber] | add;
		def ours($pattern): [$heap.types[] | select(.type | test("^" + $pattern)) | .count] | add;
		theirs("Collector.Order ") == ours("Collector.Order$") and theirs("Collector.Customer ") == 2000 and
		theirs(".*LinkedListNode<Collector") == ours(".*LinkedListNode<Collector") and
		(theirs("System.Byte\\[\\] ") - ours("byte\\[\\]") | fabs) <= 10 and
		(theirs("") - $heap.count | fabs) < $heap.count / 100' \
		--raw-input --slurp --slurpfile ours heap.json
}

refuse_snapshots() {
	start_app native "$NATIVE"
	start_app closed env DOTNET_EnableDiagnostics=0 "$DOTNET" "$COLLECTOR"
	try_recording native "$REC_TRACE" heap -o native.nettrace -p "${APP_PID[native]}"
	try_recording closed "$REC_TRACE" heap -o closed.nettrace -p "${APP_PID[closed]}"
	kill -STOP "${APP_PID[closed]}"
	wait_until grep -q '^State:.T' "/proc/${APP_PID[closed]}/status"
	try_recording stopped "$REC_TRACE" heap -o stopped.nettrace -p "${APP_PID[closed]}"
}

@test "a process that cannot give a snapshot is refused with the reason, and no file changes" {
	isolated refuse_snapshots
	assert_holds native.log 'has no \.NET runtime'
	assert_holds closed.log 'DOTNET_EnableDiagnostics=0'
	assert_holds stopped.log 'is stopped'
	[ "$(cat native.status closed.status stopped.status | paste -sd,)" = 3,4,1 ]
	[ "$(sort -u ./*.nettrace)" = "an earlier trace" ]
}
