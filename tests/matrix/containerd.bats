#!/usr/bin/env bats
# .NET in containerd's containers on overlayfs, on both versions of cgroups.
# shellcheck disable=SC2016,SC2034 # jq expands its own variables, and the harness reads RECORDER_PID.

load ../e2e/harness
load ../e2e/runtimes
load ../e2e/engines

setup() {
	needs containerd ctr runc
	needs_recording
	needs_dotnet 10
	needs_image
}

teardown() {
	remove_host_groups
}

start_containerd() {
	cat >/run/containerd.toml <<-END
		version = 2
		disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt",
			"io.containerd.internal.v1.tracing", "io.containerd.tracing.processor.v1.otlp"]
	END
	containerd --config /run/containerd.toml >containerd.log 2>&1 &
	wait_until test -S /run/containerd/containerd.sock
	ctr images import - <"$IMAGE_FILE"
}

# start_task NAME ID OPTION...: not as root, for which this ctr has no option.
# The host has no cpu controller to take shares.
start_task() {
	start_app "$1" ctr run --cpu-shares 0 "${@:3}" "$IMAGE" "$2" setpriv --reuid=1234 --regid=1234 --clear-groups \
		/dotnet/dotnet /app/workload.dll
	ctr tasks list | awk -v id="$2" '$1 == id { print $2 }' >"$1.pid"
	assert_on_overlayfs "$1"
}

record_tasks() {
	local long_id
	long_id=$(sha256sum <<<"as nerdctl and Kubernetes make them" | cut -c 1-64)
	start_containerd
	start_task confined confined --read-only --mount type=tmpfs,src=tmpfs,dst=/tmp,options=mode=1777
	start_task mapped "$long_id" --uidmap 0:100000:65536 --gidmap 0:100000:65536
	start_task sealed sealed --read-only --env TMPDIR=/dev/shm
	start_task bystander bystander
	start_recorder trace --on-cpu --profile dotnet-common --providers RecTrace-Workload --container confined \
		--container "containerd://$long_id" --container sealed
	work confined mapped sealed
	tell bystander "split 50"
	ctr tasks exec --exec-id entered confined native "chain 600" >entered.json
	stop_recorder

	ctr run --cpu-shares 0 --rm --with-ns pid:/proc/1/ns/pid --privileged \
		--mount "type=bind,src=$PWD,dst=/out,options=rbind" \
		"$IMAGE" recorder rec-trace -o /out/inner.nettrace --container "${long_id:0:12}" </dev/null 2>inner.log &
	RECORDER_PID=$!
	wait_for_recording inner
	tell bystander "split 50"
	cp mapped.json mapped.first
	tell mapped "split 200"
	mv mapped.first mapped.json
	ctr tasks kill --signal INT recorder
	wait_for_recorder
}

assert_tasks_recorded() {
	needs_cgroups "$1"
	isolated on_host "$1" record_tasks
	for name in confined mapped sealed; do
		assert_recorded_whole $name
	done
	assert_share 95 trace '^native\t.*!link30' '!_start;.*native!main;.*!link30'
	assert_no_samples trace "^[^\t]*\t$(<bystander.pid)\t"
	assert_samples inner "^[^\t]*\t$(<mapped.pid)\t.*!__libc_start_main;.*Program\.Main.*Split\.Heavy"
	assert_no_samples inner "^[^\t]*\t$(<bystander.pid)\t"
}

@test "on cgroups of version 2, from the host and from a container" {
	assert_tasks_recorded 2
}

@test "on cgroups of version 1, from the host and from a container" {
	assert_tasks_recorded 1
}
