#!/usr/bin/env bats
# A soak: each seed draws a flood, an application's fate, a stall and a limit, and the recorder's account of that day
# must be true. SOAK_SEEDS lists the seeds, as in SOAK_SEEDS="$(seq 100)".
# shellcheck disable=SC2016 # jq expands its own variables.
# shellcheck disable=SC2153 # draw sets the variables of a day.

load harness
load limits
load runtimes

DEFAULT_SEEDS='1 2 4 6 7 14'
# The runtime's own ProcessInfo, which a stream may also deliver or lose.
OTHER_STREAM_EVENTS=2

setup() {
	needs_recording
	needs_dotnet 8
	needs_dotnet 10
}

teardown() {
	[ -z "${GROUP:-}" ] || [ ! -d "$GROUP" ] || wait_until rmdir "$GROUP"
}

# draw NAME CHOICE...: exports NAME. The hash makes a seed mean the same everywhere.
draw() {
	local name=$1 hash
	shift
	hash=$(sha256sum <<<"$SEED $name")
	shift $((16#${hash:0:6} % $#))
	export "$name=$1"
	DAY+=" $name='$1'"
}

draw_day() {
	DAY="seed $SEED:"
	draw RUNTIME 8 10
	# Threads, events of each, milliseconds between them, characters.
	draw CROWD '1 2000 0 10' '300 10 20 10' '100 1000 0 10' '1 2000 0 10000' '4 20 1 33000'
	draw WRITES 100 30000
	draw FATE stays stays exits fails is-killed
	draw STALL none none recorder-stopped ctrl-z app-stopped pipe
	draw LIMIT none none buffers memory disk files ring recorder-killed
	draw SAMPLES --on-cpu --off-cpu '--on-cpu --off-cpu'
}

is_stopped() {
	grep -q '^State:.*stopped' "/proc/$1/status"
}

start_the_recorder() {
	local options
	read -ra options <<<"$SAMPLES --providers RecTrace-Crowd --perf-events syscalls:sys_enter_pwrite64"
	options+=(--pid "${APP_PID[app]}" --pid "${APP_PID[writer]}")
	case $LIMIT in
	buffers) options+=(--buffersize 2) ;;
	ring) options+=(--ring 4MB) ;;
	files) ulimit -n 100 ;;
	disk) mount -t tmpfs -o size=1m disk out ;;
	esac
	if [[ $STALL == pipe && $LIMIT != @(disk|ring|recorder-killed) ]]; then
		mkfifo pipe
		{ wait_until test -f go && cat >out/trace.nettrace; } <pipe &
		READER=$!
		start_recorder trace -o pipe "${options[@]}"
	else
		start_recorder trace -o out/trace.nettrace "${options[@]}"
	fi
}

live_the_day() {
	local status=0
	ulimit -c 0
	mkdir out
	start_app app "$(host_of "$RUNTIME")" "$WORKLOAD_DLL"
	start_app writer "$NATIVE"
	start_the_recorder
	case $STALL in
	recorder-stopped) kill -STOP "$RECORDER_PID" ;;
	ctrl-z) kill -TSTP "$RECORDER_PID" ;;
	esac
	[[ $STALL != @(recorder-stopped|ctrl-z) ]] || wait_until is_stopped "$RECORDER_PID"
	tell app "crowd $CROWD"
	[ "$STALL" != app-stopped ] || kill -STOP "${APP_PID[app]}"
	tell writer "writes $WRITES"
	kill -CONT "${APP_PID[app]}" "$RECORDER_PID" || true

	case $FATE in
	exits) stop_app app ;;
	fails) send app fail-fast && { wait "${APP_PID[app]}" || true; } ;;
	is-killed) kill -KILL "${APP_PID[app]}" && { wait "${APP_PID[app]}" || true; } ;;
	esac
	touch go
	kill -s "$([ "$LIMIT" = recorder-killed ] && echo KILL || echo INT)" "$RECORDER_PID" || true
	wait_until has_ended "$RECORDER_PID"
	wait "$RECORDER_PID" || status=$?
	echo "$status" >trace.status
	[ -z "${READER:-}" ] || wait "$READER"
	[ "$FATE" != stays ] || stop_app app
	[ "$(ls -A out)" = trace.nettrace ] || fail "the output's folder holds: $(ls -A out)"
	cp out/trace.nettrace .
}

