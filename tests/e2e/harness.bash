# shellcheck shell=bash
# What the end-to-end tests share; docs/testing.md shows the pattern. Recordings and applications go by a NAME, and
# their files (NAME.nettrace, NAME.log, NAME.json) lie in the current folder.

# Without this, bats overlooks a command that fails in a pipeline.
set -o pipefail

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD=$(cd "$ROOT" && realpath -m "${BUILD:-build}")
REC_TRACE=${REC_TRACE:-$BUILD/rec-trace}
WORKLOADS=$BUILD/workloads
NATIVE=$WORKLOADS/native
WORKLOAD_DLL=$WORKLOADS/dotnet/workload.dll
PATIENCE_S=${PATIENCE_S:-30}
export ROOT BUILD REC_TRACE WORKLOADS NATIVE WORKLOAD_DLL PATIENCE_S

# rec-trace, and tools such as addr2line and perf, must reach only the servers that a test starts.
unset "${!DEBUGINFOD_@}"
# In a pod, rec-trace words its remedies differently.
unset KUBERNETES_SERVICE_HOST
# shellcheck source=tests/proxies.bash
. "$ROOT/tests/proxies.bash"
hide_proxies

# shellcheck source=tests/e2e/processes.bash
. "$ROOT/tests/e2e/processes.bash"
# shellcheck source=tests/e2e/judging.bash
. "$ROOT/tests/e2e/judging.bash"

fail() {
	echo "$*" >&2
	return 1
}

# Skips the test for want of a tool. CI has every tool, so there it fails.
missing() {
	[ "${CI:-}" != true ] || fail "missing in CI: $*" || return
	skip "$*"
}

needs() {
	local tool
	for tool; do
		command -v "$tool" >/dev/null || missing "$tool is not installed"
	done
}

# For programs that take minutes to publish, the first time.
needs_slow_build() {
	[ -n "${SLOW_BUILDS:-}" ] || missing "a slow build, which scripts/test --all or SLOW_BUILDS=1 makes"
}

needs_root() {
	[ "$(id -u)" = 0 ] || missing "needs root"
}

needs_oracle() {
	needs dotnet jq
}

# needs_workloads TARGET...: builds those targets of tests/workloads/Makefile.
needs_workloads() {
	mkdir -p "$BUILD"
	MAKEFLAGS='' flock "$BUILD" make -s -C "$ROOT" -f tests/workloads/Makefile BUILD="$BUILD" "$@"
}

# What a test needs to record the native workloads and judge the trace. Enters the test's own folder.
needs_recording() {
	needs_root
	needs_oracle
	needs_workloads native
	cd "$BATS_TEST_TMPDIR" || return
}

# needs_dotnet [MAJOR]: builds the .NET workload and sets DOTNET to that runtime's host.
needs_dotnet() {
	needs_oracle
	needs_workloads dotnet
	DOTNET=$("$ROOT/tests/workloads/dotnet-host" "${1:-10}") || missing ".NET ${1:-10} cannot be had"
	export DOTNET
}

# isolated FUNCTION [ARGUMENT...]: runs it under `set -e` as the first process of new PID and mount namespaces, with
# a private /tmp. There "the whole machine" is the test's own processes, and all of them end with the function.
# It sees every function, but only exported variables.
isolated() {
	local script status=0
	script=$(mktemp)
	{
		declare -f
		echo 'set -eo pipefail; make_tmp_private; "$@"'
	} >"$script"
	timeout --signal=KILL $((4 * PATIENCE_S)) unshare --pid --fork --kill-child --mount-proc bash "$script" "$@" \
		3>&- </dev/null || status=$?
	rm "$script"
	return "$status"
}

# Perf maps and diagnostics sockets are named by pid, and every namespace has the same few pids.
make_tmp_private() {
	local folder fd cache=${REC_TRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rec-trace}
	local -A kept=()
	for folder in "$ROOT" "$BUILD" "$PWD" "${REC_TRACE%/*}" "$cache"; do
		[[ $folder == /tmp/* && -d $folder ]] || continue
		exec {fd}<"$folder"
		kept[$fd]=$folder
	done
	mount -t tmpfs tmp /tmp
	for fd in "${!kept[@]}"; do
		mkdir -p "${kept[$fd]}"
		mount --no-canonicalize --bind "/proc/self/fd/$fd" "${kept[$fd]}"
		exec {fd}<&-
	done
	cd "$PWD" || return
	unset TMPDIR
}

# once FUNCTION [ARGUMENT...]: runs it isolated, once for the whole test file, and enters the folder with its results.
once() {
	local folder
	folder=$BATS_FILE_TMPDIR/$(IFS=- && echo "$*")
	mkdir -p "$folder"
	cd "$folder" || return
	if [ ! -f once.status ]; then
		local status=0
		isolated "$@" >once.output 2>&1 || status=$?
		echo "$status" >once.status
	fi
	[ "$(<once.status)" = 0 ] || fail "$* failed: $(<once.output)"
}
