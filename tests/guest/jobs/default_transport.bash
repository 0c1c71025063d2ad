# shellcheck shell=bash
# No options, and tracefs is not mounted.
umount /sys/kernel/tracing
start_app app "$DOTNET" "$WORKLOAD_DLL"
start_recorder trace
# An emulated runtime may answer later than the recorder's start waits for it.
exception_is_seen() {
	tell app "throw 1"
	[[ $("$REC_TRACE" events trace.nettrace) == *Exception/Start* ]]
}
wait_until exception_is_seen
tell app "gc 3" "split 200"
cp /sys/kernel/tracing/user_events_status .
stop_recorder
