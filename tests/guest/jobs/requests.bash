# shellcheck shell=bash
# A few requests through user_events. Emulation makes a service's first ones slow.
ROUTES_DLL=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/routes")/routes.dll
export PATIENCE_S=$((3 * PATIENCE_S))
start_app app "$("$ROOT/tests/workloads/dotnet-host" 10 web)" "$ROUTES_DLL"
tell app "traced 11111111111111111111111111111111 1"
start_recorder trace --dotnet-transport user-events --profile requests --frequency 100 --pid "${APP_PID[app]}"
# The recorder waits only 5 s for the sessions.
wait_until "$REC_TRACE" events trace.nettrace --event RecTrace/Attached &>/dev/null
tell app "traced 0af7651916cd43dd8448eb211c80319c 500"
stop_recorder
