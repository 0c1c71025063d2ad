#!/usr/bin/env bats
# What the verbs make of a trace that a crash has left partly zeroed.

load harness

TRACE=$ROOT/tests/fixtures/version-6.nettrace
LAST_BLOCK_AT=18106

setup() {
	needs jq
	cd "$BATS_TEST_TMPDIR" || return
}

# zero FROM COUNT: makes damaged.nettrace, of the same size as the original.
zero() {
	cp "$TRACE" damaged.nettrace
	dd if=/dev/zero of=damaged.nettrace bs=1 seek="$1" count="$2" conv=notrunc status=none
	truncate --reference="$TRACE" damaged.nettrace
}

# assert_warned VERB [OPTION...]
assert_warned() {
	"$REC_TRACE" "$1" damaged.nettrace "${@:2}" >output 2>log
	assert_holds log 'warning: damaged.nettrace: the trace is damaged at byte'
}

@test "zeros from a block's start are no clean end, in a file or in a pipe" {
	zero $LAST_BLOCK_AT 65536
	assert_warned info --json
	assert_json '.warning | test("damaged at byte")' <output
	truncate --size=200000 damaged.nettrace
	assert_warned info --json
	assert_json '.sizeBytes == 200000' <output
	"$REC_TRACE" info - < <(cat damaged.nettrace) >output 2>log
	assert_holds log 'warning: standard input: the trace is damaged'
}

@test "every verb warns of zeros inside a block, and shows only events that happened" {
	"$REC_TRACE" events "$TRACE" --all --json | jq -c '[.ms, .tid, .name, .fields]' >whole
	for count in 4096 65536; do
		zero 50000 $count
		assert_warned info
		assert_warned report
		assert_warned convert --format folded -o -
		assert_warned events --all --json
		jq -c '[.ms, .tid, .name, .fields]' output >partial
		(($(wc -l <partial) > 100 && $(wc -l <partial) < $(wc -l <whole)))
		head -n "$(wc -l <partial)" whole | diff - partial
	done
}
