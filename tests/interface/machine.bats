#!/usr/bin/env bats
# The part of the interface that needs a real recording or a live process. Values differ from run to run, so these
# tests freeze names, keys and types.

load frozen

setup() {
	needs_root
	needs jq
	needs_workloads native
	cd "$BATS_TEST_TMPDIR" || return
}

# assert_isolated_transcript NAME [FUNCTION]: as assert_transcript, in new namespaces, after FUNCTION.
assert_isolated_transcript() {
	cat >commands.txt
	isolated transcript_after "${2:-true}"
	assert_frozen "$1" <transcript.txt
}

transcript_after() {
	"$1"
	transcript <commands.txt >transcript.txt
}

# event_shapes TRACE PATTERN: each kind of event whose Provider/Name matches, with the names and types of its fields.
event_shapes() {
	rec-trace events "$1" --all --json | jq --raw-output --arg pattern "$2" '"\(.provider)/\(.name)" as $name
		| select($name | test($pattern)) | [$name, (.fields | to_entries[] | "\(.key):\(.value | type)")] | join(" ")' |
		sort --unique
}

@test "the exit status of a recording" {
	assert_isolated_transcript machine-exit-status <<-'EOF'
		rec-trace -o a.nettrace --duration 100ms 2>log
		rec-trace -o a.nettrace -- sh -c 'exit 42' 2>log
		rec-trace -o a.nettrace -- sh -c 'kill -TERM $$' 2>log
		rec-trace -o a.nettrace -- ./no-such-program 2>log
		rec-trace -o - -- true 2>log >/dev/full
		with_capabilities -all "$REC_TRACE" -o a.nettrace --sampler bpf -- true 2>log
	EOF
}

record_native() {
	start_app app "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}" --on-cpu --off-cpu --off-cpu-min 10s --soft-page-faults \
		--profile syscalls --perf-events syscalls:sys_enter_pwrite64,page-faults --live=json --format folded
	tell app "spin 100" "writes 2" "faults 4"
	stop_app app
	wait_for_recorder
	record waits --off-cpu -- sleep 0.1
	record ring --ring 5s --trigger exit -- true
}

@test "a new recording's header keys, event names and fields, summary, and --live=json" {
	assert_isolated_transcript machine-recording record_native <<-'EOF'
		rec-trace info trace.nettrace --json | jq --raw-output '.version, (.header | keys[])'
		event_shapes trace.nettrace '^(RecTrace|Universal.Events|software|Microsoft-DotNETCore-SampleProfiler)/'
		event_shapes trace.nettrace '^syscalls/' | cut -d ' ' -f 1
		event_shapes waits.nettrace '^RecTrace/Wait$|cswitch'
		event_shapes ring.nettrace '^RecTrace/Trigger$'
		grep -oP '^(Recording started|Trace:|Events:|Lost:|Stacks:|Frames:|Hottest functions|Converted:)' trace.log
		jq 'select(.name == "cpu")' trace.stdout | keys
		stat -c '%a %n' trace.nettrace trace.folded
		mkdir out && rec-trace -o out -- true 2>log && ls out | sed 's/[0-9]/N/g'
	EOF
}

record_dotnet() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder trace --pid "${APP_PID[app]}" --profile gc-collect --dotnet-transport stream --live=json \
		--providers '*RecTrace-Kinds,*RecTrace-Described,System.Threading.Tasks.TplEventSource:0x80'
	tell app "gc 1" kinds
	stop_recorder
}

@test "--live=json of a collection and an activity, and probe of a .NET process" {
	needs_dotnet
	assert_isolated_transcript machine-dotnet record_dotnet <<-'EOF'
		jq 'select(.name == "GC/RestartEEStop" and .gc) | del(.stack[])' trace.stdout | keys
		jq 'select(.name == "Outer/Start")' trace.stdout | keys
		rec-trace probe --json -n workload | jq '.runtimes' | keys
		rec-trace --probe -o stdout | sed -E 's/^[0-9]+/PID/'
		rec-trace probe --output table.csv && sed -E 's/^[0-9]+/PID/' table.csv
	EOF
}

@test "the keys of probe and list-events" {
	assert_isolated_transcript machine-lists <<-'EOF'
		rec-trace probe --json | jq 'del(.checks[][])' | keys
		rec-trace probe --json | jq --raw-output '.checks | to_entries[] | [.key, (.value | keys_unsorted[])] | join(" ")'
		with_capabilities -all "$REC_TRACE" probe --json | jq .checks.bpf | keys
		rec-trace list-events 'sched:sched_process_exec'
		rec-trace list-events sched/sched_process_exec --json | rows
		rec-trace list-events --json | jq --compact-output '.[] | select(.kind == "software")'
		rec-trace list-events no-such-event 2>log
	EOF
}
