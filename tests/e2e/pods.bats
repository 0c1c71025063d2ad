#!/usr/bin/env bats
# --pod and the names of pods, with cgroups and log folders as a kubelet lays them out. tests/matrix has a real one.

load harness

setup() {
	needs_recording
}

teardown() {
	[ -z "${TOP:-}" ] || find "$TOP" -depth -type d -exec rmdir {} +
}

# use_hierarchy TYPE DRIVER
use_hierarchy() {
	local mount
	mount=$(findmnt --noheadings --list --types "$1" --options rw --output TARGET | awk '!/cpuset/ && !seen++') || true
	[ -n "$mount" ] || skip "this machine has no $1 hierarchy"
	export TOP=$mount/rec-trace-test-$$-$BATS_TEST_NUMBER DRIVER=$2
	mkdir "$TOP"
}

become_node() {
	mount -t tmpfs logs /var/log
	mkdir /var/log/{pods,containers}
}

# make_container RUN NAMESPACE POD CONTAINER: sets GROUP, and LINK to what the kubelet makes after the start.
make_container() {
	local uid id
	uid=$(md5sum <<<"$2 $3" | sed -E 's/(.{8})(.{4})(.{4})(.{4})(.{12}).*/\1-\2-\3-\4-\5/')
	id=$(sha256sum <<<"$1" | cut -c 1-64)
	GROUP=$TOP/kubepods/burstable/pod$uid/$id
	[ "$DRIVER" = cgroupfs ] ||
		GROUP=$TOP/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod${uid//-/_}.slice/cri-containerd-$id.scope
	mkdir -p "$GROUP" "/var/log/pods/$2_$3_$uid/$4"
	LINK=/var/log/containers/$3_$2_$4-$id.log
}

# Runs the workload there, as the app RUN.
start_container() {
	make_container "$@"
	# shellcheck disable=SC2016
	start_app "$1" bash -c 'echo $$ >"$0/cgroup.procs" && exec "$1"' "$GROUP" "$NATIVE"
}

# Prints the path of a recorder that runs as the DaemonSet's does under cgroup v2: it sees only its own group.
confine_recorder() {
	make_container recorder rec-trace rec-trace-x82fj rec-trace
	local capabilities
	capabilities=$(sed -n 's/^ *add: \[\(.*\)]/+\L\1/p' "$ROOT/packaging/kubernetes/daemonset.yaml")
	cat >confined <<-END
		#!/bin/sh
		echo \$\$ >"$GROUP/cgroup.procs"
		export KUBERNETES_SERVICE_HOST=192.0.2.1 REC_TRACE_MACHINE_NAME=node-1
		exec unshare --cgroup --mount sh -ec 'umount --recursive /sys/fs/cgroup; mount -t cgroup2 -o ro none /sys/fs/cgroup
			exec setpriv --inh-caps=-all --bounding-set=-all,${capabilities//, /,+} "\$0" "\$@"' "$REC_TRACE" "\$@"
	END
	chmod +x confined
	echo "$PWD/confined"
}

run_container() {
	start_container "$@"
	ln -s 0.log "$LINK"
}

# works_as APP PATTERN: whether the trace so far has samples of the app under that name.
works_as() {
	tell "$1" "spin 10"
	sleep 0.3
	"$REC_TRACE" report trace.nettrace --pod "$2" --process "${APP_PID[$1]}" --json 2>/dev/null | jq -e '.scope.count > 0' >/dev/null
}

record_rollout() {
	become_node
	run_container first shop api-7d9f-aaaaa app
	run_container proxy shop api-7d9f-aaaaa side-car
	run_container other staging api-7d9f-aaaaa app
	local recorder=$REC_TRACE
	[ "$DRIVER" = cgroupfs ] || recorder=$(confine_recorder)
	REC_TRACE=$recorder start_recorder trace --profile cpu-sampling --pod "$1"
	tell first "chain 120"
	tell proxy "split 120"
	tell other "deep 60 3"
	stop_app first
	stop_app proxy
	run_container restarted shop api-7d9f-aaaaa app
	start_container new shop api-55c8-bbbbb app
	tell new "spin 30"
	sleep "${2:-0}"
	ln -s 0.log "$LINK"
	wait_until works_as new shop/api-55c8-bbbbb/app
	wait_until works_as restarted shop/api-7d9f-aaaaa/app
	stop_recorder
}

named_pods() {
	"$REC_TRACE" report trace.nettrace --json | jq -r '.scope.pods[] | select(.container) | "\(.namespace)/\(.pod)/\(.container)"' |
		xargs
}

@test "--pod records a Deployment through a restart and a rollout, and every reader has the names" {
	use_hierarchy cgroup2 systemd
	isolated record_rollout 'shop/api-*'
	assert_samples trace '!run_chain'
	assert_samples trace '!run_split'
	assert_no_samples trace '!run_deep'
	[ "$(named_pods)" = "shop/api-55c8-bbbbb/app shop/api-7d9f-aaaaa/app shop/api-7d9f-aaaaa/side-car" ]
	local pid
	pid=$(stacks trace '!run_split' | cut -f 2 | sort -u)
	view events trace RecTrace/Pod | assert_json "map(select(.pid == $pid))[-1].fields ==
		{ Namespace: \"shop\", Pod: \"api-7d9f-aaaaa\", Container: \"side-car\" }" --slurp

	"$REC_TRACE" info trace.nettrace --json | assert_json '.header.MachineName == "node-1"'
	"$REC_TRACE" report trace.nettrace --pod '*/*/side-car' >report.txt
	assert_holds report.txt '^Scope: pod \*/\*/side-car, in shop/api-7d9f-aaaaa;'
	assert_holds report.txt 'native \[shop/api-7d9f-aaaaa/side-car\]'
	"$REC_TRACE" convert trace.nettrace --pod '*/*/side-car' --format pprof -o - | python3 "$ROOT/tests/interface/decode_pprof.py" >pprof.txt
	assert_holds pprof.txt 'run_split'
	assert_holds pprof.txt 'namespace=shop pod=api-7d9f-aaaaa container=side-car'
	assert_lacks pprof.txt 'run_chain|container=app'
}

@test "--pod takes one container of each pod, even if the kubelet names it after the checks of a new process" {
	use_hierarchy cgroup cgroupfs
	isolated record_rollout 'shop/*/app' 1.2
	assert_samples trace '!run_chain'
	assert_no_samples trace '!run_(split|deep)'
	[ "$(named_pods)" = "shop/api-55c8-bbbbb/app shop/api-7d9f-aaaaa/app" ]
}

try_absent_pods() {
	mount -t tmpfs logs /var/log
	try_recording bare "$REC_TRACE" -o bare.nettrace --pod shop/api
	become_node
	run_container app shop api-7d9f-aaaaa app
	try_recording mistyped "$REC_TRACE" -o mistyped.nettrace --pod shop/api
	"$REC_TRACE" --profile cpu-sampling --pod 'shop/web-*' --rotate 1m --duration 100ms -o awaited 2>awaited.log

	export KUBERNETES_SERVICE_HOST=192.0.2.1
	with_capabilities +sys_ptrace,+dac_override "$REC_TRACE" probe --json >powerless.json
	# shellcheck disable=SC2016
	unshare --mount sh -c 'mount -t tmpfs none /sys/fs/cgroup && exec "$0" probe --json' "$REC_TRACE" >groupless.json
	unshare --user --map-root-user "$REC_TRACE" probe --json >mapped.json || true
	# As in a pod without hostPID.
	echo $$ >"$GROUP/cgroup.procs"
	try_recording alone "$REC_TRACE" -o alone.nettrace --pod 'shop/*'
}

@test "what keeps a pod from being recorded is told with its remedy" {
	use_hierarchy cgroup2 cgroupfs
	isolated try_absent_pods
	assert_holds bare.log "the kubelet's folder /var/log/pods is not here"
	assert_holds mistyped.log "this node has no pod 'shop/api'"
	assert_holds mistyped.log '^There is shop/api-7d9f-aaaaa\.'
	compgen -G 'awaited/web_*.nettrace'
	assert_json '.checks | .pods.available and (.bpf.remedy | startswith("Add PERFMON, BPF to its securityContext"))' <powerless.json
	assert_json '.checks.cgroups.remedy | contains("hostPath")' <groupless.json
	assert_json '.checks.bpf.remedy | contains("hostUsers")' <mapped.json
	assert_holds alone.log 'set hostPID: true'
	[ "$(cat {bare,mistyped,alone}.status | xargs)" = "4 3 4" ]
}

@test "make image gives an OCI archive whose programs run, under the name that the DaemonSet has" {
	needs_slow_build
	needs busybox
	MAKEFLAGS='' flock "$BUILD" make -s -C "$ROOT" BUILD="$BUILD" image IMAGE_FILE="$PWD/image.tar" IMAGE_PROGRAMS="$(command -v jq)"
	tar --extract --file image.tar
	(cd blobs/sha256 && for blob in *; do echo "$blob  $blob"; done | sha256sum --check --quiet)
	local name manifest layer
	name=$(jq -r '.manifests[0].annotations["org.opencontainers.image.ref.name"]' index.json)
	assert_holds "$ROOT/packaging/kubernetes/daemonset.yaml" "image: $name\$"
	manifest=$(jq -r '.manifests[0].digest' index.json)
	layer=$(jq -r '.layers[0].digest' "blobs/${manifest/://}")
	mkdir root
	tar --extract --file "blobs/${layer/://}" --directory root
	env -i PATH=/usr/local/bin:/usr/bin:/bin "$(command -v chroot)" root sh -c 'rec-trace --version | jq --raw-input .' >version
	ls root/usr/share/{doc/{busybox-static,jq,libjq1,libc6}/copyright,common-licenses/{GPL-2,LGPL-2.1}}
	assert_holds version "^\"rec-trace ${name##*:}\"\$"
}
