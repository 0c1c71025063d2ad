#!/usr/bin/env bats
# Names of native code from every kind of symbol source, and of code that a JIT lists in a perf map.

load harness

setup() {
	needs_recording
}

record_libraries() {
	local library commands=()
	cp "$WORKLOADS"/{lib*.so,debuglink.symbols} .
	for library in first stripped debuglink minidebug; do
		commands+=("plugin 100 ./lib$library.so")
	done
	record trace -- "$NATIVE" "${commands[@]}"
	rm libstripped.so
}

build_id() {
	readelf --notes "$1" | awk '/Build ID/ { print $3 }'
}

@test "names come from the symbol table" {
	once record_libraries
	assert_samples trace '!plugin_enter;libfirst[^;]*!first_work;'
}

@test "a stripped library has its exported names, and no wrong ones" {
	once record_libraries
	assert_share 99 trace 'libstripped.*!spin' 'libstripped[^;]*!plugin_enter;libstripped[^;]*!\?;native!spin'
}

@test "names come from the file that .gnu_debuglink names" {
	once record_libraries
	assert_samples trace 'libdebuglink[^;]*!debuglink_work;'
}

# bats test_tags=sanitizers
@test "names come from MiniDebugInfo" {
	once record_libraries
	assert_samples trace 'libminidebug[^;]*!minidebug_work;'
}

@test "a deleted, stripped library is named later from a symbol folder, by build id" {
	once record_libraries
	local id
	id=$(build_id "$WORKLOADS/libstripped.so")
	view modules trace | assert_json "any(.buildId == \"$id\")" --slurp
	install -D "$WORKLOADS/stripped.symbols" "symbols/_.debug/elf-buildid-sym-$id/_.debug"
	view resolved trace "$PWD/symbols" >named
	assert_holds named 'libstripped[^;]*!stripped_work;native!spin'
}

record_with_build_id_folder() {
	local id
	id=$(build_id "$WORKLOADS/libstripped.so")
	# The overlay adds the folder for this mount namespace only.
	install -D "$WORKLOADS/stripped.symbols" "/tmp/extra/debug/.build-id/${id:0:2}/${id:2}.debug"
	mount -t overlay -o lowerdir=/tmp/extra:/usr/lib overlay /usr/lib
	record trace -- "$NATIVE" "plugin 100 $WORKLOADS/libstripped.so"
}

@test "names come from /usr/lib/debug/.build-id" {
	isolated record_with_build_id_folder
	assert_samples trace 'libstripped[^;]*!stripped_work;'
}

record_replaced_program() {
	cp "$NATIVE" program
	start_app app ./program
	rm program
	cp "$WORKLOADS/mangled-cpp" program
	start_recorder trace --pid "${APP_PID[app]}"
	tell app "chain 100"
	stop_recorder
}

@test "a program replaced on disk keeps the names of the one that runs" {
	isolated record_replaced_program
	assert_samples trace '!main;.*!link30;program[^;]*!spin'
}

@test "C++ names are demangled" {
	isolated record trace -- "$WORKLOADS/mangled-cpp"
	assert_samples trace '!main;mangled-cpp!shapes::Grid<int>::fill'
}

@test "Rust names are demangled, in both manglings" {
	needs rustc
	needs_workloads rust
	for program in mangled-rust mangled-rust-v0; do
		isolated record "$program" -- "$WORKLOADS/$program"
		assert_samples "$program" '!mangled::shapes::fill[;\t]'
	done
}

@test "Node's functions are named from its perf map" {
	needs node
	isolated record trace -- node --perf-basic-prof --no-turbo-inlining "$ROOT/tests/workloads/hot.js"
	assert_cpu_time "$(samples trace 'hotScript')" "samples in hotScript" <trace.json
	assert_share 95 trace 'hotScript' '!node::Start'
}
