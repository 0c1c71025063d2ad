# shellcheck shell=bash
# shellcheck source=tests/e2e/dotnet_events.bash
. "$ROOT/tests/e2e/dotnet_events.bash"
# An emulated recorder can fall behind for longer than the default rings last.
record_events --dotnet-transport user-events --buffersize 64
