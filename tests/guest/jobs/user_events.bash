# shellcheck shell=bash
# shellcheck source=tests/e2e/dotnet_events.bash
. "$ROOT/tests/e2e/dotnet_events.bash"
record_events --dotnet-transport user-events
