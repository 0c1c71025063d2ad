#!/usr/bin/env bats
# The unit under a real systemd, which is process 1 of the test's namespaces and knows only the test's units.
# shellcheck disable=SC2016 # The inner shells expand their own variables.

load ../e2e/harness
load ../e2e/runtimes
load ../e2e/engines

setup() {
	needs /lib/systemd/systemd systemctl
	needs_recording
	needs_dotnet 10
	needs_cgroups 2
}

teardown() {
	remove_host_groups
}

# add_service NAME SETTING...: the workload as a unit, with FIFOs for its input and output.
add_service() {
	mkfifo "/run/$1.in" "/run/$1.out"
	printf '%s\n' '[Service]' 'ExecStart=/srv/dotnet/dotnet /srv/app/workload.dll' "StandardInput=file:/run/$1.in" \
		"StandardOutput=file:/run/$1.out" "${@:2}" >"/run/units/$1.service"
}

# systemd gets a read-only /proc/sys and /sys, and its own /dev and /var/tmp, so it can change nothing outside.
boot() {
	make_etc_private
	mount -t tmpfs programs /srv
	mkdir -p /srv/dotnet /run/units/rec-trace.service.d /sys/fs/cgroup/machine
	mount --bind "${DOTNET%/*}" /srv/dotnet
	cp -r "${WORKLOAD_DLL%/*}" /srv/app
	chmod -R a+rX /srv/app
	make -s -C "$ROOT" BUILD="$BUILD" install PREFIX=/srv SYSCONFDIR=/etc
	cp /srv/lib/systemd/system/rec-trace.service /run/units
	printf '[Service]\nStandardError=truncate:/run/recorder.log\n' >/run/units/rec-trace.service.d/log.conf
	for target in sysinit basic multi-user shutdown; do
		printf '[Unit]\nDescription=%s\n' $target >/run/units/$target.target
	done
	add_service private PrivateTmp=yes
	add_service dynamic DynamicUser=yes
	add_service strict ProtectSystem=strict ProtectHome=yes PrivateTmp=yes PrivateUsers=yes ProtectProc=invisible \
		User=nobody
	cat >/run/init <<-'END'
		mount --bind -o ro /proc/sys /proc/sys
		mount -o remount,bind,ro /sys
		umount /sys/fs/cgroup
		mount -t cgroup2 cgroup2 /sys/fs/cgroup
		mount -t tmpfs scratch /var/tmp
		mount -t tmpfs logs /var/log
		mount -t tmpfs -o mode=755 devices /dev
		mknod -m 666 /dev/null c 1 3
		mknod -m 666 /dev/zero c 1 5
		mknod -m 666 /dev/urandom c 1 9
		ln -s /run/console.log /dev/console
		cd /
		exec env -i container=test SYSTEMD_UNIT_PATH=/run/units /lib/systemd/systemd --unit=multi-user.target
	END
	: >/run/console.log
	sh -c 'echo $$ >/sys/fs/cgroup/machine/cgroup.procs
		exec unshare --cgroup --pid --fork --mount-proc sh -e /run/init' &
	wait_until test -S /run/systemd/private
	SYSTEMD_PID=$(pgrep --parent $!)
}

control() {
	nsenter --target "$SYSTEMD_PID" --pid --mount systemctl "$@"
}

# start_service NAME [VERB]: afterwards it takes commands as any workload, and NAME.pid has its pid.
start_service() {
	control "${2:-start}" --no-block "$1"
	start_app "$1" sh -c 'cat "$0.out" & exec cat >"$0.in"' "/run/$1"
	control show --value --property MainPID "$1" >"$1.pid"
}

# start_unit VERB OPTIONS
start_unit() {
	[ -z "${2:-}" ] || echo "REC_TRACE_OPTIONS=\"$2\"" >/etc/default/rec-trace
	control "$1" rec-trace
	wait_until grep -qs 'Recording started' /run/recorder.log
}

has_dumps() {
	[ "$(find /var/lib/rec-trace -maxdepth 1 -name '*.nettrace' | wc -l)" = "$1" ]
}

run_unit() {
	boot
	start_service private
	start_service dynamic
	start_unit start
	tell private "split 600"
	control reload rec-trace
	wait_until has_dumps 1
	wait_until grep -q '\.nettrace' /run/recorder.log
	cp /var/lib/rec-trace/*.nettrace reloaded.nettrace
	control is-active rec-trace

	start_unit restart "--ring 5m --on-cpu --profile dotnet-common --providers RecTrace-Workload"
	has_dumps 2
	rm /var/lib/rec-trace/*.nettrace
	start_service strict
	work private dynamic strict
	control stop rec-trace
	control show --property Result,ExecMainStatus rec-trace >stopped
	cp /var/lib/rec-trace/*.nettrace trace.nettrace
	cp /run/recorder.log trace.log
}

@test "with its own settings, reload writes a dump and keeps recording" {
	once on_host 2 run_unit
	assert_samples reloaded "^[^\t]*\t$(<private.pid)\t.*!__libc_start_main;.*Program\.Main.*Split\.Heavy"
}

@test "restart applies new options, and stop writes a last dump with the events of confined services" {
	once on_host 2 run_unit
	assert_holds stopped '^Result=success$'
	assert_holds stopped '^ExecMainStatus=0$'
	for name in private dynamic strict; do
		assert_recorded_whole $name
	done
}

is_reached() {
	"$REC_TRACE" events /var/lib/rec-trace/*.part --all --process "$(<"$1.pid")" >so-far 2>&1 && grep -q "RecTrace/Runtime " so-far
}

# The unit starts before its target, which then restarts.
follow_restart() {
	boot
	start_unit start "--rotate 1h --on-cpu --profile dotnet-common --providers RecTrace-Workload $*"
	start_service dynamic
	wait_until is_reached dynamic
	tell dynamic "split 200"
	cp dynamic.pid first.pid
	control stop dynamic
	stop_app dynamic
	start_service dynamic
	wait_until is_reached dynamic
	work dynamic
	control stop rec-trace
	cp /var/lib/rec-trace/*.nettrace trace.nettrace
	cp /run/recorder.log trace.log
}

@test "a continuous recording follows a service through a restart, by its cgroup and by its name" {
	for target in --cgroup=/system.slice/dynamic.service --name=workload; do
		isolated on_host 2 follow_restart $target
		assert_samples trace "^[^\t]*\t$(<first.pid)\t.*Program\.Main.*Split\.Heavy"
		assert_recorded_whole dynamic
		remove_host_groups
	done
}
