#!/usr/bin/env bats
# Processes are told apart, and chosen, by their control group and container.

load harness

# The first writable hierarchy of a version: "cgroup2" or "cgroup".
hierarchy() {
	findmnt --noheadings --list --types "$1" --options rw --output TARGET | awk '!/cpuset/ && !seen++' || true
}

setup() {
	needs_recording
	FIRST_ID=$(sha256sum <<<"first $BATS_RUN_TMPDIR" | cut -c 1-64)
	SECOND_ID=$(sha256sum <<<"second $BATS_RUN_TMPDIR" | cut -c 1-64)
	export FIRST_ID SECOND_ID GROUP=rec-trace-test-$$-$BATS_TEST_NUMBER
}

teardown() {
	[ -z "${TOP:-}" ] || find "$TOP" -depth -type d -exec rmdir {} +
}

# make_groups TYPE FIRST SECOND
make_groups() {
	local mount
	mount=$(hierarchy "$1")
	[ -n "$mount" ] || skip "this machine has no $1 hierarchy"
	export TOP=$mount/$GROUP
	export FIRST=$TOP/$2 SECOND=$TOP/$3
	mkdir -p "$FIRST" "$SECOND"
}

# in_group FOLDER COMMAND...
in_group() {
	# shellcheck disable=SC2016
	bash -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$@"
}

# The same program in both groups: one that was there before, with a child, and one that enters later.
record_groups() {
	local name
	for name in first second; do
		start_app $name "$NATIVE"
	done
	echo "${APP_PID[first]}" >"$FIRST/cgroup.procs"
	echo "${APP_PID[second]}" >"$SECOND/cgroup.procs"
	REC_TRACE=${WRAPPED_RECORDER:-$REC_TRACE} start_recorder trace --profile cpu-sampling "$@"
	tell first "chain 60" "fork 60"
	tell second "split 60" "fork 60"
	in_group "$FIRST" "$NATIVE" "deep 200 3" >entered.json
	in_group "$SECOND" bash -c 'exit 7' || true
	stop_recorder
}

assert_only_the_first_group() {
	assert_samples trace '!run_chain'
	assert_samples trace '!run_fork'
	assert_samples trace '!run_deep'
	assert_no_samples trace '!run_split'
	view events trace RecTrace/ProcessInfo | assert_json "length >= 3 and all(.fields.ContainerId == \"$FIRST_ID\")" --slurp
}

