#!/usr/bin/env bats
# Under a flood, every event is written or counted, and the CPU samples are not displaced.

load harness

setup() {
	needs_recording
}

# assert_accounted PROVIDER/EVENT COUNT. A recorder that is held up loses CPU samples too, which count in the total.
assert_accounted() {
	local samples
	view events trace RecTrace/Lost >losses
	view stats trace | assert_json "(\$losses | map(.fields.Count) | add // 0) == .lost" --slurpfile losses losses
	samples=$(jq --slurp 'map(.fields | select(.Source == "CPU samples").Count) | add // 0' losses)
	view stats trace | assert_json ".ordered and .events[\"$1\"] > 0 and .events[\"$1\"] + .lost - $samples == $2"
}

assert_spinner_sampled() {
	assert_cpu_time "$(stacks trace "$(main_thread spinner)" | awk -F '\t' '{ ms += $5 } END { print ms }')" \
		"the spinner's sampled time" <spinner.json
}

# flood_beside_a_spinner COMMAND OPTION...: the application is running already.
flood_beside_a_spinner() {
	start_app spinner "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}" --pid "${APP_PID[spinner]}" --profile cpu-sampling "${@:2}"
	send spinner "spin 1000"
	tell app "$1"
	read -r -t "$PATIENCE_S" -u "${APP_OUTPUT[spinner]}" answer
	echo "$answer" >spinner.json
	stop_recorder
}

record_system_call_flood() {
	start_app app "$NATIVE"
	flood_beside_a_spinner "writes 100000" --buffersize 2 --perf-events syscalls:sys_enter_pwrite64/stack=32768/
}

@test "a flood of system calls: written + lost = produced, and samples match CPU time" {
	isolated record_system_call_flood
	assert_accounted syscalls/sys_enter_pwrite64 100000
	view stats trace | assert_json '.lost > 0'
	assert_holds trace.log '^Lost: .*\d'
	assert_spinner_sampled
}

record_loss_at_the_end() {
	start_app app "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}" --buffersize 1 --perf-events syscalls:sys_enter_pwrite64
	kill -STOP "$RECORDER_PID"
	tell app "writes 5000"
	kill -CONT "$RECORDER_PID"
	stop_recorder
}

@test "losses that no later record reports are counted too" {
	(($(uname -r | cut -d . -f 1) >= 6)) || skip "the kernel tells them from Linux 6.0"
	isolated record_loss_at_the_end
	assert_accounted syscalls/sys_enter_pwrite64 5000
	view stats trace | assert_json '.lost > 4000'
}

record_dotnet_flood() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	flood_beside_a_spinner "events 1000000" --buffersize 2 --providers 'RecTrace-Workload:*:4'
}

@test "a million .NET events beside a spinner: written + lost = produced, and samples match CPU time" {
	needs_dotnet
	isolated record_dotnet_flood
	assert_accounted RecTrace-Workload/Numbered 1000000
	assert_spinner_sampled
}
