# shellcheck shell=bash
# What makes the kernel drop events without a word, and would do so for the whole machine.

AWKWARD=$WORKLOADS/awkward
QUICK=(--jit-symbols none)

id_of() {
	cat "/sys/kernel/tracing/events/$1/id"
}

is_relayed() {
	tell app "writes 1"
	(($(grep -c 'sys_enter_pwrite64' late.stdout) > 20))
}

# Another tool's programs: on two tracepoints they hide the records, and on a third they let them pass.
start_app tool "$AWKWARD"
tell tool "hide $(id_of syscalls/sys_enter_pwrite64)" "hide $(id_of sched/sched_process_exec)" \
	"watch $(id_of syscalls/sys_exit_pwrite64)"
record hidden "${QUICK[@]}" --perf-events 'sys_enter_pwrite64,sys_exit_pwrite64,sched_process_exec' -- "$NATIVE" "writes 100"
stop_app tool

start_app tool "$AWKWARD"
start_app app "$NATIVE"
start_recorder late "${QUICK[@]}" --perf-events 'sys_enter_pwrite64,sys_exit_pwrite64[ret > 90]' --live --pid "${APP_PID[app]}"
tell app "writes 20"
tell tool "hide $(id_of syscalls/sys_enter_pwrite64)" "hide $(id_of syscalls/sys_exit_pwrite64)"
wait_until is_relayed
tell app "writes 30"
stop_recorder
stop_app tool

# The limit falls during three recordings, as it does when the kernel finds some tool's interrupts slow.
limit=/proc/sys/kernel/perf_event_max_sample_rate
before=$(<$limit)
trap 'echo "$before" >$limit' EXIT
start_recorder bpf "${QUICK[@]}" --profile cpu-sampling --sampler bpf --pid "${APP_PID[app]}"
first=$RECORDER_PID
start_recorder perf "${QUICK[@]}" --profile cpu-sampling --sampler perf --perf-events cpu-clock/stack=0/ --pid "${APP_PID[app]}"
echo 500 >$limit
tell app "spin 500"
stop_recorder
RECORDER_PID=$first
stop_recorder
record lowered "${QUICK[@]}" --profile cpu-sampling -- "$NATIVE" "spin 500"
