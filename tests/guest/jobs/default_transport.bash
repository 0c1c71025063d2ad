# shellcheck shell=bash
# No options, and tracefs is not mounted.
# shellcheck source=tests/guest/emulation.bash
. "$ROOT/tests/guest/emulation.bash"
umount /sys/kernel/tracing
start_app app "$DOTNET" "$WORKLOAD_DLL"
start_recorder trace
wait_for_runtime
tell app "gc 3" "split 200"
cp /sys/kernel/tracing/user_events_status .
stop_recorder
