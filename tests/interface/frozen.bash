# shellcheck shell=bash
# The tests of this folder compare what rec-trace prints with the files in expected/. After a deliberate change, run
#
#	sudo UPDATE_EXPECTED=1 bats tests/interface
#
# and review `git diff tests/interface/expected`. A key, a flag or a line that is only added fails until then too.

load ../e2e/harness

INTERFACE=$ROOT/tests/interface
export INTERFACE LC_ALL=C TZ=UTC

# Enters the test's own folder, where each fixture has its bare name.
enter_fixtures() {
	needs jq
	cd "$BATS_TEST_TMPDIR" && cp "$ROOT"/tests/fixtures/*.nettrace .
}

rec-trace() {
	"$REC_TRACE" "$@"
}

# assert_frozen NAME: standard input equals expected/NAME.txt.
assert_frozen() {
	local expected=$INTERFACE/expected/$1.txt
	if [ -n "${UPDATE_EXPECTED:-}" ]; then
		cat >"$expected"
	else
		diff --unified --label "expected/$1.txt" --label actual "$expected" - >&2 ||
			fail "the interface changed. If that is meant, see tests/interface/frozen.bash"
	fi
}

# Runs each line of standard input as a command. Prints the command, its output, its standard error with "! " before
# each line, and its exit status unless that is 0.
transcript() {
	local command status
	while IFS= read -r command; do
		echo "\$ $command"
		status=0
		(set -o pipefail && eval "$command") </dev/null 2>stderr.txt || status=$?
		sed 's/^/! /' stderr.txt
		((status == 0)) || echo "[exit $status]"
		echo
	done
}

# assert_transcript NAME: the transcript of the commands on standard input equals expected/NAME.txt.
assert_transcript() {
	transcript >transcript.txt
	assert_frozen "$1" <transcript.txt
}

# Checks that standard input is JSON, and breaks it into a line for each row. Unlike jq, it keeps the numbers' digits.
rows() {
	tee rows.json | sed -E 's/([]}]),([[{"])/\1,\n\2/g; s/:\[([[{])/:[\n\1/g'
	jq empty rows.json
}

# Prints the path and type of each value in the JSON documents on standard input, once.
keys() {
	jq --raw-output 'paths as $path | (getpath($path) | type) as $type | select($type != "object")
		| ($path | map(if type == "number" then "[]" else "." + . end) | join("")) + " " + $type' | sort --unique
}

# For an output that is too large to read. A smaller one of the same kind should be frozen in full beside it.
digest() {
	cat >digest.txt
	echo "$(wc --bytes <digest.txt) bytes, SHA-256 $(sha256sum <digest.txt | cut -c 1-32)"
}

# What a page holds, in brief. The verbs' own transcripts freeze its reports.
page_summary() {
	"$ROOT/tests/consumers/page_data" | jq --compact-output '{title, metric, damage, sliceNs, sources},
		(.sets[] | select(.slice != []) | {metric, route, unit, samples: (.samples | add),
			weight: ([.weight, .sliceCount] | transpose | map(.[0] * .[1]) | add)})'
}

decode_pprof() {
	python3 "$INTERFACE/decode_pprof.py"
}

# flags_in_help [VERB]: on one line.
flags_in_help() {
	"$REC_TRACE" "$@" --help | grep -oP '^ {2,6}\K-(\S|(?<=,) )+' | paste -s -d ' '
}
