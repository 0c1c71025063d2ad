#!/usr/bin/env bats
# Who is recorded, and under which process and thread names.

load harness

setup() {
	needs_recording
}

# Two programs run before the recording and a third starts during it. Extra options choose among them.
record_three() {
	cp "$NATIVE" alpha
	cp "$NATIVE" beta
	cp "$NATIVE" late
	start_app alpha ./alpha
	start_app beta ./beta
	case $1 in
	machine) start_recorder trace --on-cpu ;;
	pid) start_recorder trace --pid "${APP_PID[alpha]}" ;;
	pids) start_recorder trace -p "${APP_PID[alpha]}" --process-id "${APP_PID[beta]}" ;;
	name) start_recorder trace --name beta ;;
	esac
	tell alpha "spin 100"
	tell beta "spin 100"
	./late "spin 100" >late.json
	stop_recorder
}

assert_recorded() {
	local name
	for name; do
		assert_samples trace "^$name\t$(jq .pid "$name.json")\t.*$name!main;.*$name!spin"
	done
}

@test "the whole machine covers processes old and new" {
	once record_three machine
	assert_recorded alpha beta late
	assert_sound trace
}

@test "idle CPUs write nothing" {
	once record_three machine
	assert_recorded alpha
	assert_no_samples trace '^[^\t]*\t0\t|!(do_idle|cpu_startup_entry)'
}

@test "--pid records that process alone" {
	once record_three pid
	assert_recorded alpha
	assert_no_samples trace '^(beta|late)\t'
}

@test "--pid can be repeated" {
	once record_three pids
	assert_recorded alpha beta
	assert_no_samples trace '^late\t'
}

@test "--name records that program alone" {
	once record_three name
	assert_recorded beta
	assert_no_samples trace '^(alpha|late)\t'
}

# Two run before the recording. A third of the name starts during it, and outlasts them.
record_namesakes() {
	cp "$NATIVE" shop
	cp "$NATIVE" other
	start_app first ./shop
	start_app second ./shop
	start_recorder trace --name shop --profile cpu-sampling,thread-time --perf-events syscalls:sys_enter_write
	tell first "spin 60"
	tell second "spin 60"
	./other "spin 60" >other.json
	start_app third ./shop
	wait_until is_recorded_as_writing third
	stop_app first
	stop_app second
	tell third "chain 100"
	stop_app third
	wait_for_recorder
}

is_recorded_as_writing() {
	tell "$1" "writes 1"
	"$REC_TRACE" events trace.nettrace --process "${APP_PID[$1]}" >so-far 2>&1 && grep -q sys_enter_write so-far
}

@test "--name takes every process of the name, also a new one, and ends with the last" {
	isolated record_namesakes
	for name in first second; do
		assert_samples trace "^shop\t$(jq .pid $name.json)\t.*!main;.*!spin"
	done
	assert_samples trace "^shop\t$(jq .pid third.json)\t.*!main;.*!link30;shop!spin"
	assert_no_samples trace '^other\t'
	view events trace | assert_json "any(.pid == $(jq .pid third.json) and .name == \"cswitch\")" --slurp
}

# before and after lie at the same addresses, as do the two libraries in turn.
record_command() {
	cp "$NATIVE" bystander
	cp "$WORKLOADS/native-fixed" before
	objcopy --redefine-sym spin=renamed_spin before after
	become ./bystander "spin 30000" &
	record trace -- ./before "fork 100" "threads 100 2" "plugin 100 $WORKLOADS/libfirst.so" \
		"plugin 200 $WORKLOADS/libsecond.so" "chain 100" "exec ./after deep 100 3"
}

@test "a command is recorded with its descendants, and no one else" {
	once record_command
	assert_share 99 trace '!in_child' "^before\t(?!$(jq -s '.[0].pid' trace.json)\t).*before!main;.*!in_child;before!spin"
	assert_no_samples trace '^bystander'
}

# bats test_tags=sanitizers
@test "exec changes the names of the process and its functions from then on" {
	once record_command
	assert_share 99 trace '!link30;' '^before\t.*before!link30;before!spin'
	assert_share 99 trace '!recurse;' '^after\t.*after!main;.*after!recurse;after!renamed_spin'
}

@test "a library loaded where another was unloaded has its own names" {
	once record_command
	sed -n 3p trace.json | assert_cpu_time "$(samples trace '!main;.*libfirst[^;]*!first_work;')" "samples in the first"
	sed -n 4p trace.json | assert_cpu_time "$(samples trace '!main;.*libsecond[^;]*!second_work;')" "samples in the second"
}

@test "PerfView shows threads by name" {
	once record_command
	view stacks trace >perfview
	assert_holds perfview 'Thread \([^;]*worker-0[^;]*;.*!in_thread'
	assert_holds perfview 'Thread \([^;]*worker-1[^;]*;.*!in_thread'
}

record_reused_pid() {
	cp "$WORKLOADS/native-fixed" earlier
	objcopy --redefine-sym spin=renamed_spin earlier later
	start_recorder trace
	for program in earlier later; do
		echo 4999 >/proc/sys/kernel/ns_last_pid
		"./$program" "spin 100" >"$program.json"
	done
	stop_recorder
}

@test "a reused pid is a new process" {
	[ -e /proc/sys/kernel/ns_last_pid ] || skip "this kernel cannot be told which pid to give next"
	isolated record_reused_pid
	assert_samples trace '^earlier\t5000\t.*earlier!main;.*earlier!spin'
	assert_samples trace '^later\t5000\t.*later!main;.*later!renamed_spin'
	assert_no_samples trace 'earlier!renamed_spin|later!spin'
}

@test "the command's exit status is the recorder's" {
	run isolated "$REC_TRACE" -o trace.nettrace -- sh -c 'exit 42'
	[ "$status" = 42 ]
	assert_sound trace
}

record_until_target_ends() {
	start_app app "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}"
	tell app "spin 100"
	stop_app app
	wait_for_recorder
}

@test "the recording ends with its last target" {
	isolated record_until_target_ends
	assert_samples trace '!main;.*!spin'
}

record_setuid() {
	# On the private tmpfs, since the test's folder may be mounted nosuid.
	install -o nobody -m 4755 "$NATIVE" /tmp/setuid
	start_app app "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}"
	tell app "exec /tmp/setuid chain 300"
	wait_for_recorder
}

@test "a process is still followed after it calls exec on a setuid program" {
	isolated record_setuid
	assert_cpu_time "$(samples trace '^setuid\t.*!run_chain')" "the samples" <app.json
}
