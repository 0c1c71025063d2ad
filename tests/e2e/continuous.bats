#!/usr/bin/env bats
# --rotate, --keep and --on-file. The rules of pruning and of retries, and a day of files, are in tests/unit/record/continuous.
# shellcheck disable=SC2016 # The filters are jq's, and the commands are for the recorder's shell.

load harness
load waits

setup() {
	needs_recording
}

# has_files COUNT PATTERN
has_files() {
	(($(compgen -G "$2" | wc -l) >= $1))
}

# The NAME of that file in out/, for `view`.
numbered() {
	local paths=(out/*_"$(printf %06d "$1")".nettrace)
	echo "${paths[0]%.nettrace}"
}

# Every event of every file, with its file's number.
all_events() {
	local file number=0
	for file in out/*.nettrace; do
		number=$((number + 1))
		"$REC_TRACE" events "$file" --json | jq --compact-output --argjson file "$number" '.file = $file'
	done
}

# Waits until a file that began after this call is finished. Files are written a second or more behind the clock, so the
# wall clock tells.
await_whole_file() {
	local now=${EPOCHREALTIME/./}000
	wait_until has_file_from "$now"
}

has_file_from() {
	local file
	file=$(compgen -G 'out/*.nettrace' | sort | tail -n 1)
	[ "$file" ] && "$REC_TRACE" info "$file" --json | jq --exit-status "(.header.StartUnixNs | tonumber) > $1" >/dev/null
}

record_service() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "split 50" "spans 1 1 1"
	start_recorder trace --pid "${APP_PID[app]}" --on-cpu -F 2000 --providers '*RecTrace-Crowd' --spans 'Depot.*' \
		--rotate 500ms -o out
	tell app open-span "ticks 0 500 1"
	await_whole_file
	tell app "ticks 500 500 1" "split 400" "ticks 1000 500 1"
	stop_recorder
	all_events >events.json
}

# bats test_tags=sanitizers
@test "rotated files meet exactly, and each event is in one of them" {
	needs_dotnet
	once record_service
	assert_json 'map(select(.provider == "RecTrace-Crowd" and .name == "Tick")) |
		(map(.file) | unique | length > 1) and (map(.fields.number) | sort == [range(1500)])' --slurp <events.json
	local file
	for file in out/*.nettrace; do
		"$REC_TRACE" info "$file" --json
	done >infos.json
	assert_json 'map(.header) | length > 2 and map(.FileNumber | tonumber) == [range(1; length + 1)] and
		(map(.RecordingId) | unique | length) == 1 and (.[1:] | map(.StartUnixNs)) == (.[:-1] | map(.EndUnixNs))' --slurp <infos.json
	assert_holds trace.log "^Traces: $(jq --slurp length infos.json) files"
	assert_holds trace.log '^Lost: +none'
}

@test "a later file stands alone: TraceEvent names methods from before it, and a span that is still open is restated" {
	needs_dotnet
	once record_service
	local name
	name=$(numbered "$(jq --slurp 'map(select(.name == "cpu" and .file > 1)) | group_by(.file) | max_by(length)[0].file' events.json)")
	assert_sound "$name"
	assert_samples "$name" 'workload!Workload\.Program\.Main.*Split\.'
	local files=(out/*.nettrace)
	"$REC_TRACE" spans "${files[-1]}" --json | assert_json '.open[0] | .name == "hang" and .durationMs > 500'
}

@test "the folder reads as one trace, with the samples that TraceEvent finds in its files and each event once" {
	needs_dotnet
	once record_service
	local file
	for file in out/*.nettrace; do
		view events "${file%.nettrace}" Universal.Events/cpu
	done | jq --slurp length >samples.json
	"$REC_TRACE" report out out/*_000002.nettrace --json | assert_json '.samples == $oracle[0] and .samples > 100 and
		(.processes | length) == 1 and (any(.warnings[]; test("covers|incomplete")) | not)' --slurpfile oracle samples.json
	"$REC_TRACE" events out --event Tick --json | assert_json 'map(.fields.number) == [range(1500)]' --slurp
	"$REC_TRACE" spans out --json | assert_json '.open | length == 1 and .[0].name == "hang" and .[0].durationMs > 500'
}

# record_hang_in_files [OPTION...]
record_hang_in_files() {
	start_app hang "$WAITER"
	tell hang deadlock
	wait_until has_blocked_threads hang 2
	start_recorder trace "$WAITS_ONLY" --pid "${APP_PID[hang]}" --rotate 300ms -o out "$@"
	await_whole_file
	tell hang "sleep 700"
	stop_recorder
	all_events >events.json
}

# The parts of a thread's waits lie within their files, and those of the threads that never run fill them. A part that a
# crowded machine makes late is in the next file, so the sums are taken over all.
assert_waits_are_split() {
	assert_json 'map(select(.name == "RecordingEnded") | .ms) as $lengths | map(select(.name == "cswitch")) |
		all(.ms <= 0 or .fields.Value / 1e6 <= .ms + 0.001) and (map(select(.fields.Value == 300000000)) | length >= 2) and
		(group_by(.tid) | map({ ms: (map(.fields.Value) | add / 1e6), first: .[0].file }) |
			all(.ms <= ($lengths | add)) and (map(select(.ms >= ($lengths[.first:-1] | add // 0))) | length >= 2))' \
		--slurp <events.json
}

@test "a wait that spans files is split among them, and not doubled" {
	isolated record_hang_in_files
	assert_waits_are_split
	local filled
	filled=$(jq --slurp 'map(select(.name == "cswitch" and .ms == 300)) | group_by(.file) | map(select(length == 3))[-1][0].file' events.json)
	assert_waits "$(numbered "$filled")" 'at("!lock_both;.*pthread_mutex_lock") | length == 2'
}

@test "the same without BPF" {
	isolated record_hang_in_files --sampler perf
	assert_waits_are_split
}

record_successors() {
	cp "$NATIVE" successor
	start_recorder trace --name successor --profile cpu-sampling --rotate 200ms -o out
	local name
	for name in first second; do
		start_app "$name" ./successor
		await_whole_file
		tell "$name" "spin 100"
		[ $name = second ] || stop_app "$name"
	done
	await_whole_file # So that the last file has nothing of it but its end.
	kill -KILL "${APP_PID[second]}"
	wait "${APP_PID[second]}" || true
	stop_recorder
	all_events >events.json
}

@test "the recording waits for processes of a name, and outlives them" {
	isolated record_successors
	assert_json 'map(select(.name == "cpu")) | group_by(.pid) | map(select(length >= 50) | .[0].pid) == [$first[0].pid, $second[0].pid]' \
		--slurp --slurpfile first first.json --slurpfile second second.json <events.json
	assert_json 'map(select(.name == "ProcessStatus") | .fields.Signal) == [0, 9]' --slurp <events.json
}

record_killed_and_again() {
	mkdir out bucket
	start_app app "$NATIVE"
	local options=(--pid "${APP_PID[app]}" --profile cpu-sampling --rotate 200ms -o out)
	start_recorder first "${options[@]}" --on-file 'echo "no network" >&2; exit 9; :'
	wait_until has_files 2 'out/*.nettrace'
	wait_until grep -q 'exited with 9' first.log
	until kill -STOP "$RECORDER_PID" && wait_until is_stopped && has_files 1 'out/*.part'; do
		kill -CONT "$RECORDER_PID"
		sleep 0.01
	done
	kill -KILL "$RECORDER_PID"
	wait "$RECORDER_PID" || true
	local left=(out/*)
	printf '%s\n' "${left[@]##*/}" >left
	cp "${left[0]}" "${left[0]/_000001/_000099}"
	head -c 100000 /dev/zero >out/mine.nettrace
	start_recorder second "${options[@]}" --on-file 'mv -t bucket'
	wait_until has_files 1 'bucket/*_unfinished.nettrace'
	stop_recorder
}

