# shellcheck shell=bash
# A cgroup for the recorder. The test removes $GROUP.

# limit_recorder MB: from now on $REC_TRACE runs in a cgroup of its own with that limit, and without swap.
limit_recorder() {
	local top=/sys/fs/cgroup limit=memory.max swap=memory.swap.max
	if [ -f $top/memory/memory.limit_in_bytes ]; then
		top=$top/memory limit=memory.limit_in_bytes swap=memory.swappiness
	elif ! grep -qsw memory $top/cgroup.subtree_control; then
		missing "no cgroup hierarchy has the memory controller"
	fi
	GROUP=$top/rec-trace-test-$$-$BATS_TEST_NUMBER
	mkdir "$GROUP"
	echo "$1M" >"$GROUP/$limit"
	[ ! -f "$GROUP/$swap" ] || echo 0 >"$GROUP/$swap"
	# shellcheck disable=SC2016 # The script expands these.
	printf '#!/bin/sh\necho $$ >"%s/cgroup.procs" && exec "%s" "$@"\n' "$GROUP" "$REC_TRACE" >limited
	chmod +x limited
	REC_TRACE=$PWD/limited
}