# summarized LINE SOURCE: that source's count on that line of the summary, summed over the places.
summarized() {
	grep "^$1:" trace.log | tr -d , | { grep -oP "\\d+(?= $2)" || true; } | awk '{ sum += $1 } END { print sum + 0 }'
}

# assert_account SOURCE PRODUCED WRITTEN SLACK: written + lost = produced, unless a gap of that source, or of the whole
# recording, says that it may be less.
assert_account() {
	local total=$(($3 + $(summarized Lost "$1"))) least=$2 excuses
	excuses=$(jq --arg source "$1" '[.gaps[] | select(.uncounted and (.source | test($source + "|recorder")))] | length' info.json)
	[[ $excuses == 0 && $LIMIT != ring ]] || least=0
	# A runtime tells nothing of a thread whose every event is too large. All that can be said is that it may be so.
	[[ $1 != *NET || $CROWD != *33000 ]] || ! grep -q '^Note: .*64 KB' trace.log || least=0
	assert_between "$least" $(($2 + $4)) "$total" "written + lost of $1"
}

judge_the_day() {
	local threads each produced ticks writes
	read -r threads each _ <<<"$CROWD"
	produced=$((threads * each))
	view stats trace | assert_json .ordered
	view events trace RecTrace-Crowd/Tick | jq '.fields.number' >numbers
	ticks=$(wc -l <numbers)
	assert_between "$ticks" "$ticks" "$(awk -v produced="$produced" '$1 >= 0 && $1 < produced && !seen[$1]++' numbers | wc -l)" "true, distinct events"
	"$REC_TRACE" info trace.nettrace --json >info.json
	if [ "$LIMIT" = recorder-killed ]; then
		assert_json '.lostIsLowerBound and (.warnings | length > 0)' <info.json
		return
	fi

	[[ $(<trace.status) == 0 || ($LIMIT == disk && $(<trace.status) == 1) ]] || fail "status $(<trace.status)"
	writes=$(view stats trace | jq '.events["syscalls/sys_enter_pwrite64"] // 0')
	assert_between "$writes" "$writes" "$(summarized Events 'kernel events')" "the summary's kernel events"
	assert_between "$ticks" $((ticks + OTHER_STREAM_EVENTS)) "$(summarized Events '\.NET')" "the summary's .NET events"
	view stats trace | assert_json '(.events["Universal.Events/cpu"] // 0) == $samples and (.events["Universal.Events/cswitch"] // 0) == $waits
		and .lost == $lost and $info[0].lost == $lost and $info[0].lostIsLowerBound == $isLowerBound' \
		--argjson samples "$(summarized Events 'CPU samples')" --argjson waits "$(summarized Events '(waits(?! \(in)|parts)')" \
		--argjson lost "$(summarized Lost '[.a-zA-Z]')" --slurpfile info info.json \
		--argjson isLowerBound "$(grep -qP '^Lost: +(at least|unknown)' trace.log && echo true || echo false)"
	assert_account 'kernel events' "$WRITES" "$writes" 0
	assert_account '\.NET' "$produced" "$ticks" "$OTHER_STREAM_EVENTS"
	# "Unknown" is always true, so it needs a reason.
	if [[ $FATE == @(stays|exits) && $STALL == @(none|app-stopped|pipe) && $LIMIT == @(none|files|memory) && $threads -lt 100 ]]; then
		assert_lacks trace.log '^Lost: +(at least|unknown)'
	fi
}

one_day() {
	draw_day
	mkdir "$SEED"
	cd "$SEED" || return
	[ "$LIMIT" != memory ] || limit_recorder 96
	echo "$DAY"
	isolated live_the_day
	cat trace.log
	judge_the_day
	echo "# $DAY $(grep '^Lost:' trace.log)" >&3
}

@test "on every bad day, the summary and the file give a true account" {
	local recorder=$REC_TRACE
	for SEED in ${SOAK_SEEDS:-$DEFAULT_SEEDS}; do
		one_day
		teardown
		REC_TRACE=$recorder
		cd ..
	done
}
