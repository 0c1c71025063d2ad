# shellcheck shell=bash
# The unit test that a kernel without user_events skips.
cd "$ROOT" || exit
CMOCKA_MESSAGE_OUTPUT=TAP "$BUILD/sanitized/tests/unit/dotnet/user_events_test"
