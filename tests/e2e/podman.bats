#!/usr/bin/env bats
# .NET in Podman's containers on overlayfs, recorded from the host and from a container.
# shellcheck disable=SC2016,SC2034 # jq expands its own variables, and the harness reads RECORDER_PID.

load harness
load runtimes
load engines

setup() {
	needs_slow_build
	needs podman runc
	needs_recording
	needs_dotnet 10
	needs_cgroups 2
	needs_image
}

teardown() {
	remove_host_groups
}

record_from_host() {
	start_podman
	start_in_podman confined --user 1234:1234 --read-only --cap-drop all
	start_in_podman mapped --uidmap 0:100000:65536 --gidmap 0:100000:65536 --user 1000
	start_in_podman sealed --read-only --read-only-tmpfs=false
	start_in_podman bystander
	start_recorder trace --on-cpu --profile dotnet-common --providers RecTrace-Workload --container confined \
		--container "$(podman ps --quiet --filter name=mapped)" --container "$(<sealed.id)"
	work confined mapped
	tell sealed "split 100"
	tell bystander "split 50"
	podman exec confined native "chain 600" >entered.json
	stop_recorder
}

@test "from the host, by name: not root, without capabilities, with a read-only root and a private /tmp" {
	once on_host 2 record_from_host
	assert_recorded_whole confined
	view events trace RecTrace/ProcessInfo | assert_json 'any(.pid == $pid and .fields.ContainerId == $id)' \
		--slurp --argjson pid "$(<confined.pid)" --arg id "$(<confined.id)"
}

@test "from the host, by the id that podman ps prints: in a user namespace" {
	once on_host 2 record_from_host
	assert_recorded_whole mapped
}

@test "podman exec is followed, and another container is not recorded" {
	once on_host 2 record_from_host
	assert_share 95 trace '^native\t.*!link30' '!_start;.*native!main;.*!link30'
	assert_no_samples trace "^[^\t]*\t$(<bystander.pid)\t"
}

@test "with nowhere to put its socket, a runtime has whole stacks, and a note gives the remedy" {
	once on_host 2 record_from_host
	assert_samples trace "^[^\t]*\t$(<sealed.pid)\t.*!__libc_start_main;.*libcoreclr"
	assert_holds trace.log "No .NET diagnostics socket .*\($(<sealed.pid)\).*TMPDIR=/dev/shm"
}

# in_container OPTION... -- ARGUMENT...: runs the recorder in a container, with this folder as its /out.
in_container() {
	local options=()
	while [ "$1" != -- ]; do
		options+=("$1")
		shift
	done
	podman run --rm --volume "$PWD:/out" "${options[@]}" "$IMAGE" rec-trace "${@:2}"
}

# The two commands of docs/containers.md.
record_from_container() {
	start_podman
	mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
	start_in_podman app --user 1234:1234 --read-only
	local options=(--pid=container:app --privileged --)
	if [ "$1" = sidecar ]; then
		echo 1 >app.pid
	else
		options=(--pid=host --cap-drop all --cap-add 'PERFMON,BPF,SYSLOG,SYS_PTRACE,DAC_OVERRIDE'
			--security-opt seccomp=unconfined --volume /sys/kernel/tracing:/sys/kernel/tracing --)
	fi
	in_container --name recorder "${options[@]}" -o /out/trace.nettrace --container "$(head -c 12 app.id)" --on-cpu \
		--profile dotnet-common --providers RecTrace-Workload </dev/null 2>trace.log &
	RECORDER_PID=$!
	wait_for_recording trace
	work app
	podman exec app native "chain 600" >entered.json
	podman kill --signal INT recorder
	wait_for_recorder
	in_container "${options[@]}" probe --json >granted.json
	in_container -- probe --json >plain.json
	in_container --pid=host -- probe >host.txt
	in_container --pid=host --cap-add PERFMON,BPF -- probe --json >filtered.json
}

assert_recorded_from_container() {
	assert_recorded_whole app
	assert_samples trace '^native\t.*native!main;.*!link30'
	assert_holds trace.log 'CPU samples \(bpf\)'
	assert_sound trace
}

@test "from a privileged container that shares the application's PID namespace" {
	once on_host 2 record_from_container sidecar
	assert_recorded_from_container
}

@test "from a container with the host's processes, the least capabilities and a cgroup namespace" {
	once on_host 2 record_from_container least
	assert_recorded_from_container
	view events trace RecTrace/ProcessInfo |
		assert_json 'all(.fields.Cgroup == "/libpod_parent/libpod-" + $id)' --slurp --arg id "$(<app.id)"
}

@test "probe in a container names what is missing, and the flag that gives it" {
	once on_host 2 record_from_container least
	assert_json '.checks | [.machine, .bpf, .kernelNames, .otherUsers, .cgroups, .tracepoints] | all(.available)' <granted.json
	assert_json '.checks | (.hostProcesses.remedy | contains("--pid=host"))
		and (.machine.remedy | contains("--cap-add PERFMON")) and (.bpf.remedy | contains("--cap-add BPF"))
		and (.otherUsers.remedy | contains("--cap-add SYS_PTRACE"))
		and (.tracepoints.remedy | contains("-v /sys/kernel/tracing"))' <plain.json
	assert_holds host.txt 'cgroup namespace hides .* -v /sys/fs/cgroup'
	assert_json '.checks.machine | .available or (.cause | endswith("lacks a seccomp profile that allows perf_event_open"))' \
		<filtered.json
}
