#!/usr/bin/env bats
# --profile native-leaks, on programs that leak known amounts. The unit tests have the rules' thresholds, the full table
# and the probes without sessions.
# shellcheck disable=SC2016 # jq and the containers' shells expand their own variables.

load harness
load native_leaks
load rounds
load runtimes
load store

setup() {
	needs_recording
}

# bats test_tags=sanitizers
@test "with glibc, each way to leak is found once, and stacks, reservations and files are not" {
	once record_leaker glibc "$LEAKER"
	assert_every_way_is_found glibc
	assert_holds glibc.log '^Lost: +none'
}

@test "TraceEvent reads the allocations with their stacks" {
	once record_leaker glibc "$LEAKER"
	EVENT=RecTrace/NativeAlloc assert_share 100 glibc leak_by_calloc 'main;.*leak_by_calloc;libc[^;]*calloc\t'
}

@test "with musl likewise, in a command that ends at once" {
	needs musl-gcc
	needs_workloads musl
	isolated record musl --profile native-leaks -- "$LEAKER-musl" "nothing 64" "every-way 1"
	assert_every_way_is_found musl
}

# The recorder takes the kernel for an old one. Its probes' program is listed as the verifier has left it.
record_as_on_old_kernel() {
	printf '#!/bin/sh\nexec setarch --uname-2.6 "%s" "$@"\n' "$REC_TRACE" >on-old-kernel
	chmod +x on-old-kernel
	start_app app "$LEAKER"
	REC_TRACE=$PWD/on-old-kernel start_recorder old --profile native-leaks --pid "${APP_PID[app]}"
	tell app "every-way 1"
	{ grep --no-filename --no-messages '^prog_id:' "/proc/$RECORDER_PID"/fdinfo/* || true; } | cut -f 2 | sort -u |
		xargs --max-args=1 bpftool prog dump xlated id >programs
	stop_recorder
}

@test "before Linux 5.17 no mapping is looked up, and mremap still counts" {
	PATH=$PATH:/usr/sbin
	needs bpftool
	[[ $(uname -v) != *Debian* ]] || skip "setarch cannot hide the version of Debian's kernel"
	isolated record_as_on_old_kernel
	assert_holds programs 'call bpf_get_attach_cookie'
	assert_lacks programs 'call bpf_find_vma'
	assert_every_way_is_found old
}

record_others() {
	record command --profile native-leaks -- sh -c 'exec "$0" "among-garbage 2"' "$LEAKER"
	start_app app "$LEAKER"
	start_app bystander "$LEAKER"
	start_recorder exec --profile native-leaks --pid "${APP_PID[app]}"
	tell bystander "every-way 1"
	grep -c uprobes "/proc/${APP_PID[bystander]}/maps" >bystander.probes || true
	tell app "exec $LEAKER-static"
	wait_until has_probes "${APP_PID[app]}" app
	tell app "among-garbage 2"
	stop_recorder

	start_app app "$LEAKER"
	start_recorder ring --profile native-leaks --ring 200ms --pid "${APP_PID[app]}"
	tell app "nothing 64" "every-way 1"
	sleep 0.3
	stop_recorder
	try_recording machine "$REC_TRACE" -o machine.nettrace --profile native-leaks --duration 1
	try_recording perf "$REC_TRACE" -o perf.nettrace --profile native-leaks --sampler perf --pid "${APP_PID[app]}"
}

# has_probes PID NAME: the kernel maps a page of its own into a process that has met one.
has_probes() {
	tell "$2" "pairs 100"
	grep -q uprobes "/proc/$1/maps"
}

@test "a command is probed from its first instruction, and a leak among fifty times as much garbage has its size" {
	once record_others
	assert_live command 'mb("^leak_among_garbage") | near(2)'
	assert_live command 'mb("^make_garbage") == 0'
	assert_holds command.log 'At: .*leak_among_garbage'
}

@test "the probes follow an exec into a static program, and touch no other process" {
	once record_others
	assert_live exec '(mb("^leak_among_garbage") | near(2)) and mb("^leak_by") == 0'
	assert_holds exec.log 'Only malloc and its family were recorded in leaker-static'
	[ "$(<bystander.probes)" = 0 ]
}

# bats test_tags=sanitizers
@test "a dump has the blocks from before its ring" {
	once record_others
	assert_every_way_is_found ring
	"$REC_TRACE" events ring.nettrace --json --all | grep NativeAlloc | assert_json '.fields.AgeNs > 0'
}

@test "without a target or without BPF, the profile is refused" {
	once record_others
	[ "$(<machine.status)" = 3 ]
	assert_holds machine.log 'Name a target'
	[ "$(<perf.status)" = 4 ]
	assert_holds perf.log 'needs BPF'
}

# record_container [WRAPPER...]: its C library is a copy, on an overlay that only the container sees.
record_container() {
	share_programs
	mkdir /mnt/{lower,other,lib}
	cp "$(ldd "$DOTNET" | awk '/libc\.so/ { print $3 }')" /mnt/lower
	start_container app 'mount -t overlay -o lowerdir=/mnt/lower:/mnt/other libraries /mnt/lib; export LD_LIBRARY_PATH=/mnt/lib' \
		"$@" "$DOTNET" /mnt/workload.dll
	start_recorder trace --profile native-leaks --pid "$(innermost "${APP_PID[app]}")"
	tell app "native-leaks 2"
	stop_recorder
}

assert_callers_are_found() {
	assert_live trace '[mb("ByHGlobal"), mb("ByLibrary"), mb("ByMalloc") | near(2)] | all'
	# Not the 32 MB that the heap has gained, nor the threads' stacks.
	assert_live trace 'mb("Churn") < 0.2 and .weight < 12 * 1048576 and mb("Program.Main") > 5.1'
	assert_live trace '[.byLine[] | select(.file // "" | endswith("NativeLeaks.cs")) | select(.function | contains(".By")) |
		.line] | sort == [36, 39, 43]' --lines
}

@test "in a container, the C# callers of AllocHGlobal and of P/Invokes have their leaks, and the runtime has none" {
	needs_dotnet 10
	isolated record_container setpriv --reuid=1234 --regid=1234 --clear-groups
	assert_callers_are_found
}

@test "on .NET 8 likewise" {
	needs_slow_build
	needs_dotnet 8
	isolated record_container
	assert_callers_are_found
}

record_shop() {
	start_store
	STORE_OPTIONS='--profile native-leaks' record_incident healthy 1000
	switch_on native-leak
	tell world "begin load $STORE_URL 0"
	record leak --profile native-leaks --pid "${APP_PID[store]}" --duration 2s
	record triage --profile triage --pid "${APP_PID[store]}" --duration 5500ms
	tell world end
}

@test "triage tells that memory grows outside the heap, and the profile that it names finds the line" {
	needs_slow_build
	needs_store
	PATIENCE_S=60 isolated record_shop
	"$REC_TRACE" diagnose triage.nettrace --json | assert_json '.findings | any(.kind == "native-leak" and
		(.summary | contains("outside the managed heap")) and (.next | contains("--profile native-leaks")))'
	"$REC_TRACE" diagnose leak.nettrace --json | assert_json '.findings[0] | .kind == "native-leak" and
		.severity == "high" and IN("\(.file | sub(".*/"; "")):\(.line)"; $lines[])' --argjson lines "$(guilty_lines native-leak)"
	"$REC_TRACE" diagnose healthy.nettrace --json | assert_json 'any(.checked[]; . == "native-leak") and
		(.findings | any(.severity == "high") | not)'
}

