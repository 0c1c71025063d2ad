# shellcheck shell=bash
# This kernel has no sched_exit_tp, so a kprobe copies the stacks.
# shellcheck source=tests/e2e/waits.bash
. "$ROOT/tests/e2e/waits.bash"

record libc "$WAITS_ONLY" --sampler bpf -- "$WAITER" "libc 30"
record_hang hang --sampler bpf
