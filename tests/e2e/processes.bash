# shellcheck shell=bash
# Starting, steering and stopping the recorder and the workloads. Use these inside `isolated`, `once` or a guest job.

# wait_until COMMAND...: polls until it succeeds, for at most PATIENCE_S.
wait_until() {
	local deadline=$((SECONDS + PATIENCE_S))
	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
		sleep 0.02
	done
}

# Replaces the subshell with a command that has default signals and holds no application's input open.
become() {
	local fd
	for fd in "${APP_INPUT[@]}"; do
		exec {fd}>&-
	done
	exec env --default-signal=INT,QUIT "$@"
}

# start_app NAME COMMAND...: starts a workload, waits until it is ready, and sets APP_PID[NAME].
start_app() {
	declare -gA APP_PID APP_INPUT APP_OUTPUT
	local name=$1 input output line pipes
	shift
	# The guest's shared folder cannot hold a FIFO.
	pipes=$(mktemp -d)
	mkfifo "$pipes/in" "$pipes/out"
	become "$@" <"$pipes/in" >"$pipes/out" &
	APP_PID[$name]=$!
	exec {input}>"$pipes/in" {output}<"$pipes/out"
	rm -r "$pipes"
	APP_INPUT[$name]=$input APP_OUTPUT[$name]=$output
	read -r -t "$PATIENCE_S" -u "$output" line || true
	[ "$line" = ready ] || fail "$name did not start"
}

# send NAME COMMAND: gives a workload a command without waiting for it.
send() {
	echo "$2" >&"${APP_INPUT[$1]}"
}

# tell NAME COMMAND...: has a workload do each command, and leaves the last answer in NAME.json.
tell() {
	local name=$1 command line
	shift
	for command; do
		send "$name" "$command"
		read -r -t "$PATIENCE_S" -u "${APP_OUTPUT[$name]}" line || fail "$name did not answer '$command'" || return
		echo "$line" >"$name.json"
	done
}

# stop_app NAME: ends its input and returns its exit status.
stop_app() {
	local fd=${APP_INPUT[$1]}
	exec {fd}>&-
	unset "APP_INPUT[$1]"
	wait "${APP_PID[$1]}"
}

# start_recorder NAME [OPTION...]: records to NAME.nettrace and NAME.log, waits until events flow, sets RECORDER_PID.
start_recorder() {
	: >"$1.log"
	become "$REC_TRACE" -o "$1.nettrace" "${@:2}" </dev/null >"$1.stdout" 2>"$1.log" &
	RECORDER_PID=$!
	wait_for_recording "$1"
}

# wait_for_recording NAME
wait_for_recording() {
	RECORDER_LOG=$1.log
	wait_until recorder_started_or_ended
	grep -q 'Recording started' "$RECORDER_LOG" || fail "the recorder did not start: $(<"$RECORDER_LOG")"
}

recorder_started_or_ended() {
	grep -qs 'Recording started' "$RECORDER_LOG" || has_ended "$RECORDER_PID"
}

has_ended() {
	! kill -0 "$1" 2>/dev/null
}

# stop_recorder [SIGNAL]: fails unless the recorder then exits with 0.
stop_recorder() {
	kill -s "${1:-INT}" "$RECORDER_PID"
	wait_for_recorder
}

wait_for_recorder() {
	wait_until has_ended "$RECORDER_PID"
	wait "$RECORDER_PID" || fail "the recorder exited with $?: $(<"$RECORDER_LOG")"
}

# record NAME [OPTION...] [-- COMMAND...]: a recording that ends by itself. COMMAND's answers go to NAME.json.
record() {
	"$REC_TRACE" -o "$1.nettrace" "${@:2}" </dev/null >"$1.json" 2>"$1.log" ||
		fail "the recorder exited with $?: $(<"$1.log")"
}

# try_recording NAME COMMAND...: runs a recorder that may refuse, in the presence of an earlier NAME.nettrace, which
# COMMAND names as its output. Leaves NAME.status and NAME.log.
try_recording() {
	local status=0
	echo "an earlier trace" >"$1.nettrace"
	"${@:2}" </dev/null >"$1.json" 2>"$1.log" || status=$?
	echo "$status" >"$1.status"
}

# with_capabilities LIST COMMAND...: runs it with only those, such as "+perfmon,+bpf", or none for "-all".
# The user stays root, so that the checkout is readable wherever it lies.
with_capabilities() {
	setpriv --inh-caps=-all --bounding-set="-all,$1" "${@:2}"
}

first_cpu() {
	awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status
}
