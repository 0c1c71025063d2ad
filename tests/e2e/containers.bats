#!/usr/bin/env bats
# .NET in containers, recorded from the host, from inside and from a sidecar.
# shellcheck disable=SC2016 # The containers' own shells expand their variables.

load harness
load runtimes

setup() {
	needs_recording
	needs_dotnet 10
}

# Not root, with a read-only /tmp and a TMPDIR of its own.
start_confined() {
	start_container confined 'mount -o remount,ro /tmp; mount -t tmpfs scratch /srv; export TMPDIR=/srv' \
		setpriv --reuid=1234 --regid=1234 --clear-groups "$DOTNET" /mnt/workload.dll
}

# exercise_and_spin NAME...: exercises them under the running recorder.
exercise_and_spin() {
	exercise "$@"
	for name; do
		tell "$name" "split 100"
	done
}

record_from_host() {
	share_programs
	start_container plain '' "$DOTNET" /mnt/workload.dll
	start_container nested '' unshare --pid --fork --mount-proc "$DOTNET" /mnt/workload.dll
	start_confined
	start_container shifted '' unshare --time --fork --monotonic=86400 --boottime=3600 \
		"$DOTNET" /mnt/workload.dll
	start_recorder trace --on-cpu --profile dotnet-common --providers "$WORKLOAD_PROVIDERS"
	start_container late '' "$DOTNET" /mnt/workload.dll
	exercise_and_spin plain nested confined shifted late
	stop_recorder
}

assert_whole() {
	assert_exact_counts "$1"
	assert_causes_on_stacks "$1"
	assert_main_thread_id "$1"
	assert_nested_activities "$1"
	assert_samples trace "Program\.Main.*workload!Workload\.Split\.Heavy.*\t$(<"$1.pid")$"
}

@test "from the host, two applications that are both pid 1, one nested twice, have their own events and names" {
	once record_from_host
	for name in plain nested; do
		assert_json '.pid == 1' <$name.json
		assert_whole $name
	done
}

@test "from the host, so has one that is not root, with a TMPDIR and a read-only /tmp" {
	once record_from_host
	assert_whole confined
}

@test "from the host, so has one that starts during the recording" {
	once record_from_host
	assert_whole late
}

@test "the events of a time namespace lie where they happened" {
	once record_from_host
	assert_whole shifted
	assert_exact_counts confined
	# The applications took turns, and each was sampled only after its events.
	view events trace | assert_json "map(select(.name == \"Numbered\") | .pid) as \$writers |
		(\$writers | index($(<shifted.pid)) > rindex($(<confined.pid)) and rindex($(<shifted.pid)) < index($(<late.pid)))" \
		--slurp
}

# record_beside ENTER...: records the confined application from where that nsenter command line leads.
record_beside() {
	share_programs
	start_confined
	local app
	app=$(innermost "${APP_PID[confined]}")
	become nsenter --target "$app" --pid "$@" /mnt/rec-trace -o - --on-cpu --profile dotnet-common \
		--providers "$WORKLOAD_PROVIDERS" </dev/null >trace.nettrace 2>trace.log &
	RECORDER_PID=$!
	wait_for_recording trace
	exercise_and_spin confined
	echo 1 >confined.pid
	kill -INT "$(innermost "$RECORDER_PID")"
	wait_for_recorder
}

@test "from inside the container" {
	isolated record_beside --mount
	assert_whole confined
}

@test "from a sidecar, which shares only the PID namespace" {
	isolated record_beside unshare --mount-proc sh -ec 'mount -t tmpfs tmp /tmp; exec "$@"' sh
	assert_whole confined
}
