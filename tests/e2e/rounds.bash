# shellcheck shell=bash
# Rounds in which a recorder is killed at a random moment, beside one loaded service whose replies are checked.
#
# SAFETY_ROUNDS and SAFETY_SEED choose the rounds. ROUND_VERB names a verb that records and ends by itself.
# ROUND_CHECK names a function that gets the service's pid after each kill.

export SAFETY_ROUNDS=${SAFETY_ROUNDS:-2} SAFETY_SEED=${SAFETY_SEED:-1}

# safety_rounds OPTION...: fails on a crash, a hang or a wrong reply. A last recording, which is not killed, leaves
# trace.nettrace and trace.log. Call needs_recording and needs_dotnet first.
safety_rounds() {
	PATIENCE_S=$((PATIENCE_S + SAFETY_ROUNDS)) isolated run_rounds "$@"
}

start_round() {
	: >trace.log
	# shellcheck disable=SC2034 # wait_for_recorder reads it.
	RECORDER_LOG=trace.log
	become "$REC_TRACE" ${ROUND_VERB:+"$ROUND_VERB"} -o trace.nettrace --pid "${APP_PID[app]}" "$@" \
		</dev/null >trace.stdout 2>trace.log &
	RECORDER_PID=$!
}

run_rounds() {
	local round delay status
	RANDOM=$SAFETY_SEED
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "serve 4" "replies 100"
	for ((round = 1; round <= SAFETY_ROUNDS; round++)); do
		printf -v delay '0.%03d' $((RANDOM % 500))
		start_round "$@"
		# Every other kill is timed from the start of the process, so that it can hit the setting up.
		if ((round % 2)) && [ -z "${ROUND_VERB:-}" ]; then wait_for_recording trace; fi
		sleep "$delay"
		kill -KILL "$RECORDER_PID" 2>/dev/null || true
		status=0
		wait "$RECORDER_PID" 2>/dev/null || status=$?
		((status == 0 || status == 137)) || fail "round $round: the recorder exited with $status: $(<trace.log)"
		tell app "replies 40" || fail "round $round of seed $SAFETY_SEED, with a kill after $delay s"
		"${ROUND_CHECK:-true}" "${APP_PID[app]}"
	done
	start_round "$@"
	if [ -z "${ROUND_VERB:-}" ]; then
		wait_for_recording trace
		tell app "replies 200"
		kill -INT "$RECORDER_PID"
	fi
	wait_for_recorder
	tell app "replies 40"
	stop_app app
}
