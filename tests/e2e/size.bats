#!/usr/bin/env bats
# The size of a trace of the benchmark's service, beside perf's of the same samples.

load harness

setup() {
	needs_recording
	needs_slow_build
	needs wrk perf
	needs_dotnet 10
}

has_used_cpu() {
	(($(awk '{ print $14 + $15 }' "/proc/$1/stat") >= $2 * $(getconf CLK_TCK)))
}

# Names are a fixed cost, so the recording goes by the service's CPU time, as long as a third of the benchmark's.
record_service() {
	local url app load perf
	"$DOTNET" "$1/service.dll" < <(sleep infinity) >url &
	app=$!
	wait_until test -s url
	url=$(<url)
	wrk -t1 -c8 -d1000 "$url/orders/0" >/dev/null &
	load=$!
	wait_until has_used_cpu "$app" 10
	perf record -q -g -e cpu-clock -F 1000 --no-buildid --no-bpf-event --pid "$app" -o perf.data &
	perf=$!
	start_recorder trace --pid "$app" --profile cpu-sampling
	wait_until has_used_cpu "$app" 30
	kill "$load"
	stop_recorder
	kill "$perf"
	wait "$perf" || true
}

@test "a trace with exact addresses and lines takes at most 0.35 of perf record -g's size" {
	PATIENCE_S=300 isolated record_service "$("$ROOT/tests/build-dotnet" "$ROOT/bench/service")"
	local ours theirs
	ours=$(($(stat -c %s trace.nettrace) / $("$REC_TRACE" events trace.nettrace | grep -c 'Universal.Events/cpu')))
	theirs=$(($(stat -c %s perf.data) / $(perf script -i perf.data -F tid -G | wc -l)))
	echo "bytes for a sample: $ours, and $theirs in perf.data"
	((100 * ours <= 35 * theirs))
}
