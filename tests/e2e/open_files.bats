#!/usr/bin/env bats
# Under a low limit on open files, the recorder records what it can, and blames nothing but the limit.

load harness

setup() {
	needs_recording
}

# Each CPU takes four descriptors.
record_under_limits() {
	local step limit extra=$((4 * ($(getconf _NPROCESSORS_ONLN) - 2)))
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	for step in "$@"; do
		limit=$((step + extra))
		: >"$step.log"
		become prlimit --nofile=$limit "$REC_TRACE" -o "$step.nettrace" --pid "${APP_PID[app]}" --on-cpu \
			--providers RecTrace-Workload --dotnet-transport stream </dev/null 2>"$step.log" &
		RECORDER_PID=$!
		if wait_for_recording "$step"; then
			tell app "events 100" "chain 60"
			kill -INT $RECORDER_PID
		fi
		wait $RECORDER_PID && echo 0 >"$step.status" || echo $? >"$step.status"
	done
}

@test "each limit gives the events, or a refusal that names it" {
	local step steps=(12 20 26 32 36 42 48)
	needs_dotnet
	isolated record_under_limits "${steps[@]}"
	for step in "${steps[@]}"; do
		assert_lacks "$step.log" 'was gone|TMPDIR|hung up|gave no events|Linux \d'
		if [ "$(<"$step.status")" = 0 ]; then
			assert_holds "$step.log" '^Events: .* 1\d\d \.NET stream'
		else
			assert_holds "$step.status" '^4$'
			assert_holds "$step.log" 'Raise the limit on open files \(ulimit -n\), which is \d+'
		fi
	done
	assert_holds 20.status '^4$'
	# The process maps more files than the recorder can keep open.
	assert_share 95 48 'Chain\.' 'libcoreclr\.so!.*Program\.Main'
}

@test "the recorder raises its soft limit, and COMMAND keeps the one it was given" {
	isolated prlimit --nofile=20:4096 "$REC_TRACE" -o trace.nettrace --on-cpu --sampler bpf -- sh -c 'ulimit -n' \
		>limit 2>trace.log
	assert_holds limit '^20$'
	assert_lacks trace.log 'open files'
}
