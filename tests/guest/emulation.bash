# shellcheck shell=bash
# Waits for what takes longer under emulation than the recorder allows for it.

has_managed_names() {
	tell app "split 20"
	[[ $("$REC_TRACE" report trace.nettrace --top 0 2>&1) == *Program.Main* ]]
}

# A runtime may start its sessions after the recorder has stopped waiting. It lists its older methods last.
wait_for_runtime() {
	wait_until has_managed_names
}

# A distribution's kernel has so many symbols that reading them may outlast the time for which samples are held back.
has_read_kernel_symbols() {
	[[ $(ls -l "/proc/$RECORDER_PID/fd" 2>&1) != *kallsyms* ]]
}

wait_for_kernel_symbols() {
	wait_until has_read_kernel_symbols
}

# shellcheck disable=SC2034 # These are for the jobs.
UNPRIVILEGED=(setpriv --inh-caps=-all --bounding-set=-all)
# shellcheck disable=SC2034
read -ra SAMPLERS <<<"${GUEST_SAMPLERS:-bpf perf}"

# Like start_recorder, with no capabilities. It can record the processes that have none either.
start_unprivileged_recorder() {
	: >"$1.log"
	become "${UNPRIVILEGED[@]}" "$REC_TRACE" -o "$1.nettrace" "${@:2}" </dev/null >"$1.stdout" 2>"$1.log" &
	RECORDER_PID=$!
	wait_for_recording "$1"
}
