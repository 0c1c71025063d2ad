#!/usr/bin/env bats
# A user who is not root records their own processes.
# shellcheck disable=SC2034 # The harness uses RECORDER_PID.

load harness
load runtimes

setup() {
	needs_recording
	needs_dotnet 10
}

as_user() {
	become setpriv --reuid=1234 --regid=1234 --clear-groups env --chdir=/tmp -u SUDO_UID -u SUDO_GID "$@"
}

record_own_process() {
	share_programs
	start_app app setpriv --reuid=1234 --regid=1234 --clear-groups "$DOTNET" /mnt/workload.dll
	as_user /mnt/rec-trace -o - --pid "${APP_PID[app]}" --on-cpu --profile dotnet-common \
		--providers "$WORKLOAD_PROVIDERS" </dev/null >trace.nettrace 2>trace.log &
	RECORDER_PID=$!
	wait_for_recording trace
	exercise app
	tell app "split 200"
	stop_recorder
}

# Above 2, the kernel lets only root sample.
assert_sampled_if_allowed() {
	(($(</proc/sys/kernel/perf_event_paranoid) > 2)) ||
		assert_samples trace 'Program\.Main.*workload!Workload\.Split\.Heavy'
}

@test "a user's own process gives its events, stacks and samples" {
	isolated record_own_process
	assert_exact_counts app
	assert_causes_on_stacks app
	assert_sampled_if_allowed
}

record_second_of_the_name() {
	share_programs
	local user=(setpriv --reuid=1234 --regid=1234 --clear-groups)
	start_app first "${user[@]}" "$DOTNET" /mnt/workload.dll
	as_user /mnt/rec-trace -o trace.nettrace --name workload --on-cpu --providers RecTrace-Workload --live \
		</dev/null >live 2>trace.log &
	RECORDER_PID=$!
	wait_for_recording trace
	start_app second "${user[@]}" "$DOTNET" /mnt/workload.dll
	wait_until shows_event_of second
	stop_recorder
}

shows_event_of() {
	tell "$1" "events 1"
	grep -q Numbered live
}

@test "a user's new process of the name gives its events, and a note says why it has no samples" {
	isolated record_second_of_the_name
	(($(</proc/sys/kernel/perf_event_paranoid) != 2)) ||
		assert_holds trace.log "no samples or events of .*\($(jq .pid second.json)\).*Run with sudo"
}

record_own_command() {
	share_programs
	# shellcheck disable=SC2016 # The command's own shell expands these.
	(as_user /mnt/rec-trace -o own.nettrace --on-cpu --profile dotnet-common --providers RecTrace-Workload -- \
		sh -c '"$0" "$@"; true' "$DOTNET" /mnt/workload.dll "throw $THROW_COUNT" "events $NUMBERED_COUNT" "gc 3" \
		"split 200") </dev/null >answers 2>trace.log
	tail -n 1 answers >app.json
	cp /tmp/own.nettrace trace.nettrace
}

@test "a user's own command is recorded from its start, descendants included" {
	isolated record_own_command
	assert_exact_counts app
	assert_causes_on_stacks app
	assert_sampled_if_allowed
}

record_foreign_process() {
	share_programs
	start_app app "$DOTNET" /mnt/workload.dll
	(as_user /mnt/rec-trace -o - --pid "${APP_PID[app]}" --duration 500ms) </dev/null >trace.nettrace 2>trace.log ||
		echo $? >trace.status
	tell app sources-off
}

@test "for another user's process, the remedy is named" {
	isolated record_foreign_process
	assert_holds trace.log 'root|sudo'
}
