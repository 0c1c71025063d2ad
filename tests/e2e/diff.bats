#!/usr/bin/env bats
# diff on recordings of different processes, lengths and rates.

load harness
load verbs

setup() {
	needs_recording
	once record_runs
}

record_runs() {
	"$REC_TRACE" -o first.nettrace -- "$NATIVE" "split 400" >first.out 2>first.log
	"$REC_TRACE" -o again.nettrace --frequency 500 -- "$NATIVE" "split 400" >again.out 2>again.log
	"$REC_TRACE" -o slower.nettrace -- "$NATIVE" "split 400" "deep 400 5" >slower.out 2>slower.log
}

@test "the same work at another rate of sampling passes" {
	verb diff first again.nettrace --fail-above 30 | assert_json '.per == "run" and .failAbove.failed == false and
		(.functions[] | select(.function == "spin") | .before > 200e6 and .after > 200e6)'
}

@test "more work fails, and its new function is named" {
	local status=0
	verb diff first slower.nettrace --fail-above 30 >slower.json || status=$?
	[ "$status" = 5 ]
	assert_json '.functions[0].function == "spin" and (.functions[0].withinNoise | not) and
		any(.new[]; .function == "recurse" and (.withinNoise | not))' <slower.json
}

@test "less work passes" {
	verb diff slower first.nettrace --fail-above 30 | assert_json '.whole.growth < -0.3 and any(.vanished[]; .function == "recurse")'
}
