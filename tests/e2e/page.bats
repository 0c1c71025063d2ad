#!/usr/bin/env bats
# The HTML page, opened from disk in real browsers. tests/page/ has the checks.

load harness

# check_in BROWSER. PAGE_CHECKS is a pattern for the names of the checks to run.
check_in() {
	needs_root
	needs "$1" node npm ip xz
	needs_slow_build
	NODE_PATH=$("$ROOT/tests/consumers/install") || missing "the browsers' driver cannot be had from npm"
	cd "$BATS_TEST_TMPDIR" || return
	cp "$ROOT"/tests/fixtures/*.nettrace* .
	xz --decompress ./*.xz
	for story in timeline renamed forest crowd; do
		"$BUILD/drivers/write_story" "$story" >"$story.nettrace"
	done
	BROWSER=$1 NODE_PATH=$NODE_PATH HOME=$PWD "$ROOT/tests/page/offline" \
		node --test-name-pattern "${PAGE_CHECKS:-.}" "$ROOT/tests/page/run.js" >checks.tap ||
		fail "$(grep -A 30 '^ *not ok' checks.tap || cat checks.tap)"
}

@test "the page works in Chromium" {
	check_in chromium
}

@test "the page works in Firefox" {
	check_in firefox
}
