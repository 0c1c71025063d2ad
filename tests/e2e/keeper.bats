#!/usr/bin/env bats
# COMMAND's keeper, with real runtimes. The workload prints "ready" from Main, and ends with its input.
# shellcheck disable=SC2016 # The commands' own shells expand their variables.

load harness

setup() {
	unset SUDO_UID SUDO_GID
	RUN=$BUILD/drivers/run_command
	cd "$BATS_TEST_TMPDIR" || return
}

# through_keeper MODE COMMAND...: leaves the output in `out`, once every holder of the pipe has closed it.
through_keeper() {
	"$RUN" "$@" </dev/null 3>&- | timeout "$PATIENCE_S" cat >out
}

# assert_output_is TEXT: the lines of `out`, joined by spaces and without pids.
assert_output_is() {
	[ "$(sed 's/^paused .*/paused/' out | xargs)" = "$1" ] || fail "the output is: $(<out)"
}

@test "each runtime among the descendants is announced once, before Main" {
	needs_dotnet
	through_keeper answer sh -c '"$0" "$1"; "$0" "$1"' "$DOTNET" "$WORKLOAD_DLL"
	assert_output_is 'paused ready paused ready'
}

@test "a runtime in a nested PID namespace is announced by its outer pid" {
	needs_root
	needs_dotnet
	through_keeper answer unshare --pid --fork "$DOTNET" "$WORKLOAD_DLL"
	assert_output_is 'paused ready'
	[ "$(head -n 1 out)" != 'paused 1' ]
}

@test "a runtime of another user than root's command is announced" {
	needs_root
	needs_dotnet
	local copy
	copy=$(mktemp -d /tmp/workload-XXXXXX)
	cp -r "${WORKLOAD_DLL%/*}"/. "$copy"
	chmod -R a+rX "$copy"
	through_keeper answer setpriv --reuid=nobody "$DOTNET" "$copy/workload.dll" || true
	rm -r "$copy"
	assert_output_is 'paused ready'
}

@test "a silent recorder does not hold a runtime" {
	needs_dotnet
	through_keeper ignore "$DOTNET" "$WORKLOAD_DLL"
	assert_output_is 'paused ready'
}

@test "a killed recorder holds neither the paused runtime nor a later one, and leaves nothing on disk" {
	needs_dotnet
	run through_keeper die sh -c 'echo "$DOTNET_DiagnosticPorts" >port; "$0" "$1"; "$0" "$1"' "$DOTNET" "$WORKLOAD_DLL"
	[ "$status" = $((128 + 9)) ]
	assert_output_is 'paused ready ready'
	wait_until test ! -e "$(dirname "$(<port)")"
}

@test "the keeper outlasts signals, holds no pipe open, and exits with the last orphan" {
	mkfifo gate
	through_keeper answer sh -c 'echo "$PPID $DOTNET_DiagnosticPorts" >facts; cat gate >/dev/null 2>&1 &'
	read -r keeper port <facts
	port=${port%,nosuspend}
	for signal in INT QUIT HUP TSTP TERM; do
		kill -s "$signal" "$keeper"
	done
	cp "/proc/$keeper/status" keeper.status
	[ -S "$port" ]
	: >gate
	wait_until test ! -e "${port%/*}"
	assert_holds keeper.status '^CapPrm:\s+0+$'
}

@test "the command keeps the recorder's signals, process group, other ports and profilers" {
	local show=(env '--ignore-signal=CHLD,HUP' --block-signal=USR1)
	local facts=(grep -E '^(SigBlk|SigIgn|NSpgid|NSsid)' /proc/self/status)
	"${show[@]}" "${facts[@]}" >direct
	"${show[@]}" "$RUN" answer "${facts[@]}" | diff direct -
	DOTNET_DiagnosticPorts=/mine,nosuspend through_keeper answer printenv DOTNET_DiagnosticPorts
	assert_holds out '^/mine,nosuspend;/.+\.port,nosuspend$'
	CORECLR_ENABLE_NOTIFICATION_PROFILERS=1 CORECLR_NOTIFICATION_PROFILERS='/mine={1};' \
		through_keeper answer printenv CORECLR_NOTIFICATION_PROFILERS
	assert_holds out '^/.+\.gate=\{[-0-9a-f]+\};/mine=\{1\};$'
	CORECLR_NOTIFICATION_PROFILERS='/switched-off={1};' through_keeper answer printenv CORECLR_NOTIFICATION_PROFILERS
	assert_lacks out switched-off
}

