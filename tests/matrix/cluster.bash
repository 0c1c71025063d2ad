# shellcheck shell=bash
# A Kubernetes cluster of one node, with its state in the current folder. It has namespaces and cgroups of its own, and
# no route out.

needs_cluster() {
	needs_root
	needs containerd ctr runc openssl ip busybox micromamba
	[ -x /usr/lib/cni/ptp ] || missing "containernetworking-plugins is not installed"
	local package
	for package in kubernetes-node=1.34 kubernetes-server=1.34 kubernetes-client=1.34 etcd=3 rclone=1; do
		PATH=$("$ROOT/tests/workloads/conda-prefix" "${package/=/-}" "$package")/bin:$PATH
	done
}

# Prints the folder of this process's group in each hierarchy.
own_cgroups() {
	local controllers path mount
	while IFS=: read -r _ controllers path; do
		if [ -n "$controllers" ]; then
			mount=$(findmnt --noheadings --first-only --types cgroup --options "$controllers" --output TARGET)
		else
			mount=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)
		fi
		[ -z "$mount" ] || echo "$mount${path%/}"
	done </proc/self/cgroup
}

# in_cluster FUNCTION [ARGUMENT...]: as `isolated`, on the node of a running cluster.
in_cluster() {
	local group status=0 groups
	mapfile -t groups < <(own_cgroups)
	groups=("${groups[@]/%//rec-trace-cluster-$BASHPID}")
	mkdir "${groups[@]}"
	(
		for group in "${groups[@]}"; do
			[ ! -f "$group/cpuset.cpus" ] || cp "$group"/../cpuset.{cpus,mems} "$group"
			echo "$BASHPID" >"$group/cgroup.procs"
		done
		{
			declare -f
			echo 'set -eo pipefail; make_tmp_private; confine_node; start_cluster; "$@"'
		} >node.bash
		exec timeout --signal=KILL "${CLUSTER_LIFE_S:-900}" \
			unshare --pid --fork --kill-child --mount-proc --net --uts --ipc --cgroup bash node.bash "$@" 3>&- </dev/null
	) || status=$?
	wait_until find "${groups[@]}" -depth -type d -exec rmdir {} +
	return "$status"
}

# The kubelet sets six sysctls of the whole machine unless they have its values already (setupKernelTunables), so it
# is shown files that do. The cgroups are mounted afresh, which puts our own at the top.
confine_node() {
	local setting target type options folder mounts
	mount --bind /proc/sys /proc/sys
	mount --bind /proc/sys/net /proc/sys/net
	mount -o remount,bind,ro /proc/sys
	mkdir sysctls
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		target=${setting%=*}
		echo "${setting#*=}" >"sysctls/${target##*/}"
		mount --bind "sysctls/${target##*/}" "/proc/sys/$target"
	done

	mounts=$(findmnt --noheadings --list --types cgroup,cgroup2 --output TARGET,FSTYPE,FS-OPTIONS)
	umount --recursive /sys
	mount -t sysfs sysfs /sys
	mount -o remount,bind,ro /sys
	mount -t tracefs tracefs /sys/kernel/tracing
	mount -t tmpfs cgroups /sys/fs/cgroup
	while read -r target type options; do
		mkdir -p "$target"
		mount -t "$type" -o "$options" "$type" "$target"
	done <<<"$mounts"
	if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
		mkdir /sys/fs/cgroup/node
		xargs -n 1 </sys/fs/cgroup/cgroup.procs | grep -vx 0 >/sys/fs/cgroup/node/cgroup.procs
	fi

	mount -t tmpfs run /run
	for folder in /var/log /var/lib; do
		mkdir -p "node$folder"
		mount --bind "node$folder" "$folder"
	done
	mount --make-rshared /
	hostname node-1
	ip link set lo up
	ip address add "$NODE_ADDRESS/32" dev lo
}

export NODE_ADDRESS=10.77.0.1

start_containerd() {
	mkdir cni
	cat >cni/pods.conflist <<-END
		{ "cniVersion": "0.4.0", "name": "pods", "plugins": [{ "type": "ptp",
		  "ipam": { "type": "host-local", "subnet": "10.77.1.0/24", "routes": [{ "dst": "$NODE_ADDRESS/32" }] } }] }
	END
	cat >containerd.toml <<-END
		version = 2
		disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs",
			"io.containerd.snapshotter.v1.btrfs", "io.containerd.snapshotter.v1.devmapper",
			"io.containerd.snapshotter.v1.zfs", "io.containerd.tracing.processor.v1.otlp"]
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/pause:1"
		restrict_oom_score_adj = true
		disable_apparmor = true
		cni = { bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni" }
	END
	containerd --config containerd.toml &>containerd.log &
	wait_until test -S /run/containerd/containerd.sock
	mkdir -p pause/bin
	cc -static -x c -o pause/bin/pause - <<<$'#include <unistd.h>\nvoid quit(int signal) { _exit(0); }
		#include <signal.h>\nint main(void) { signal(SIGTERM, quit); for (;;) pause(); }'
	import_folder pause localhost/pause:1 /bin/pause
}

