#!/usr/bin/env bats
# What TraceEvent, old and new, reads from the writer's output.
# shellcheck disable=SC2317 # with_each_reader calls each check by name.

load harness

setup() {
	needs_oracle
	cd "$BATS_TEST_TMPDIR" || return
}

# with_each_reader CONTENT CHECK: writes t.nettrace, and runs the function CHECK for both versions.
with_each_reader() {
	"$BUILD/drivers/write_trace" "$1" >t.nettrace
	TRACEEVENT=3.1.23 "$2"
	TRACEEVENT='' "$2"
}

@test "native and managed frames, the process and its thread get their names" {
	check() {
		view folded t cpu >lines
		assert_holds lines '^shop\t100\tshop!größe;(?i:cart)!Shop.Cart.Add\(int32\)\t1\t10\t101$'
		view stacks t cpu >shown
		assert_holds shown 'worker'
		view stats t | assert_json '.ordered and .lost == 0 and (.processes[] | select(.pid == 100) | .cpuMs) == 10'
	}
	with_each_reader names check
}

@test "rows and losses add up across blocks and epochs" {
	check() {
		view stats t | assert_json '.ordered and .lost == 30 and .events["Universal.Events/cpu"] == 150000'
	}
	with_each_reader bulk check
}

@test "fields and activities decode, and a layout that readers reject costs only its fields" {
	check() {
		view events t Demo/ | assert_json '
			map(.name) == ["Good", "Huge", "Varying", "Unknown"] and
			(.[0] | .version == 2 and (.activity | startswith("00000001")) and (.related | startswith("00000002"))) and
			(.[0].fields | .flag == 1 and .point == {x: 2, y: 3} and .last == 9) and
			(.[1:] | all(.fields == {} and .activity == null))' --slurp
	}
	with_each_reader fields check
}
