#!/usr/bin/env bats
# The shape of the benchmark's output. No figure is judged here.
load harness

setup() {
	needs_root
	needs python3 jq
	cd "$BATS_TEST_TMPDIR" || return
}

@test "a section gives a table with targets and verdicts, and the same as JSON" {
	MAKEFLAGS='' flock "$BUILD" make -s -C "$ROOT" BUILD="$BUILD" "$BUILD/bench/writer"
	"$ROOT/scripts/bench" writer --no-build --runs 3 --seconds 0.01 --json results.json >table.md

	grep -E '^\| Events a CPU-second \| [0-9.]+ million \| .* \| ≥ 20 million \| (met|missed)' table.md
	jq -e '.sections | length == 1 and (.[0] | .name == "writer" and .error == null
		and (.series["rate/writer"] | sort) == (.rows[0] | [.min, .median, .max])
		and (.rows[0].verdict | startswith("met")) == (.rows[0].median >= 20))' results.json
	"$ROOT/scripts/bench" --saved --json results.json | cmp - table.md
}

@test "the chart's bars are as long as the saved medians" {
	jq -n '{machine: "any", sections: [{name: "size", title: "Size", runs: 3, seconds: 1, error: null, notes: [], rows: [],
		series: {"bytes/rec-trace": [40, 50, 900], "bytes/perf -g": [200, 200, 200]}}]}' >results.json
	"$ROOT/scripts/bench" --saved --json results.json

	grep -F '>50 bytes<' results.svg
	mapfile -t widths < <(sed -nE 's/^<rect x=.* width="([0-9]+).*/\1/p' results.svg)
	[ "${#widths[@]}" = 2 ]
	[ $((4 * widths[0])) = "${widths[1]}" ]
}

@test "an unknown section is refused with the names of the real ones" {
	run "$ROOT/scripts/bench" speed
	[ "$status" = 2 ]
	[[ $output == *"no section speed; choose from cost, "* ]]
}