import_image() {
	ctr --namespace k8s.io images import "$1" >/dev/null
}

# import_folder ROOT NAME:TAG ENTRYPOINT
import_folder() {
	"$ROOT/packaging/kubernetes/pack-image" "$1" "$2" "$1.tar" "$3"
	import_image "$1.tar"
}

start_control_plane() {
	local token
	token=$(openssl rand -hex 16)
	echo "$token,admin,admin,system:masters" >tokens.csv
	openssl genrsa -out accounts.key 2048 2>/dev/null
	export KUBECONFIG=$PWD/kubeconfig KUBECACHEDIR=$PWD/kubectl-cache
	cat >"$KUBECONFIG" <<-END
		{ "apiVersion": "v1", "kind": "Config", "current-context": "test",
		  "clusters": [{ "name": "test", "cluster": { "server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": true } }],
		  "users": [{ "name": "admin", "user": { "token": "$token" } }],
		  "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "admin" } }] }
	END
	etcd --data-dir etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
		--listen-peer-urls http://127.0.0.1:2380 &>etcd.log &
	kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certificates --advertise-address "$NODE_ADDRESS" \
		--token-auth-file tokens.csv --authorization-mode RBAC --allow-privileged --service-cluster-ip-range 10.77.2.0/24 \
		--service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
		--service-account-issuer https://127.0.0.1:6443 --kubelet-preferred-address-types InternalIP &>apiserver.log &
	eventually kubectl get --raw /readyz
	kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
		--flex-volume-plugin-dir "$PWD/volume-plugins" --root-ca-file certificates/apiserver.crt \
		--controllers daemonset,deployment,replicaset,serviceaccount,root-ca-cert-publisher,garbagecollector,nodelifecycle \
		&>controllers.log &
	kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 &>scheduler.log &
}

start_kubelet() {
	mkdir static-pods
	: >resolv.conf
	cat >kubelet.yaml <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
		authorization: { mode: AlwaysAllow }
		cgroupDriver: cgroupfs
		protectKernelDefaults: true
		makeIPTablesUtilChains: false
		failSwapOn: false
		oomScoreAdj: $(</proc/self/oom_score_adj)
		imageGCHighThresholdPercent: 100
		evictionHard: { memory.available: 1Mi }
		resolvConf: $PWD/resolv.conf
		staticPodPath: $PWD/static-pods
		volumePluginDir: $PWD/volume-plugins
	END
	kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip "$NODE_ADDRESS" &>kubelet.log &
}

# eventually COMMAND...: as wait_until, for commands that are too dear to repeat at once.
eventually() {
	local deadline=$((SECONDS + 4 * PATIENCE_S))
	until "$@" &>eventually.log; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*: $(<eventually.log)" || return
		sleep 1
	done
}

start_cluster() {
	start_containerd
	start_control_plane
	start_kubelet
	eventually kubectl wait --for condition=Ready node/node-1
}

# The image of shop.yaml: the workloads, the .NET runtime and the libraries that they need.
import_shop() {
	local runtime host=${DOTNET%/*}
	runtime=$(find "$host/shared/Microsoft.NETCore.App" -mindepth 1 -maxdepth 1 | sort --version-sort | tail -n 1)
	mkdir -p shop/{app,bin,tmp,dotnet/shared/Microsoft.NETCore.App}
	cp -r "$WORKLOADS"/dotnet/*.{dll,json,pdb,so} "$NATIVE" shop/app
	cp -rL "$DOTNET" "$host/host" shop/dotnet
	cp -rL "$runtime" shop/dotnet/shared/Microsoft.NETCore.App
	ldd "$DOTNET" "$NATIVE" "$runtime"/lib{coreclr,clrjit,System.Native}.so | grep -Po '\s\K/\S+' | sort -u |
		xargs cp --parents --dereference --target-directory=shop
	cp /bin/busybox shop/bin
	ln -s busybox shop/bin/sh
	ln -s busybox shop/bin/sleep
	chmod -R a+rX shop
	import_folder shop localhost/shop:1 /bin/busybox
}
