#!/usr/bin/env bats
# A new flag needs a command in the other files. This file reads expected/, so its name sorts after theirs.

load frozen

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "some command of these tests has each flag that a verb's --help lists" {
	local verb flag
	for verb in record info report events convert symbolize probe list-profiles list-events; do
		if [ $verb = record ]; then
			grep -hP '^\$ (accepts|rec-trace -)' "$INTERFACE"/expected/flags-{accepted,targets}.txt
		else
			grep -hP "^\\$ .*rec-trace $verb " "$INTERFACE"/expected/*.txt --exclude='*refused.txt'
		fi >commands
		flags_in_help $verb | grep -oP '(^| )\K-[\w-]+' >flags
		while read -r flag; do
			grep -qP -- " $flag( |=|$)" commands || fail "no test gives $verb the flag $flag"
		done <flags
	done
}

@test "some command of these tests has each flag that the manual page names" {
	grep -oP '\*\K--?[a-zA-Z][\w-]*(?=\*)' "$ROOT/docs/rec-trace.1.scd" | sort --unique >documented
	assert_holds documented '^--on-cpu$'
	grep -h '^\$ ' "$INTERFACE"/expected/*.txt --exclude='*refused.txt' | grep -oP ' \K--?[a-zA-Z][\w-]*' >used
	# flags_in_help gives this one.
	echo --help >>used
	sort --unique used | comm -13 - documented | diff /dev/null -
}
