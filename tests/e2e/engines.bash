# shellcheck shell=bash
# Real container engines, on a "host" that the test makes: namespaces, a cgroup and state of its own, and no network.
# shellcheck disable=SC2016 # jq and the inner shells expand their own variables.

export IMAGE=localhost/rec-trace-test:latest

# Sets IMAGE_FILE to an OCI archive with .NET, the workload in /app, and the recorder, from this machine's files.
needs_image() {
	local archive=$BATS_FILE_TMPDIR/image.tar fd
	[ -f "$archive" ] || build_image "$archive"
	exec {fd}<"$archive"
	export IMAGE_FILE=/proc/1/fd/$fd # The host has another /tmp.
}

build_image() {
	local home=${DOTNET%/*} runtime
	runtime=$("$DOTNET" --list-runtimes | awk '/^Microsoft.NETCore.App / { version = $2 } END { print version }')
	runtime=shared/Microsoft.NETCore.App/$runtime
	mkdir -p root/{usr/bin,dotnet,tmp,out}
	chmod 1777 root/tmp
	(cd "$home" && cp -rL --parents dotnet host "$runtime" "$OLDPWD/root/dotnet")
	cp -r "${WORKLOAD_DLL%/*}" root/app
	cp "$REC_TRACE" root/usr/bin/rec-trace
	cp "$NATIVE" /usr/bin/{env,setpriv} root/usr/bin
	{ ldd root/usr/bin/* root/dotnet/dotnet "root/dotnet/$runtime"/lib{coreclr,System.Native}.so || true; } |
		grep -oP '\s\K/\S+' | sort -u | xargs cp -L --parents --target-directory root
	chmod -R a+rX root
	"$ROOT/packaging/kubernetes/pack-image" root "$IMAGE" "$1" /usr/bin/env
	rm -r root
}

# cgroup_mount VERSION [CONTROLLER]: where this machine has mounted that hierarchy.
cgroup_mount() {
	findmnt --noheadings --first-only --types "cgroup${1#1}" --options "rw${2:+,$2}" --output TARGET
}

# The hierarchies of version 1 that a host gets.
export HOST_CONTROLLERS='devices freezer pids'

# needs_cgroups VERSION
needs_cgroups() {
	local controller
	export HOST_GROUP=rec-trace-host-$$-$BATS_TEST_NUMBER
	cgroup_mount 2 >/dev/null || skip "this machine has no cgroup2 hierarchy"
	for controller in $HOST_CONTROLLERS; do
		[ "$1" = 2 ] || cgroup_mount 1 "$controller" >/dev/null || skip "this machine has no $controller hierarchy"
	done
}

# For teardown. The last processes may still be on their way out.
remove_host_groups() {
	local top
	for top in /sys/fs/cgroup/{,*/}"${HOST_GROUP:-none}"; do
		[ ! -d "$top" ] || wait_until find "$top" -depth -type d -delete
	done
}

# on_host VERSION FUNCTION [ARGUMENT...]: inside `isolated` or `once`, runs it as process 1 of a host with cgroups of
# that version, and with an empty /run and /var/lib.
on_host() {
	local controller mounts=("$(cgroup_mount 2)") mount
	for controller in $HOST_CONTROLLERS; do
		[ "$1" = 2 ] || mounts+=("$(cgroup_mount 1 "$controller")")
	done
	for mount in "${mounts[@]}"; do
		mkdir -p "$mount/$HOST_GROUP"
		echo $$ >"$mount/$HOST_GROUP/cgroup.procs"
	done
	{
		declare -f
		echo 'set -eo pipefail; set_up_host "$1"; "${@:2}"'
	} >/tmp/host-script
	exec unshare --cgroup --net --uts --ipc bash /tmp/host-script "$@"
}

set_up_host() {
	local controller
	umount --recursive /sys/fs/cgroup
	if [ "$1" = 2 ]; then
		mount -t cgroup2 cgroup2 /sys/fs/cgroup
	else
		mount -t tmpfs cgroups /sys/fs/cgroup
		for controller in $HOST_CONTROLLERS; do
			mkdir "/sys/fs/cgroup/$controller"
			mount -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller"
		done
	fi
	mount -t tmpfs -o mode=755 run /run
	mount -t tmpfs -o mode=755 state /var/lib
}

# So that users and units can be added.
make_etc_private() {
	mkdir /run/etc /run/etc-work
	mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/etc-work etc /etc
}

start_podman() {
	cat >/run/containers.conf <<-END
		[containers]
		netns = "none"
		pids_limit = 0
		default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
		default_sysctls = []
		log_driver = "none"
		[engine]
		cgroup_manager = "cgroupfs"
		events_logger = "none"
		lock_type = "file"
		pull_policy = "never"
		runtime = "runc"
	END
	export CONTAINERS_CONF=/run/containers.conf STORAGE_DRIVER=overlay TMPDIR=/tmp
	podman load --quiet <"$IMAGE_FILE"
}

# start_in_podman NAME OPTION...: starts the workload. NAME.pid gets its pid on the host, and NAME.id its whole id.
start_in_podman() {
	start_app "$1" podman run --interactive --name "$1" --cidfile "$1.id" "${@:2}" "$IMAGE" /dotnet/dotnet /app/workload.dll
	podman inspect --format '{{.State.Pid}}' "$1" >"$1.pid"
	assert_on_overlayfs "$1"
}

assert_on_overlayfs() {
	[ "$(stat --file-system --format %T "/proc/$(<"$1.pid")/root/")" = overlayfs ] || fail "$1 is not on overlayfs"
}

# The work that assert_recorded_whole looks for.
work() {
	local name
	for name; do
		tell "$name" "events $NUMBERED_COUNT" "gc 3" "throw $THROW_COUNT" "split 200"
	done
}

# assert_recorded_whole NAME: the trace has all its events, whole and named stacks, and the lines that its PDB gives.
assert_recorded_whole() {
	local pid
	pid=$(<"$1.pid")
	assert_exact_counts "$1"
	assert_causes_on_stacks "$1"
	assert_share 95 trace "^[^\t]*\t$pid\t.*Split\.Heavy" \
		'!__libc_start_main;.*libhostfxr.*libcoreclr.*workload!Workload\.Program\.Main.*workload!Workload\.Split\.Heavy'
	view lines trace "${WORKLOAD_DLL%/*}" | assert_json '
		map(select(.pid == $pid and (.method | contains("Split.Heavy")))) |
		any(.recordedLine > 0) and all(.recordedLine == .mappedLine)' --slurp --argjson pid "$pid"
}
