# shellcheck shell=bash
# Requests through user_events.
ROUTES_DLL=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/routes")/routes.dll
start_app app "$DOTNET" "$ROUTES_DLL"
start_recorder trace --pid "${APP_PID[app]}" --dotnet-transport user-events --profile requests,exceptions -F 100
tell app "traced 0af7651916cd43dd8448eb211c80319c 500"
stop_recorder
