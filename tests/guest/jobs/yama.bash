# shellcheck shell=bash
# Ubuntu's default: only its ancestors may read a process's memory.
# shellcheck source=tests/guest/emulation.bash
. "$ROOT/tests/guest/emulation.bash"

trap 'echo 0 >/proc/sys/kernel/yama/ptrace_scope' EXIT
echo 1 >/proc/sys/kernel/yama/ptrace_scope
"${UNPRIVILEGED[@]}" "$REC_TRACE" probe --json >probe.json || true

# Optimised, the chain's methods keep no frame pointer.
export DOTNET_TieredCompilation=0
start_app app "${UNPRIVILEGED[@]}" "$DOTNET" "$WORKLOAD_DLL"
start_app unmapped "${UNPRIVILEGED[@]}" env DOTNET_EnableWriteXorExecute=0 "$DOTNET" "$WORKLOAD_DLL"
tell app "chain 1"
start_unprivileged_recorder trace --profile cpu-sampling --pid "${APP_PID[app]}"
wait_for_runtime
tell app "chain 2000"
stop_recorder

start_unprivileged_recorder denied --profile cpu-sampling,thread-time --pid "${APP_PID[unmapped]}"
tell unmapped "chain 300"
stop_recorder
