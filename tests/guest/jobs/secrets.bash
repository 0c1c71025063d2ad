# shellcheck shell=bash
# Secrets and rethrows through user_events, whose stacks have the runtime's native frames too.
CLIENTS_DLL=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/clients")/clients.dll
export DOTNET_SYSTEM_NET_HTTP_DISABLEURIREDACTION=1
start_app app "$DOTNET" "$WORKLOAD_DLL"
start_app clients "$DOTNET" "$CLIENTS_DLL"
start_recorder trace --sampler perf --dotnet-transport user-events --profile exceptions,network,database
tell app "throws 2 2"
tell clients "sql-client 1" http-secrets
stop_recorder
