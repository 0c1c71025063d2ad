#!/usr/bin/env bats
# A traced process is not trusted: what it plants can neither stall the recorder nor lead it out of the process's root.

load harness

setup() {
	needs_recording
}

map_line() {
	echo "10000000 100 $1"
}

# Each application works in generated code, beside a perf map of another kind. `honest` shows that maps are read at all.
record_maps() {
	local name
	for name in honest symlink fifo device foreign endless; do
		start_app $name "$NATIVE"
	done
	map_line honest_name >"/tmp/perf-${APP_PID[honest]}.map"
	map_line secret_name >/tmp/secret
	ln -s /tmp/secret "/tmp/perf-${APP_PID[symlink]}.map"
	mkfifo "/tmp/perf-${APP_PID[fifo]}.map"
	mknod "/tmp/perf-${APP_PID[device]}.map" c 1 5
	install -o nobody /tmp/secret "/tmp/perf-${APP_PID[foreign]}.map"
	map_line endless_name >"/tmp/perf-${APP_PID[endless]}.map"
	truncate -s 1T "/tmp/perf-${APP_PID[endless]}.map"

	# A process whose /tmp is a link to a folder that exists only outside its root.
	mkdir jail /tmp/outside
	cp "$WORKLOADS/native-static" jail
	ln -s /tmp/outside jail/tmp
	start_app jailed chroot jail /native-static
	cp /tmp/secret "/tmp/outside/perf-${APP_PID[jailed]}.map"

	start_recorder trace --profile cpu-sampling
	for name in symlink fifo device foreign endless jailed honest; do
		tell $name "generated 60"
	done
	stop_recorder
}

@test "a perf map that is a symlink, a FIFO, a device, another user's or outside the root is not read" {
	once record_maps
	assert_sound trace
	assert_samples trace '!honest_name\t'
	assert_no_samples trace secret_name
	assert_holds trace.log '^Note: .*perf map .* not a regular file'
	assert_holds trace.log '^Note: .*perf map .* another user owns it'
	local name
	for name in symlink fifo device foreign jailed; do
		assert_samples trace "\[jit\]!\?.*$(main_thread $name)"
	done
}

@test "an endless perf map costs nobody else their names" {
	once record_maps
	assert_samples trace '!endless_name\t'
	assert_holds trace.log '^Note: .*Lines of over 16 KB'
	assert_samples trace '!honest_name\t'
}

record_changing_files() {
	local size
	start_recorder trace --profile cpu-sampling --buffersize 128 # For the samples of a sanitized recorder.
	for size in 0 40 64 700 4100 8200 12400 14000; do
		cp "$WORKLOADS/libfirst.so" cut$size.so
		"$NATIVE" "plugin 3 ./cut$size.so" >/dev/null
		truncate -s $size cut$size.so
	done
	# One path, and then one inode, holds two libraries in turn.
	cp "$WORKLOADS/libfirst.so" changing.so
	"$NATIVE" "plugin 300 ./changing.so" >first.json
	cp "$WORKLOADS/libsecond.so" changing.so
	"$NATIVE" "plugin 300 ./changing.so" >second.json
	rm changing.so
	mkfifo changing.so
	stop_recorder
}

# bats test_tags=sanitizers
@test "files that are cut or overwritten while they are read do no harm, and never lend their names" {
	isolated record_changing_files
	assert_sound trace
	assert_samples trace "first_work.*$(main_thread first)"
	assert_samples trace "second_work.*$(main_thread second)"
	assert_no_samples trace "second_work.*$(main_thread first)"
	assert_no_samples trace "first_work.*$(main_thread second)"
}
