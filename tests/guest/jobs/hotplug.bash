# shellcheck shell=bash
# CPU 1 comes online during the recordings. Later it goes and returns at once. After each, work runs on it alone.
# shellcheck source=tests/guest/emulation.bash
. "$ROOT/tests/guest/emulation.bash"

ONLINE=/sys/devices/system/cpu/cpu1/online
trap 'echo 1 >$ONLINE; echo 2 >/proc/sys/kernel/perf_event_paranoid' EXIT
# Most of an emulated workload's time is in the kernel, which this lets its own user see.
echo 1 >/proc/sys/kernel/perf_event_paranoid

# has_reached NAME COUNT
has_reached() {
	(($(tr -d '\0' <"$1.nettrace" | grep -ao cpus-reached-late | wc -l) >= $2))
}

# work LIBRARY
work() {
	local app
	for app in "${APP_PID[@]}"; do
		taskset --all-tasks --pid 2 "$app" >/dev/null
	done
	tell native "chain 100" "plugin 800 $WORKLOADS/lib$1.so" "writes 25"
	tell waiter "libc 15"
	[ -z "${APP_PID[app]:-}" ] || tell app "events 25"
}

echo 0 >$ONLINE
start_app native "${UNPRIVILEGED[@]}" "$NATIVE"
start_app waiter "$WORKLOADS/waiter"
recorders=()
for sampler in "${SAMPLERS[@]}"; do
	start_recorder "$sampler" --sampler "$sampler" --profile cpu-sampling,thread-time --frequency 250 --jit-symbols none \
		--perf-events sys_enter_pwrite64 --pid "${APP_PID[native]}" --pid "${APP_PID[waiter]}"
	recorders+=("$RECORDER_PID")
done
start_unprivileged_recorder own --profile cpu-sampling --frequency 250 --jit-symbols none --pid "${APP_PID[native]}"
recorders+=("$RECORDER_PID")
names=("${SAMPLERS[@]}")
if [ -e /sys/kernel/tracing/user_events_data ]; then
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	start_recorder dotnet --dotnet-transport user-events --providers RecTrace-Workload --pid "${APP_PID[app]}"
	recorders+=("$RECORDER_PID") names+=(dotnet)
fi

echo 1 >$ONLINE
for name in "${names[@]}" own; do
	wait_until has_reached "$name" 1
done
work first

# No recorder sees it offline.
kill -STOP "${recorders[@]}"
echo 0 >$ONLINE
echo 1 >$ONLINE
kill -CONT "${recorders[@]}"
for name in "${names[@]}"; do
	wait_until has_reached "$name" 2
done
work second

for RECORDER_PID in "${recorders[@]}"; do
	stop_recorder
done