is_stopped() {
	! grep -qs '^State:\s*[RSD]' "/proc/$RECORDER_PID"/task/*/status
}

# bats test_tags=sanitizers
@test "after kill -9 the next run ships what was left, the open file as an unfinished one, and nothing else" {
	isolated record_killed_and_again
	assert_holds first.log '^--on-file: no network'
	local name
	sed 's/\.nettrace\.part$/_unfinished.nettrace/' left | while read -r name; do
		[ -f "bucket/$name" ] || fail "$name was not shipped"
	done
	[ "$(cd out && echo *)" = "mine.nettrace $(sed -n '1s/_000001/_000099/p' left)" ]
	local cut=(bucket/*_unfinished.nettrace)
	assert_sound "${cut[0]%.nettrace}"
	"$REC_TRACE" info "${cut[0]}" --json | assert_json '.header.CommandLine | endswith("--on-file COMMAND")'
}

record_on_small_disk() {
	mkdir disk
	mount -t tmpfs -o size=4M small disk
	start_app app "$NATIVE"
	start_recorder trace --pid "${APP_PID[app]}" --profile cpu-sampling --rotate 200ms -o disk
	wait_until has_files 1 'disk/*.nettrace'
	until grep -q 'Events are being lost' trace.log; do
		head -c 4M /dev/zero >>disk/filler 2>/dev/null || true
		tell app "spin 50"
	done
	rm disk/filler
	wait_until grep -q 'being written again' trace.log
	tell app "chain 300"
	kill -INT "$RECORDER_PID"
	wait "$RECORDER_PID" || echo $? >status
	mkdir out
	cp disk/*.nettrace out
}

@test "a full disk does not end the recording, and the files count what it cost" {
	isolated record_on_small_disk
	[ "$(<status)" = 1 ]
	all_events >events.json
	local written lost
	written=$(sed -En 's/^Events: ([0-9,]+) CPU.*/\1/p' trace.log | tr -d ,)
	lost=$(sed -En 's/^Lost: (.* )?([0-9,]+) CPU samples in the recorder.*/\2/p' trace.log | tr -d ,)
	assert_json "(map(select(.name == \"cpu\")) | length) == $written and $written >= 100 and
		(map(select(.name == \"Lost\" and .fields.Where == \"recorder\") | .fields.Count) | add // 0) == ${lost:-0}" --slurp <events.json
}

record_dumps_and_plain() {
	start_app app "$NATIVE"
	local run
	for run in 1 2; do
		start_recorder "dumps$run" --pid "${APP_PID[app]}" --profile cpu-sampling -F 10000 --ring 1m --keep 64KB -o out \
			--on-file 'basename "$1" >>shipped'
		tell app "deep 400 100"
		stop_recorder
	done
	record 'a b;c' --profile cpu-sampling --on-file 'cp "$1" copy.nettrace' -- "$NATIVE" "spin 10"
	try_recording failed "$REC_TRACE" --profile cpu-sampling -o failed.nettrace --on-file 'sleep 1000; :' \
		--on-file-timeout 100ms -- "$NATIVE" "spin 10"
}

@test "dumps are shipped and pruned across runs, and a plain trace is shipped, or kept if that fails" {
	isolated record_dumps_and_plain
	[ "$(wc -l <shipped)" = 2 ]
	[ "$(cd out && echo *)" = "$(tail -n 1 shipped)" ]
	cmp 'a b;c.nettrace' copy.nettrace
	[ "$(<failed.status)" = 1 ]
	assert_holds failed.log 'killed after 0.1 s'
	"$REC_TRACE" info failed.nettrace --json | assert_json '.header.Recorder | startswith("rec-trace")'
}
