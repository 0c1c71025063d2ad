#!/usr/bin/env bats
# Tracepoints, software events, page faults, and the profiles disk-io and syscalls.

load harness

setup() {
	needs_recording
	"$REC_TRACE" list-events syscalls:sys_enter_pwrite64 >/dev/null || missing "this kernel has no tracepoints for system calls"
}

# events NAME PROVIDER EVENT: those events as one array.
events() {
	view events "$1" | jq --slurp --arg provider "$2" --arg name "$3" 'map(select(.provider == $provider and .name == $name))'
}

record_command() {
	record trace --profile syscalls --soft-page-faults \
		--perf-events ' syscalls/sys_enter_pwrite64, syscalls:sys_exit_pwrite64[ret > 90 && ret != 95],
			sched_process_exec page-faults/period=10/,' -- "$NATIVE" "writes 500" "faults 200"
}

# bats test_tags=sanitizers
@test "N system calls give exactly N events, with their values and their caller" {
	once record_command
	assert_sound trace
	events trace syscalls sys_enter_pwrite64 >writes.json
	assert_json 'map(.fields | [.fd, .count, .pos]) == [range(500) | [77, . % 100 + 1, .]]' <writes.json
	assert_json 'all(.frames | join(";") | test("native!main;.*native!run_writes;libc[^;]*pwrite[^;]*$"))' <writes.json
}

@test "a filter keeps only the events that pass it" {
	once record_command
	events trace syscalls sys_exit_pwrite64 | assert_json 'map(.fields.ret) == [range(500) | . % 100 + 1 | select(. > 90 and . != 95)]'
}

@test "a dynamic string is decoded" {
	once record_command
	events trace sched sched_process_exec | assert_json 'map(.fields.filename) == [env.NATIVE]'
}

@test "the syscalls profile tells each call's name, arguments, result and duration" {
	once record_command
	events trace RecTrace SystemCall | assert_json 'map(select(.fields.Name == "pwrite64"))
		| map(.fields | [.Arguments[0, 3], .Result]) == [range(500) | [77, ., . % 100 + 1]]
		and all(.fields.DurationNs > 0 and .frames[-2] == "native!run_writes")'
}

@test "each soft page fault has its address and stack" {
	once record_command
	events trace RecTrace SoftPageFault | assert_json "map(select(.frames[-1] == \"native!run_faults\") | .fields.Address
		| select(. >= 8589934592 and . < 2 * 8589934592)) == [range(200) | 8589934592 + . * $(getconf PAGESIZE)]"
}

@test "a software event with a period gives one event for that many" {
	once record_command
	events trace software page-faults | assert_json 'map(select(.frames[-1] == "native!run_faults"))
		| length >= 18 and length <= 22 and all(.fields.Period == 10)'
}

record_beside_a_flood() {
	start_app app "$NATIVE"
	start_app other "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}" --buffersize 1 --perf-events 'syscalls:sys_enter_pwrite64,syscalls:sys_enter_exit'
	kill -STOP "$RECORDER_PID"
	tell other "writes 20000"
	kill -CONT "$RECORDER_PID"
	tell app "threads 1 3"
	stop_recorder
}

@test "with --pid, new threads are followed and another process's flood takes no room" {
	isolated record_beside_a_flood
	view stats trace | assert_json '.lost == 0 and .events["syscalls/sys_enter_exit"] == 3 and .events["syscalls/sys_enter_pwrite64"] == null'
}

record_machine() {
	start_app app "$NATIVE"
	start_recorder trace --perf-events 'syscalls:sys_enter_*write*/stack=0/,syscalls:sys_enter_read/stack=0/,sched:sched_sw*[next_comm == "native"]'
	echo "$RECORDER_PID" >recorder.pid
	tell app "writes 100"
	stop_recorder
}

@test "wildcards record the machine, without the recorder's own reads and writes" {
	isolated record_machine
	events trace syscalls sys_enter_pwrite64 | assert_json 'length == 100 and all(.stack | not)'
	view events trace | assert_json "all(.provider != \"syscalls\" or .pid != $(<recorder.pid))" --slurp
	assert_holds trace.log 'events that a wildcard chose were left out'
}

@test "a target with the recorder's name is traced, and the recorder's code before the exec is not" {
	cp "$NATIVE" rec-trace
	isolated record trace --perf-events syscalls:sys_enter_pwrite64,syscalls:sys_enter_execve -- ./rec-trace "writes 10"
	view stats trace | assert_json '.events["syscalls/sys_enter_pwrite64"] == 10 and .events["syscalls/sys_enter_execve"] == null'
}

