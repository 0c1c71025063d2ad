# shellcheck shell=bash
# Secrets and rethrows through user_events, whose stacks have the runtime's native frames too.
CLIENTS_DLL=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/clients")/clients.dll
export DOTNET_SYSTEM_NET_HTTP_DISABLEURIREDACTION=1
start_app app "$DOTNET" "$WORKLOAD_DLL"
start_app clients "$DOTNET" "$CLIENTS_DLL"
# Emulation makes names late. So the methods are compiled beforehand, and the runtime's files are read for the clients.
tell app "throws 1 1"
start_recorder trace --sampler perf --dotnet-transport user-events --profile exceptions,network,database
tell clients "sql-client 1" http-secrets
has_exception() {
	"$REC_TRACE" report trace.nettrace -m exceptions >/dev/null 2>&1
}
wait_until has_exception
tell app "throws 2 2"
stop_recorder
