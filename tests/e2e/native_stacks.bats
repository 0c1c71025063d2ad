#!/usr/bin/env bats
# Stacks of C built without frame pointers are whole and true, and weigh what the program used.

load harness

setup() {
	needs_recording
}

record_shapes() {
	start_app app "$NATIVE"
	start_recorder trace --sampler "$1" --pid "${APP_PID[app]}"
	tell app "chain 300" "deep 100 90" "deep 100 150" "deep 200 1000" "deep 100 100000" "system-calls 200" \
		"clock 200" "signal 100" "threads 100 2" "split 1000"
	stop_recorder
}

# A pattern for exactly that many frames of recursion under main.
recursion() {
	echo "native!main;.*native!run_deep;(?:native!recurse;){$1}native!spin"
}

@test "a chain of 30 whose locals hold stale return addresses matches frame for frame" {
	once record_shapes bpf
	assert_share 99 trace '!link' "!main;native!answer;native!run;native!run_chain;$(printf 'native!link%02d;' {1..30})native!spin"
	assert_no_samples trace '!decoy' '!link'
}

@test "stacks 90, 150 and 1,000 frames deep are whole" {
	once record_shapes bpf
	for depth in 90 150 1000; do
		assert_samples trace "$(recursion $depth)"
	done
	assert_share 99 trace '!run_deep;.*!spin' "$(recursion 90)|$(recursion 150)|$(recursion 1000)"
}

@test "a stack too deep to copy ends in [truncated]" {
	once record_shapes bpf
	assert_samples trace '\t[^;\t]*\[truncated\];native!recurse;'
	assert_share 99 trace '!recurse' '!main;|\[truncated\]'
}

@test "named kernel frames stand above a system call" {
	once record_shapes bpf
	assert_share 99 trace '!run_system_calls;.*vmlinux!' '!main;.*!run_system_calls;libc[^;]*;.*vmlinux![a-z_]'
	assert_samples trace '!run_system_calls;libc[^;]*read;.*vmlinux!(vfs_read|ksys_read)'
}

@test "stacks pass through the vDSO, PLT stubs and signal frames" {
	once record_shapes bpf
	assert_share 99 trace "^(?!.*!recurse).*vdso.*$(main_thread app)" '!main;'
	assert_share 99 trace '!in_handler' '!main;.*!run_signal;.*!in_handler;native!spin'
	assert_share 99 trace "$(main_thread app)" '!main[;\t]|\[truncated\];native!recurse'
}

@test "another thread's stack reaches its start in libc" {
	once record_shapes bpf
	assert_share 99 trace '!in_thread' '\t(libc[^;]*;)+native!in_thread;'
}

# The higher rate narrows the share's tolerance to 3 points.
record_split() {
	record trace --sampler "$1" --frequency 4000 -- "$NATIVE" "split 1000"
}

# assert_true_weights SAMPLER. heavy and light each spin until the thread's CPU clock has advanced by their part.
assert_true_weights() {
	once record_shapes "$1"
	assert_cpu_time "$(samples trace '!run_split')" "samples at the default rate" <app.json
	once record_split "$1"
	RATE_HZ=4000 assert_cpu_time "$(samples trace '!run_split')" "samples at 4000 Hz" <trace.json
	assert_split "$(samples trace '!heavy')" "$(samples trace '!heavy|!light')" 0.75 "samples in heavy"
}

@test "a 3:1 split shows within 3 points, and samples match CPU time" {
	assert_true_weights bpf
}

@test "the perf sampler gives the same weights" {
	assert_true_weights perf
}

@test "the perf sampler gives the same chain, and marks what it cannot follow" {
	once record_shapes perf
	assert_share 99 trace '!link' "!main;.*!run_chain;$(printf 'native!link%02d;' {1..30})native!spin"
	assert_share 99 trace '!recurse' '!main;|\[truncated\]'
}

@test "a process that lives 50 ms has whole, named stacks" {
	# shellcheck disable=SC2016 # The inner shell expands it.
	isolated record trace -- bash -c 'for i in {1..10}; do "$0" "chain 50"; done' "$NATIVE"
	assert_share 99 trace '^native\t.*native!(link|spin)' '!main;.*!link01;.*!link30;native!spin'
	assert_cpu_time "$(samples trace '!link30;native!spin')" "samples of ten processes" <trace.json
}

# PerfView puts a stack under BROKEN unless it knows the outermost module as a root.
assert_hardly_broken() {
	isolated record trace -- "$WORKLOADS/$1" "chain 200" "threads 100 1"
	view stacks trace | grep '!spin' >perfview
	local all broken
	all=$(awk -F '\t' '{ sum += $2 } END { print sum }' perfview)
	broken=$(awk -F '\t' '/;BROKEN;/ { sum += $2 } END { print sum + 0 }' perfview)
	assert_cpu_time "$all" "samples" <trace.json
	assert_between 0 $((all / 100)) "$broken" "BROKEN samples"
	assert_share 99 trace '!link30' "$1!main;.*!link01;"
}

@test "PerfView does not call a glibc program's stacks BROKEN" {
	assert_hardly_broken native
}

@test "PerfView does not call a static program's stacks BROKEN" {
	assert_hardly_broken native-static
}

@test "PerfView does not call a musl program's stacks BROKEN" {
	needs musl-gcc
	needs_workloads musl
	assert_hardly_broken native-musl
}

@test "stacks are whole while threads are being created" {
	isolated record trace --profile cpu-sampling -- "$NATIVE" "threads 0 12000"
	assert_share 95 trace "clone.*$(main_thread trace)" '!main;'
}
