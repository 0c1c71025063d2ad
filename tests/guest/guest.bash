# shellcheck shell=bash
# shellcheck source=tests/e2e/harness.bash
. "$(dirname "${BASH_SOURCE[0]}")/../e2e/harness.bash"

# guest_results NAME: enters the folder that jobs/NAME.bash filled. The first call boots the guest for all jobs.
guest_results() {
	local folder=$BATS_SUITE_TMPDIR/guest
	needs qemu-system-x86_64 busybox cpio
	needs_dotnet 10
	needs_workloads native payloads
	# The guest cannot write to the cache.
	"$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/clients" >/dev/null
	"$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/routes" >/dev/null
	"$ROOT/tests/workloads/dotnet-host" 10 web >/dev/null
	if [ ! -d "$folder" ]; then
		"$ROOT/tests/guest/run" "$ROOT/tests/guest/run-jobs" "$folder" 3>&-
	fi
	[ -f "$folder/$1/job.status" ] || fail "the guest did not finish $1: $(tail -n 30 "$folder/console")"
	cd "$folder/$1" || return
	[ "$(<job.status)" = 0 ] || fail "$1 failed in the guest: $(<job.output)"
}
