#!/usr/bin/env bats
# Runtimes that are hard to reach give their events all the same, or the summary has the true cause of their silence.
# shellcheck disable=SC2016 # The commands' own shells, and jq, expand their variables.

load harness
load runtimes

setup() {
	needs_recording
	needs_dotnet 10
}

# assert_throws NAME COUNT: that recording has so many exceptions. Unlike "events", "throw" waits for no recorder.
assert_throws() {
	"$REC_TRACE" events "$1.nettrace" -e Exception/Start >"$1.events"
	[ "$(grep -c planted "$1.events")" = "$2" ] || fail "$1 has $(wc -l <"$1.events") events: $(<"$1.log")"
}

# .NET 6 does not start with such a TMPDIR.
record_without_sockets() {
	mkdir read-only
	mount -t tmpfs -o ro none read-only
	record trace --profile exceptions -- sh -c 'TMPDIR=/missing "$1" "$0" "throw 10"
		TMPDIR=$PWD/read-only "$2" "$0" "throw 10"' "$WORKLOAD_DLL" "$(host_of 10)" "$(host_of 8)"
	start_app app env TMPDIR=/missing "$DOTNET" "$WORKLOAD_DLL"
	start_recorder attached --profile exceptions --pid "${APP_PID[app]}"
	stop_recorder
}

# bats test_tags=sanitizers
@test "a command whose TMPDIR cannot hold a socket gives all its events" {
	needs_dotnet 8
	once record_without_sockets
	assert_throws trace 20
	assert_lacks trace.log 'TMPDIR|first .NET events|before the runtime was reached'
}

@test "for such an application that is already running, the note names TMPDIR" {
	needs_dotnet 8
	once record_without_sockets
	assert_holds attached.log '^Note:.*writable TMPDIR'
}

record_setcap_app() {
	local root
	root=$(dirname "$(realpath "$DOTNET")")
	share_programs
	cp "$root/dotnet" /mnt
	ln -s "$root/host" "$root/shared" /mnt
	setcap cap_net_bind_service=ep /mnt/dotnet
	mkdir -m 777 /tmp/own
	TMPDIR=/tmp/own start_app app setpriv --reuid=nobody /mnt/dotnet /mnt/workload.dll
	find /tmp -name 'dotnet-diagnostic-*' >sockets
	start_recorder trace --profile exceptions --pid "${APP_PID[app]}"
	tell app "throw 10"
	stop_recorder
}

@test "a setcap application, which loses its TMPDIR, is found in /tmp" {
	needs setcap
	isolated record_setcap_app
	assert_holds sockets '^/tmp/dotnet-diagnostic'
	assert_throws trace 10
}

has_socket() {
	compgen -G "/tmp/dotnet-diagnostic-$1-*" >/dev/null
}

record_paused_apps() {
	local options=(--profile exceptions) named waiting
	DOTNET_DefaultDiagnosticPortSuspend=1 record launched "${options[@]}" -- "$DOTNET" "$WORKLOAD_DLL" "throw 10"
	DOTNET_DefaultDiagnosticPortSuspend=1 "$DOTNET" "$WORKLOAD_DLL" "throw 10" >/dev/null &
	named=$!
	DOTNET_DiagnosticPorts=/tmp/another-tool "$DOTNET" "$WORKLOAD_DLL" "throw 10" >/dev/null &
	waiting=$!
	wait_until has_socket $named
	wait_until has_socket $waiting
	echo "\($named\).* and .*\($waiting\)|\($waiting\).* and .*\($named\)" >both
	start_recorder machine "${options[@]}"
	stop_recorder
	record attached "${options[@]}" --pid $named
}

@test "a runtime that waits for a tool on its socket is resumed if it is named, and gives all its events" {
	once record_paused_apps
	assert_throws launched 10
	assert_throws attached 10
	assert_lacks attached.log 'paused|first .NET events'
}

@test "a recording of the machine leaves waiting runtimes to their tools, and names them" {
	once record_paused_apps
	assert_holds machine.log "^Note:.*paused at start-up in .*($(<both))"
}

record_switched_off() {
	cp -r "${WORKLOAD_DLL%/*}" off
	jq '.runtimeOptions.configProperties["System.Diagnostics.Tracing.EventSource.IsSupported"] = false' \
		"${WORKLOAD_DLL%.dll}.runtimeconfig.json" >off/workload.runtimeconfig.json
	record sources --providers '*RecTrace-Workload' -- "$DOTNET" off/workload.dll "gc 1"
	record counters --profile counters -- "$DOTNET" "$PWD/off/workload.dll" "gc 1"
	DOTNET_EnableDiagnostics=0 record diagnostics --providers '*RecTrace-Workload' -- "$DOTNET" "$WORKLOAD_DLL" \
		"mixed 300"
}

@test "an application without EventSource support is named as the cause, and no provider is blamed" {
	once record_switched_off
	assert_holds sources.log '^Note:.*EventSourceSupport=false'
	assert_lacks sources.log 'check its name'
	assert_holds counters.log '^Note:.*EventSourceSupport=false'
}

@test "an application with diagnostics switched off is named as the cause, and nothing counts as complete" {
	once record_switched_off
	assert_holds diagnostics.log '^Note:.*DOTNET_EnableDiagnostics=0'
	assert_lacks diagnostics.log '^Lost: +none'
}

# The recorder is stopped while one program runs to its end, and another begins.
record_new_runtimes() {
	start_recorder trace --profile exceptions
	kill -STOP "$RECORDER_PID"
	"$DOTNET" "$WORKLOAD_DLL" "throw 10" >missed.json
	start_app late "$DOTNET" "$WORKLOAD_DLL"
	tell late "throw 10"
	kill -CONT "$RECORDER_PID"
	wait_until has_events_session
	stop_recorder
}

has_events_session() {
	tell late "throw 1"
	"$REC_TRACE" events trace.nettrace 2>/dev/null | grep planted >/dev/null
}

@test "a runtime that was missed, and one that was reached late, each have a note with their times" {
	isolated record_new_runtimes
	assert_holds trace.log "^Note:.*No .NET events .* from (dotnet|workload) \($(jq .pid missed.json)\) between [^,]*: the program"
	assert_holds trace.log "^Note:.*first .NET events of (dotnet|workload) \($(jq .pid late.json)\) between [^,]* may be missing"
	assert_lacks trace.log '^Lost: +none'
}
