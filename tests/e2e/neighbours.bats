#!/usr/bin/env bats
# The programs beside a .NET service in a trace of the whole machine: Go, Python, Node, Java and Rust.

load harness

setup() {
	needs_recording
	export SOURCES=$ROOT/tests/workloads/neighbours
}

# assert_whole_and_named PROGRAM: 99 % of its stacks in trace.nettrace are whole, and 99 % of the frames in its own file
# and in generated code have names. The system's libraries may lack their debug files.
assert_whole_and_named() {
	assert_share 99 trace "^$1\t" '^(?!.*\[truncated\])'
	local share
	share=$(stacks trace "^$1\t" | awk -F '\t' -v own="$1!" '{
		for (i = split($3, frames, ";"); i > 0; i--) {
			if (index(frames[i], own) != 1 && frames[i] !~ /^\[(jit|unknown)\]/)
				continue
			all += $4
			named += frames[i] ~ /!\?$/ ? 0 : $4
		}
	} END { print 100 * named / all }')
	assert_between 99 100 "$share" "percent of the frames of $1 that have names"
}

record_go() {
	start_recorder trace --on-cpu --frequency 4000
	for program in "$WORKLOADS/$1"/go-*; do
		"$program" 150
	done
	stop_recorder
	record perf --on-cpu --frequency 4000 --sampler perf -- "$WORKLOADS/$1/go-stripped" 50
}

# assert_go FOLDER COMPILER
assert_go() {
	needs_workloads GO_OUT="$1" GO="$2" go
	isolated record_go "$1"
	local program start='\t[^;]*!runtime\.goexit[^;]*;' main
	main="${start}[^;]*!runtime\.main;[^;]*!main\.main;"
	for program in go-plain go-stripped go-cgo go-cgo-pie; do
		assert_whole_and_named $program
		assert_share 95 trace "^$program\t.*!main\.spin\t" "$main.*(!main\.descend;[^;]*){301}!main\.spin|cgocallback"
	done
	[ "$(uname -m)" = x86_64 ] || return 0
	assert_share 97 trace '^go-.*!time\.now;\[vdso\]' "${main}[^;]*!main\.readClock;"
	assert_share 90 perf '!time\.now;\[vdso\]' "$main"
	assert_samples trace '^go-stripped\t' "$start.*!runtime\.gcBgMarkWorker;[^;]*!runtime\.systemstack;.*!runtime\.gcDrain"
	assert_share 97 trace '^go-cgo\t.*!spin_in_c' "${main}[^;]*!main\.callC;.*!runtime\.cgocall;[^;]*!runtime\.asmcgocall"
	assert_share 97 trace '^go-cgo.*!main\.calledBack' "${main}[^;]*!main\.callC;.*!runtime\.cgocallback"
}

@test "Go's stacks cross its runtime's stacks and C code, and stripped programs have names" {
	needs go
	needs_slow_build
	assert_go go go
}

@test "the same holds for Go 1.26" {
	needs_slow_build
	prefix=$("$ROOT/tests/workloads/conda-prefix" go-1.26 go-nocgo=1.26) || missing "Go 1.26 cannot be had"
	assert_go go-1.26 "$prefix/bin/go"
}

record_machine() {
	start_recorder trace --on-cpu --frequency 4000 --sampler "$1"
	"${@:2}"
	stop_recorder
}

@test "Python 3.12's trampolines, which keep no frame pointer, are passed with both samplers" {
	needs_slow_build
	prefix=$("$ROOT/tests/workloads/conda-prefix" python-3.12 python=3.12) || missing "Python 3.12 cannot be had"
	for sampler in perf bpf; do
		isolated record_machine $sampler "$prefix/bin/python3.12" -X perf "$SOURCES/service.py" 500
		assert_share 99 trace 'py::inner' '!(Py_BytesMain|thread_run);.*py::outer.*py::middle.*py::inner'
	done
	# Imports nest deeper than the perf sampler copies.
	assert_whole_and_named python3.12
}

@test "Node's stacks pass V8's builtins" {
	needs node
	isolated record_machine bpf node --perf-basic-prof "$SOURCES/service.js" 500
	assert_whole_and_named node
	assert_share 99 trace 'ZlibContext::DoThreadPoolWork' '!node::Start.*!Builtins_RunMicrotasks'
	assert_samples trace '!node::Start.*handle .*service\.js'
}

@test "Rust's stacks are whole and named, also while it panics" {
	needs rustc
	needs_workloads rust
	isolated record_machine bpf "$WORKLOADS/rust-service" 300
	assert_whole_and_named rust-service
	assert_samples trace '!service::main;.*!service::handle'
}

# With one tier, and compiling in the foreground, little code is made after the map.
record_java() {
	start_app app java -XX:+PreserveFramePointer -Xbatch -XX:TieredStopAtLevel=1 -cp "$WORKLOADS" Service
	tell app 1000
	jcmd "${APP_PID[app]}" Compiler.perfmap
	start_recorder trace --on-cpu --frequency 4000
	tell app 300
	stop_recorder
}

@test "Java's stacks are whole and named, with frame pointers and a perf map" {
	needs javac jcmd
	needs_slow_build
	needs_workloads java
	isolated record_java
	assert_whole_and_named java
	assert_share 99 trace 'Service\.handle' '!JavaMain;.*Service\.handle'
}

record_rewritten_map() {
	start_app app "$NATIVE"
	local map=/tmp/perf-${APP_PID[app]}.map
	echo "10000000 100 earlier_name" >"$map"
	start_recorder trace --on-cpu --pid "${APP_PID[app]}"
	wait_until work_until_named earlier_name
	printf '%s\n' "10000000 100 subsequent_name" "20000000 100 other_name" | dd of="$map" conv=notrunc status=none
	wait_until work_until_named subsequent_name
	stop_recorder
}

work_until_named() {
	tell app "generated 100" && grep -qa "$1" trace.nettrace
}

# Java does this. The new text is longer, and its first line is new.
@test "a perf map that is written anew is read from its start, and a reused address changes its name once" {
	isolated record_rewritten_map
	"$REC_TRACE" events trace.nettrace --all --stacks | grep -oE '(earlier|subsequent)_name' | uniq >names
	[ "$(xargs <names)" = "earlier_name subsequent_name" ]
}