# The kernel takes the probes out a little after the recorder's death.
has_original_code() {
	local range offset path
	read -r range _ offset _ _ path < <(grep -E ' r-xp .*/libc\.so' "/proc/$1/maps")
	local start=$((16#${range%-*})) end=$((16#${range#*-}))
	dd if="/proc/$1/mem" bs=4096 skip=$((start / 4096)) count=$(((end - start) / 4096)) status=none |
		cmp --silent --bytes=$((end - start)) - "$path" 0 $((16#$offset))
}

await_original_code() {
	wait_until has_original_code "$1"
}

record_suspension() {
	start_app app "$LEAKER"
	start_recorder trace --profile native-leaks --pid "${APP_PID[app]}"
	tell app "every-way 1"
	local probes
	probes=$(count_probes)
	kill -TSTP "$RECORDER_PID"
	wait_until grep -q '^State:.T' "/proc/$RECORDER_PID/status"
	await_original_code "${APP_PID[app]}"
	kill -CONT "$RECORDER_PID"
	wait_until has_same_probes "$probes"
	tell app "among-garbage 2"
	stop_recorder
}

count_probes() {
	find "/proc/$RECORDER_PID/fd" -lname '*bpf?link*' -o -lname '*perf_event*' 2>/dev/null | wc -l
}

has_same_probes() {
	(($(count_probes) >= $1))
}

@test "Ctrl-Z takes the probes out, and no block that may have been freed meanwhile is a leak" {
	isolated record_suspension
	assert_live trace 'mb("^leak_by") == 0 and mb("^leak_among_garbage") > 1'
	assert_holds trace.log 'The probes on malloc and free were out'
}

@test "a recorder that is killed at any moment leaves a loaded service unharmed, and its code as it was" {
	needs_dotnet 10
	ROUND_CHECK=await_original_code safety_rounds --profile native-leaks
	EVENT=RecTrace/NativeAlloc assert_samples trace 'Service\.Reply.*malloc'
}
