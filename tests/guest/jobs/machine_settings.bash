# shellcheck shell=bash
# Settings of the whole machine, which only a guest may have changed under it.

# with_setting FILE VALUE COMMAND...
with_setting() {
	local before status=0
	before=$(<"$1")
	echo "$2" >"$1"
	"${@:3}" || status=$?
	echo "$before" >"$1"
	return "$status"
}

record bpf --sampler bpf -- "$NATIVE" "chain 300" "system-calls 200"
with_setting /proc/sys/kernel/kptr_restrict 2 record hidden -- "$NATIVE" "system-calls 300"
with_setting /sys/devices/system/cpu/cpu1/online 0 record offline -- "$NATIVE" "chain 300"
with_setting /proc/sys/kernel/perf_event_paranoid 2 \
	try_recording paranoid with_capabilities -all "$REC_TRACE" -o paranoid.nettrace --duration 1

# Without CAP_SYS_ADMIN the recorder cannot mount tracefs again.
umount /sys/kernel/tracing
try_recording tracefs with_capabilities +perfmon,+bpf,+ipc_lock,+sys_ptrace,+syslog \
	"$REC_TRACE" -o tracefs.nettrace --duration 1 --dotnet-transport user-events
