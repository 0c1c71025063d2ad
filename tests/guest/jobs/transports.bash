# shellcheck shell=bash
# .NET 10 through user_events, once in a container, beside .NET 8 through a stream.
# shellcheck source=tests/e2e/runtimes.bash
. "$ROOT/tests/e2e/runtimes.bash"
share_programs
start_app old "$(host_of 8)" "$WORKLOAD_DLL"
start_app new "$DOTNET" "$WORKLOAD_DLL"
start_container contained '' setpriv --reuid=1234 --regid=1234 --clear-groups "$DOTNET" /mnt/workload.dll
start_recorder trace --sampler perf --profile dotnet-common --providers "$WORKLOAD_PROVIDERS"
exercise old new contained
stop_recorder

# The same process again, through a stream.
mkdir stream
cd stream || exit
start_recorder trace --sampler perf --pid "${APP_PID[new]}" --profile dotnet-common --providers "$WORKLOAD_PROVIDERS" \
	--dotnet-transport stream
exercise new
stop_recorder
