#!/usr/bin/env bats
# probe tells what a recording would hold, and how to get the rest.

load harness

setup() {
	needs_recording
	needs_dotnet
}

probe_three() {
	local name
	start_app open "$DOTNET" "$WORKLOAD_DLL"
	start_app stopped "$DOTNET" "$WORKLOAD_DLL"
	start_app closed env DOTNET_EnableDiagnostics=0 "$DOTNET" "$WORKLOAD_DLL"
	start_app native "$NATIVE"
	for name in open stopped closed; do
		echo "${APP_PID[$name]}" >$name.pid
	done
	kill -STOP "${APP_PID[stopped]}"
	wait_until grep -q '^State:.T' "/proc/${APP_PID[stopped]}/status"
	"$REC_TRACE" probe >text
	"$REC_TRACE" probe --json >json
	"$REC_TRACE" collect-linux --probe -o stdout >csv
	"$REC_TRACE" --probe -p "${APP_PID[open]}" -o one.csv
	with_capabilities -all "$REC_TRACE" probe --json >powerless.json
}

@test "it lists the .NET processes, with their version or their obstacle" {
	once probe_three
	assert_json ".runtimes | map([.pid, .version]) == [[$(<open.pid), 10], [$(<stopped.pid), 0], [$(<closed.pid), 0]] and
		(.[1].obstacle | contains(\"SIGCONT\")) and (.[2].obstacle | contains(\"DOTNET_EnableDiagnostics\"))" <json
	assert_holds text "$(<open.pid) workload +\.NET 10"
}

@test "it checks the kernel and the privileges, and gives the remedy" {
	once probe_three
	assert_json '.checks | .machine.available and .bpf.available and .kernelNames.available' <json
	assert_json '.checks.bpf | (.available | not) and (.remedy | contains("CAP_BPF"))' <powerless.json
}

@test "each remedy is a sentence" {
	once probe_three
	cat json powerless.json | assert_json '[.[].checks[].remedy | values] | length > 0 and all(test("^[A-Z].*\\.$"))' --slurp
}

@test "--probe -o writes collect-linux's table" {
	once probe_three
	diff - csv <<-EOT
		pid,processName,supportsCollectLinux
		$(<open.pid),dotnet,true
		$(<stopped.pid),dotnet,unknown
		$(<closed.pid),dotnet,unknown
	EOT
	diff <(head -n 2 csv) one.csv
}

@test "list-profiles gives the same profiles as text and as JSON" {
	diff <("$REC_TRACE" list-profiles | cut -d ' ' -f 1) <("$REC_TRACE" list-profiles --json | jq -r '.[].name')
	"$REC_TRACE" list-profiles --json | assert_json 'any(.name == "exceptions" and (.providers | contains("0x8000")))'
}

print_into_full_disk() {
	"$REC_TRACE" "$@" >/dev/full 2>full.log
}

@test "probe and list-profiles fail if their output cannot be written" {
	local verb status
	for verb in probe 'probe --json' 'probe -o stdout' list-profiles 'list-profiles --json'; do
		status=0
		# shellcheck disable=SC2086 # The verb and its options.
		isolated print_into_full_disk $verb || status=$?
		((status == 1))
		assert_holds full.log 'No space left'
	done
}
