# shellcheck shell=bash
"$REC_TRACE" list-events sched_switch >/dev/null # It mounts tracefs.
start_app app "$NATIVE"
tell app "user-events 0"
start_recorder trace --pid "${APP_PID[app]}" --perf-events 'user_events:workload_order[number >= 10]'
tell app "user-events 50"
stop_recorder