@test "under sudo the command runs as the caller, who can reach the port, unless it is to stay root" {
	needs_root
	export SUDO_UID SUDO_GID
	SUDO_UID=$(id -u nobody) SUDO_GID=$(id -g nobody)
	through_keeper answer sh -c 'test -w "${DOTNET_DiagnosticPorts%,*}" && id -u && id -G &&
		echo "$USER $LOGNAME $HOME"'
	assert_output_is "$SUDO_UID $(id -G nobody) nobody nobody $(getent passwd nobody | cut -d : -f 6)"
	through_keeper answer --as-root id -u
	assert_output_is 0
}

has_no_keeper_folder() {
	[ -z "$(find /tmp -maxdepth 1 -name 'rec-trace-*')" ]
}

kill_recorder_and_keeper() {
	"$REC_TRACE" -o trace.nettrace -- sh -c 'read -r _ _ _ recorder _ </proc/$PPID/stat
		kill -KILL $recorder $PPID; "$0" "$1" "gc 1"' "$DOTNET" "$WORKLOAD_DLL" >app.json 2>trace.log || true
	wait_until grep -q runtime app.json
	wait_until has_no_keeper_folder
}

@test "a runtime that starts after recorder and keeper were killed runs, and nothing stays in /tmp" {
	needs_recording
	needs_dotnet
	isolated kill_recorder_and_keeper
	assert_json '.gcs == 1' <app.json
}

kill_keeper_of_held_runtime() {
	mkfifo go
	start_recorder trace -- sh -c 'cat go; exec "$0" "$1" "gc 1"' "$DOTNET" "$WORKLOAD_DLL"
	kill -STOP "$(pgrep rec-keeper)"
	: >go
	wait_until grep -q BREAKER /proc/locks
	[ ! -s trace.stdout ]
	kill -KILL "$RECORDER_PID" "$(pgrep rec-keeper)"
	wait_until grep -q runtime trace.stdout
}

@test "a runtime that is being held when recorder and keeper are killed runs" {
	needs_recording
	needs_dotnet
	isolated kill_keeper_of_held_runtime
}

start_with_saved_environment() {
	record trace -- sh -c 'export -p >saved'
	has_no_keeper_folder
	for major in 6 8 9 10; do
		sh -c '. ./saved; timeout -s KILL "$0" "$@"' "$PATIENCE_S" "$("$ROOT/tests/workloads/dotnet-host" $major)" \
			"$WORKLOAD_DLL" "gc 1"
	done >output 2>&1
}

@test "a runtime that is started later with the command's environment runs, and prints nothing of it" {
	needs_recording
	for major in 6 8 9 10; do
		needs_dotnet $major
	done
	isolated start_with_saved_environment
	assert_holds saved NOTIFICATION_PROFILERS
	assert_json 'map(.runtime) == [6, 8, 9, 10]' --slurp <output
}

kill_keeper_alone() {
	mkfifo go
	start_recorder trace --on-cpu -- sh -c 'kill -KILL $PPID; cat go; "$0" "spin 200" >/dev/null; exit 7' "$NATIVE"
	wait_until has_no_keeper_folder
	: >go
	wait "$RECORDER_PID" || echo $? >trace.status
}

@test "when the keeper alone is killed, the recording goes on to the command's end and has its status" {
	needs_recording
	isolated kill_keeper_alone
	[ "$(<trace.status)" = 7 ]
	assert_samples trace 'native!spin'
	"$REC_TRACE" info trace.nettrace >trace.info
	assert_holds trace.info 'the command ended'
}

@test "a NativeAOT command, which passes no gate, is held before Main all the same, even without a socket" {
	needs_slow_build
	local folder
	folder=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/published" --use-current-runtime -p:PublishAot=true) ||
		missing "the packs for NativeAOT cannot be had"
	through_keeper answer env "$folder/published"
	assert_output_is 'paused ready'
	through_keeper ignore "$folder/published"
	assert_output_is 'paused ready'
	needs_recording
	TMPDIR=/missing "$REC_TRACE" -o trace.nettrace --providers RecTrace-Workload -- "$folder/published" <<<work >out
	"$REC_TRACE" events trace.nettrace -e Numbered >numbered
	[ "$(wc -l <numbered)" = 10 ]
}
