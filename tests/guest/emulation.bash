# shellcheck shell=bash
# For jobs on a distribution's kernel, whose many symbols an emulated recorder may read for longer than it holds
# samples back.

has_read_kernel_symbols() {
	[[ $(ls -l "/proc/$RECORDER_PID/fd" 2>&1) != *kallsyms* ]]
}

wait_for_kernel_symbols() {
	wait_until has_read_kernel_symbols
}
