# shellcheck shell=bash
# A trace from the real collect-linux, which says nothing when it has started: the application works until it ends.
collector=$("$ROOT/tests/workloads/dotnet-trace")
mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
DOTNET_PerfMapEnabled=1 start_app app dotnet "$WORKLOAD_DLL"
tell app "split 50" "throw 1" "gc 1"
HOME=/tmp DOTNET_EnableDiagnostics=0 become "$collector" collect-linux --process-id "${APP_PID[app]}" \
	--duration 00:00:00:08 -o theirs.nettrace </dev/null >theirs.log 2>&1 &
collector_pid=$!
until has_ended "$collector_pid"; do
	tell app "split 200" "throw 1" "gc 1"
done
wait "$collector_pid"
stop_app app
