# shellcheck shell=bash
# Every shape of payload, through user_events.
# shellcheck source=tests/e2e/payloads.bash
. "$ROOT/tests/e2e/payloads.bash"
record_payloads "$DOTNET" --dotnet-transport user-events
