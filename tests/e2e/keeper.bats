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
	for signal in INT QUIT HUP TSTP TERM; do
		kill -s "$signal" "$keeper"
	done
	cp "/proc/$keeper/status" keeper.status
	[ -S "$port" ]
	: >gate
	wait_until test ! -e "${port%/*}"
	assert_holds keeper.status '^CapPrm:\s+0+$'
}

@test "the command keeps the recorder's signals, process group and other ports" {
	local show=(env '--ignore-signal=CHLD,HUP' --block-signal=USR1)
	local facts=(grep -E '^(SigBlk|SigIgn|NSpgid|NSsid)' /proc/self/status)
	"${show[@]}" "${facts[@]}" >direct
	"${show[@]}" "$RUN" answer "${facts[@]}" | diff direct -
	DOTNET_DiagnosticPorts=/mine,nosuspend through_keeper answer printenv DOTNET_DiagnosticPorts
	assert_holds out '^/mine,nosuspend;/.+/port$'
}

@test "under sudo the command runs as the caller, who can reach the port, unless it is to stay root" {
	needs_root
	export SUDO_UID SUDO_GID
	SUDO_UID=$(id -u nobody) SUDO_GID=$(id -g nobody)
	through_keeper answer sh -c 'test -w "$DOTNET_DiagnosticPorts" && id -u && id -G && echo "$USER $LOGNAME $HOME"'
	assert_output_is "$SUDO_UID $(id -G nobody) nobody nobody $(getent passwd nobody | cut -d : -f 6)"
	through_keeper answer --as-root id -u
	assert_output_is 0
}