@test "every sample's process has its cgroup, container, parent and exit status" {
	make_groups cgroup2 "docker-$FIRST_ID.scope" "cri-containerd-$SECOND_ID.scope"
	isolated record_groups
	view events trace RecTrace/Process >processes
	local function id pid
	for function in run_chain:"$FIRST_ID" run_deep:"$FIRST_ID" run_split:"$SECOND_ID"; do
		id=${function#*:}
		pid=$(stacks trace "!${function%:*}" | cut -f 2 | sort -u)
		assert_json "map(select(.pid == $pid and .name == \"ProcessInfo\"))[-1].fields |
			.ContainerId == \"$id\" and (.Cgroup | startswith(\"/$GROUP/\")) and .ParentPid > 0" --slurp <processes
	done
	stacks trace '!run_fork;.*!spin' | cut -f 2 | sort -u >children
	assert_json 'length == 2' --slurp <children
	while read -r pid; do
		assert_json "any(.pid == $pid and (.fields.ContainerId | length) == 64)" --slurp <processes
	done <children
	assert_json 'any(.name == "ProcessStatus" and .fields == { ExitCode: 7, Signal: 0 })' --slurp <processes
}

@test "--cgroup follows children, and processes that enter later" {
	make_groups cgroup2 "libpod-$FIRST_ID.scope/container" other
	isolated record_groups --cgroup "${FIRST%/*}/"
	assert_only_the_first_group
}

record_pid_beside_group() {
	start_app named "$NATIVE"
	start_app member "$WORKLOADS/native-fixed"
	echo "${APP_PID[member]}" >"$FIRST/cgroup.procs"
	start_recorder trace --profile cpu-sampling --cgroup "$FIRST" --pid "${APP_PID[named]}" --pid "${APP_PID[member]}"
	tell named "fork 60" "chain 60"
	tell member "fork 60"
	stop_recorder
}

@test "--pid beside --cgroup follows the children of the group's processes alone" {
	make_groups cgroup2 first second
	isolated record_pid_beside_group
	assert_samples trace '^native\t.*!link30'
	assert_samples trace '^native-fixed\t.*!in_child'
	assert_no_samples trace '^native\t.*!in_child'
}

@test "--container takes the beginning of an id, on version 2" {
	make_groups cgroup2 "crio-$FIRST_ID.scope" "crio-conmon-$FIRST_ID.scope"
	isolated record_groups --container "cri-o://${FIRST_ID:0:12}"
	assert_only_the_first_group
}

@test "--container takes the beginning of an id, on version 1" {
	make_groups cgroup "docker/$FIRST_ID" "docker/$SECOND_ID"
	isolated record_groups --container "${FIRST_ID:0:12}"
	assert_only_the_first_group
}

# name_container ID NAME: as Docker notes it.
name_container() {
	mkdir -p "/var/lib/docker/containers/$1"
	echo "{\"Name\":\"/$2\"}" >"/var/lib/docker/containers/$1/config.v2.json"
}

is_recorded() {
	tell "$1" "spin 10"
	sleep 0.3
	"$REC_TRACE" report traces --process "${APP_PID[$1]}" --json 2>/dev/null | jq -e '.scope.count > 0' >/dev/null
}

record_renamed_container() {
	mount -t tmpfs state /var/lib
	mount -t tmpfs state /run
	try_recording hidden "$REC_TRACE" --container api --rotate 1m --duration 100ms -o hidden
	"$REC_TRACE" probe --json >hidden.json || true

	name_container "$FIRST_ID" api
	name_container "$SECOND_ID" api-next
	start_app first "$NATIVE"
	start_app second "$NATIVE"
	echo "${APP_PID[first]}" >"$FIRST/cgroup.procs"
	echo "${APP_PID[second]}" >"$SECOND/cgroup.procs"
	start_recorder trace --profile cpu-sampling --container api --rotate 1s -o traces
	stop_app first
	rmdir "$FIRST"
	name_container "$SECOND_ID" api
	wait_until is_recorded second
	stop_recorder
}

@test "--container follows a name to the running container that takes it over, and refuses one that cannot be found" {
	make_groups cgroup2 "docker-$FIRST_ID.scope" "docker-$SECOND_ID.scope"
	isolated record_renamed_container
	[ "$(<hidden.status)" = 4 ]
	assert_holds hidden.log 'keep names cannot be read here'
	assert_json '.checks.containerNames | (.available | not) and (.remedy | contains("digits"))' <hidden.json
}

# put_recorder_in_namespace TYPE SETUP: record_groups runs it in a cgroup namespace two levels below $TOP, with a mount of
# its own group as an engine gives it, after the shell commands in SETUP.
put_recorder_in_namespace() {
	local mount=${TOP%/*} options
	options=$(findmnt --noheadings --output FS-OPTIONS "$mount")
	mkdir -p "$TOP/tools/recorder"
	cat >inner <<-END
		umount $mount && mount -t $1 -o $options none $mount
		$2
		exec "$REC_TRACE" "\$@"
	END
	cat >wrapper <<-END
		#!/bin/sh -e
		echo \$\$ >"$TOP/tools/recorder/cgroup.procs"
		exec unshare --cgroup --mount sh -e "$PWD/inner" "\$@"
	END
	chmod +x wrapper
	export WRAPPED_RECORDER=$PWD/wrapper
}

# The recorder then sees no cgroup above its own, as in a sidecar.
HIDE_THE_HOST='mount --bind /dev/null /proc/1/mountinfo'

assert_recorded_path() {
	view events trace RecTrace/ProcessInfo | assert_json "all(.fields.Cgroup == \"$1\")" --slurp
}

@test "from a cgroup namespace, --cgroup takes the host's path on version 2" {
	make_groups cgroup2 "docker-$FIRST_ID.scope" "docker-$SECOND_ID.scope"
	put_recorder_in_namespace cgroup2 ''
	isolated record_groups --cgroup "/$GROUP/docker-$FIRST_ID.scope"
	assert_only_the_first_group
	assert_recorded_path "/$GROUP/docker-$FIRST_ID.scope"
}

@test "from a cgroup namespace, --cgroup takes the path that /proc shows there on version 1" {
	make_groups cgroup "docker/$FIRST_ID" "docker/$SECOND_ID"
	put_recorder_in_namespace cgroup ''
	isolated record_groups --cgroup "/../../docker/$FIRST_ID"
	assert_only_the_first_group
	assert_recorded_path "/$GROUP/docker/$FIRST_ID"
}

@test "from a cgroup namespace that hides the host, --container finds a process that enters later" {
	make_groups cgroup2 "docker-$FIRST_ID.scope" "docker-$SECOND_ID.scope"
	put_recorder_in_namespace cgroup2 "$HIDE_THE_HOST"
	isolated record_groups --container "${FIRST_ID:0:12}"
	assert_only_the_first_group
	assert_recorded_path "/../../docker-$FIRST_ID.scope"
	isolated try_recording refused ./wrapper -o refused.nettrace --cgroup "/$GROUP/docker-$FIRST_ID.scope"
	assert_refused refused 3 'no cgroup'
	assert_holds refused.log 'cgroupns=host'
}

@test "--help says that --container may be repeated" {
	ARGP_HELP_FMT=rmargin=200 "$REC_TRACE" --help >help
	assert_holds help '--container=ID .*may be repeated'
}

@test "an unknown cgroup or container is refused" {
	try_recording trace "$REC_TRACE" -o trace.nettrace --cgroup "/$GROUP"
	assert_refused trace 3 'no cgroup'
	try_recording trace "$REC_TRACE" -o trace.nettrace --container "$FIRST_ID"
	assert_refused trace 3 'no running container'
	try_recording trace "$REC_TRACE" -o trace.nettrace --container my-service
	assert_refused trace 3 "known by the name 'my-service'"
}
