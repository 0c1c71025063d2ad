# shellcheck shell=bash
# Every shape of payload, through user_events.
# shellcheck source=tests/e2e/payloads.bash
. "$ROOT/tests/e2e/payloads.bash"
# All but the one that dumps the heap, which takes too long under emulation.
RUNTIME_KEYWORDS=0xffffffffff7fffff record_payloads "$DOTNET" --sampler perf
