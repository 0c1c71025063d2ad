# shellcheck shell=bash
# The first Text event is too large for the kernel, and takes the only copy of its metadata with it.
start_app app "$DOTNET" "$WORKLOAD_DLL"
start_recorder trace --sampler perf --pid "${APP_PID[app]}" --providers '*RecTrace-Kinds,*RecTrace-Described' \
	--dotnet-transport user-events
tell app kinds "text 5000"
text_is_seen() {
	tell app "text 3"
	LC_ALL=C grep -qaP 'x\0x\0x\0' trace.nettrace
}
wait_until text_is_seen
stop_recorder
