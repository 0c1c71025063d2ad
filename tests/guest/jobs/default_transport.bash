# shellcheck shell=bash
# No options, and tracefs is not mounted.
umount /sys/kernel/tracing
start_app app "$DOTNET" "$WORKLOAD_DLL"
start_recorder trace
# An emulated runtime may start its sessions later than the recorder's start waits for it.
events_and_names_come() {
	tell app "throw 1" "split 20"
	[[ $("$REC_TRACE" events trace.nettrace) == *Exception/Start* &&
		$("$REC_TRACE" report trace.nettrace --top 0) == *Split.Heavy* ]]
}
wait_until events_and_names_come
tell app "gc 3" "split 200"
cp /sys/kernel/tracing/user_events_status .
stop_recorder
