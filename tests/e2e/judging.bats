#!/usr/bin/env bats
# The shared checks fail for a wrong answer, and when there is nothing to judge.

bats_require_minimum_version 1.5.0
load harness

setup() {
	needs_oracle
	cd "$BATS_TEST_TMPDIR" || return
}

@test "a command that fails in a pipeline fails the pipeline" {
	run -1 eval 'false | cat'
}

@test "assert_no_samples fails for a match, a trace without such samples, and a missing trace" {
	"$BUILD/drivers/write_trace" names >trace.nettrace
	assert_no_samples trace 'Cart\.Remove'
	run -1 assert_no_samples trace 'Cart\.Add'
	"$BUILD/drivers/write_trace" fields >no-samples.nettrace
	run -1 assert_no_samples no-samples 'Cart\.Remove'
	[[ $output == *"no cpu samples at all"* ]]
	run -1 assert_no_samples absent 'Cart\.Remove'
}

@test "assert_json wants true, of every value" {
	assert_json 'all(. > 0)' <<<'[1] [2, 3]'
	run -1 assert_json 'all(. > 0)' <<<'[0] [1]'
	run -1 assert_json 'all(. > 0)' <<<'[]'
	run -1 assert_json 'all(.[]; . > 0)' <<<'[]'
	run -1 assert_json '.a > 0' <<<'[] {"a": 1}'
	run -1 assert_json 'add // 0 == 7' <<<'[1]'
	run -1 assert_json '.[] | select(. > 1) | true' <<<'[1]'
	run -1 assert_json true </dev/null
}

@test "assert_lacks fails for a match, an empty file, a missing file and a broken pattern" {
	echo text >full
	: >empty
	assert_lacks full other
	run -1 assert_lacks full text
	run -1 assert_lacks empty other
	run -1 assert_lacks absent other
	run -1 assert_lacks full '('
}

@test "assert_between takes one number" {
	assert_between 1 20 3.5 it
	local value
	for value in 0 100 '' null $'10\n11'; do
		run -1 assert_between 1 20 "$value" it
	done
}

@test "a split's tolerance narrows as the samples grow, and too few samples fail" {
	assert_split 720 1000 0.75 it
	run -1 assert_split 667 1000 0.75 it
	run -1 assert_split 833 1000 0.75 it
	run -1 assert_split 7200 10000 0.75 it
	run -1 assert_split 5 20 0.25 it
	run -1 assert_split 0 0 0.75 it
	run -1 assert_split 750 1000 '' it
}

@test "a CPU time's tolerance is narrow for a workload that had its CPU to itself" {
	local alone='{"cpuMs": 1000, "wallMs": 1000}' crowded='{"cpuMs": 1000, "wallMs": 4000}'
	assert_cpu_time 975 it <<<"$alone"
	run -1 assert_cpu_time 950 it <<<"$alone"
	assert_cpu_time 900 it <<<"$crowded"
	run -1 assert_cpu_time 800 it <<<"$crowded"
	run -1 assert_cpu_time 1200 it <<<"$crowded"
	RATE_HZ=4000 assert_cpu_time 8000 it <<<"$alone $alone"
	run ! assert_cpu_time 0 it </dev/null
}
