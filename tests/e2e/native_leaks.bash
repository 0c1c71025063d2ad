# shellcheck shell=bash
# A recording of known native leaks, and its checks, for this kernel and for the guest's.
# shellcheck disable=SC2016 # The variables are jq's.

LEAKER=$WORKLOADS/leaker
export LEAKER

# record_leaker NAME PROGRAM: each way leaks 1 MB. The program has a seccomp filter, as in a container.
record_leaker() {
	start_app "$1" "$2"
	tell "$1" confine
	start_recorder "$1" --profile native-leaks --pid "${APP_PID[$1]}"
	tell "$1" "nothing 64" "every-way 1"
	stop_recorder
	tell "$1" "pairs 1"
}

# assert_live NAME FILTER [OPTION...]: in the filter, mb(PATTERN) is what the matching functions and their callees hold,
# and near(MB) allows 15 %.
assert_live() {
	"$REC_TRACE" report "$1.nettrace" --metric native-live --json --top 0 "${@:3}" >"$1.live.json"
	assert_json 'def mb($pattern): [.byTotal[] | select(.function | test($pattern)) | .total] | (add // 0) / 1048576;
		def near($mb): . > 0.85 * $mb and . < 1.15 * $mb; '"$2" <"$1.live.json" ||
		fail "$("$REC_TRACE" report "$1.nettrace" --metric native-live --tree "${@:3}"; cat "$1.log")"
}

# assert_every_way_is_found NAME
assert_every_way_is_found() {
	assert_live "$1" '[.byTotal[] | select(.function | startswith("leak_by_")) | .total / 1048576 | near(1)] |
		length == 12 and all'
	assert_live "$1" 'mb("^leak_nothing") < 0.1 and mb("truncated") == 0 and (.weight / 1048576 | near(12))'
}