idle_ticks() {
	awk '$1 == "cpu" { print $5 }' /proc/stat
}

# Other tests may keep every CPU busy for a while.
has_idled() {
	tell app "sleep 100"
	(($(idle_ticks) > $1 + 1))
}

record_idle_cpus() {
	start_app app "$WORKLOADS/waiter"
	start_recorder trace --perf-events 'sched:sched_switch[prev_pid == 0]/stack=0/'
	wait_until has_idled "$(idle_ticks)" || touch never-idle
	stop_recorder
}

@test "a recording of the machine has the events of idle CPUs under pid 0" {
	isolated record_idle_cpus
	[ ! -e never-idle ] || skip "no CPU was idle"
	events trace sched sched_switch | assert_json 'length > 0 and all(.pid == 0 and .fields.prev_pid == 0)'
}

# Sets `device` to a new loop device, which goes away with the calling shell, and leaves its name in the file `device`.
make_disk() {
	local holder
	truncate --size 4M disk
	device=$(losetup --find --show disk)
	# shellcheck disable=SC2034 # Only held open.
	exec {holder}<"$device"
	losetup --detach "$device"
	echo "${device##*/}" >device
}

record_disk() {
	make_disk
	record trace --profile disk-io --hard-page-faults -- "$NATIVE" "disk-writes 20 $device" "faults 30 $device"
}

@test "disk-io tells device, bytes, latency and the issuing stack" {
	losetup --find >/dev/null || missing "no loop device is free"
	once record_disk
	events trace RecTrace DiskIO | assert_json "map(select(.fields.Device == \"$(<device)\" and .fields.Operation == \"write\"))
		| map(.fields | [.Sector, .Bytes, .Error]) == [range(20) | [. * 128, 65536, 0]]
		and all(.fields.LatencyNs > 0 and (.frames | index(\"native!run_disk_writes\")))"
}

record_disk_of_running_process() {
	make_disk
	start_app app "$NATIVE"
	start_recorder trace --profile disk-io --pid "${APP_PID[app]}"
	tell app "disk-writes 20 $device"
	stop_recorder
}

@test "disk-io records a process that was running before the recording" {
	losetup --find >/dev/null || missing "no loop device is free"
	isolated record_disk_of_running_process
	events trace RecTrace DiskIO | assert_json "map(select(.fields.Device == \"$(<device)\" and .fields.Operation == \"write\"))
		| length == 20"
}

@test "each hard page fault has its address and stack" {
	losetup --find >/dev/null || missing "no loop device is free"
	once record_disk
	events trace RecTrace HardPageFault | assert_json "map(select(.frames[-1] == \"native!run_faults\") | .fields.Address)
		== [range(30) | 8589934592 + . * $(getconf PAGESIZE)]"
}

@test "every tracepoint's format becomes metadata that TraceEvent accepts" {
	"$BUILD/drivers/every_tracepoint" >all.nettrace
	"$REC_TRACE" list-events --json | jq --compact-output '.[] | select(.kind == "tracepoint") | [.name, .fields]' | sort >listed
	view events all | jq --compact-output '["\(.provider):\(.name)", (.fields | with_entries(select(.value | [..] | all(. == 0 or . == "" or type == "array"))) | keys_unsorted)]' | sort >decoded
	assert_holds listed '^\["sched:sched_switch",\["prev_comm","prev_pid",'
	diff listed decoded
}

@test "list-events takes part of a name or a wildcard" {
	"$REC_TRACE" list-events sched_swit >part
	assert_holds part '^sched:sched_switch +prev_comm prev_pid '
	"$REC_TRACE" list-events --json 'm*-faults' | assert_json 'map(.name) == ["software:major-faults", "software:minor-faults"]'
}

@test "list-events fails if its output cannot be written" {
	local status=0
	"$REC_TRACE" list-events sched >/dev/full 2>list.log || status=$?
	((status == 1))
	assert_holds list.log 'No space left'
}

@test "an unknown event is refused with the nearest names" {
	try_recording trace "$REC_TRACE" -o trace.nettrace --perf-events sched:sched_swich -- true
	assert_refused trace 3 "no event named 'sched:sched_swich'"
	assert_holds trace.log 'Did you mean sched:sched_switch'
}

@test "a filter that the kernel refuses is refused with the event's fields" {
	try_recording trace "$REC_TRACE" -o trace.nettrace --perf-events 'sched:sched_switch[pid > 1]' -- true
	assert_refused trace 3 "refuses the filter 'pid > 1'"
	assert_holds trace.log 'It has prev_comm, prev_pid'
}
