#!/usr/bin/env bats
# Where the time of requests goes, against a service that times its own steps and calls a real PostgreSQL.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load postgres

VERSIONS=(8 10)

setup() {
	needs_recording
	needs_dotnet 10
	needs_postgres
	LAPS_DLL=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/laps")/laps.dll
	export LAPS_DLL
}

# record_pages VERSION: ID.json has the answer to the request with that trace id.
record_pages() {
	start_postgres
	start_app app "$("$ROOT/tests/workloads/dotnet-host" "$1" web)" "$LAPS_DLL"
	tell app "/mixed/1 1" "/loop/1 1" "/blocking/1 1"
	start_recorder trace --pid "${APP_PID[app]}" --profile triage
	local page
	for page in "/mixed/100 a1" "/loop/25 b1" "/loop/25 b2" "/loop/25 b3" "/narrow/15 c1" "/broken/1 d1" \
		"/blocking/100 e1" "/starved/300 f1" "/hang/1 f2"; do
		tell app "$page"
		cp app.json "${page#* }.json"
	done
	stop_recorder
	"$REC_TRACE" requests trace.nettrace --json --top 0 >requests.json
}

# The lines that the source marks, by name.
marked_lines() {
	grep -n '// at: ' "$ROOT/tests/workloads/laps/Pages.cs" |
		jq --raw-input --null-input '[inputs | capture("^(?<value>[0-9]+).*// at: (?<key>.*)") | .value |= tonumber] |
			from_entries'
}

# assert_request ID FILTER: the filter gets that request, and has the page's own $laps and the marked $lines. On a busy
# machine any time may turn out as a delay, which is what the process's own troubles add up to.
assert_request() {
	local lines
	lines=$(marked_lines)
	"$REC_TRACE" requests trace.nettrace --trace-id "$(printf %032x "0x$1")" --json --top 0 |
		assert_json '$page[0].laps as $laps | (.slowest + .open) | length == 1 and (.[0] |
			(.time | .cpuMs + .gcMs + .cpuWaitMs + .threadPoolMs) as $delays |
			def call($pattern): [.calls[] | select(.target | test($pattern))] | select(length == 1)[0];
			def between($least; $most): . + $delays >= $least and . <= $most;
			[('"$2"') // false] | all)' --slurpfile page "$1.json" --argjson lines "$lines"
}

@test "routes have their counts and errors, and the parts of their time add up" {
	for version in "${VERSIONS[@]}"; do
		once record_pages "$version"
		assert_json '[.routes[] | [.route, .count, .errors, .open]] | sort == [["/blocking/{ms}", 1, 0, 0],
			["/broken/{id}", 1, 1, 0], ["/hang/{id}", 0, 0, 1], ["/loop/{count}", 3, 0, 0], ["/mixed/{ms}", 1, 0, 0],
			["/narrow/{count}", 1, 0, 0], ["/starved/{ms}", 1, 0, 0]]' <requests.json
		assert_json '[., .routes[], .slowest[], .open[]] | all((.time | add) - .totalMs | fabs < 0.001)' <requests.json
	done
}

@test "each step of a request takes what the service measured" {
	for version in "${VERSIONS[@]}"; do
		once record_pages "$version"
		assert_request a1 '.durationMs >= ($laps | add) and
			(.time.httpMs | between(195; $laps.one + $laps.many)) and (.time.sqlMs | between(95; $laps.sql)) and
			(.time.taskMs | between(80; $laps.task + 1)) and (.time.lockMs | between(80; infinite)) and
			(.time.otherWaitMs | between(90; infinite)) and (.time.unexplainedMs | between(80; infinite)) and
			.time.cpuMs + .time.cpuWaitMs + .time.gcMs >= 70'
		assert_request a1 '(call("^GET .*/one/") | .count == 1 and .totalMs >= 100 and .totalMs <= $laps.one) and
			(call("^POST .*/many/") | .count == 3 and .totalMs >= 300 and .latencyMs <= $laps.many) and
			(call("pg_sleep") | .count == 1 and .totalMs >= 100 and .totalMs <= $laps.sql)'
		assert_request e1 '.time.sqlMs | between(95; $laps.sql)'
	done
}

@test "a request's steps come in order, at the app's lines" {
	for version in "${VERSIONS[@]}"; do
		once record_pages "$version"
		assert_request a1 '[.steps[] | select(.target) | [.kind, .line]] ==
			[["http", $lines.one], ["http", $lines.many], ["sql", $lines.sql]]'
		assert_request e1 'call("blocking").line == $lines.blocking'
	done
}

@test "a command that Entity Framework and Npgsql both report counts once, and a loop of them is a finding" {
	for version in "${VERSIONS[@]}"; do
		once record_pages "$version"
		assert_request b2 '(.calls | length) == 1 and (call("Value") | .count == 25 and .line == $lines.loop)'
		"$REC_TRACE" diagnose trace.nettrace --route '/loop/{count}' --json |
			assert_json 'any(.findings[]; .kind == "many-calls" and .line == $lines.loop)' \
				--argjson lines "$(marked_lines)"
	done
}

@test "failed calls, the wait for a connection and a call that hangs are told" {
	for version in "${VERSIONS[@]}"; do
		once record_pages "$version"
		assert_request d1 'call("/down/").errors == 1 and call("absent").errors == 1 and .status == 500'
		assert_request c1 'call("/narrow/") | .count == 15 and .errors == 0 and .connectionWaitMs > 0'
		assert_request f2 'call("/silent/").line == $lines.hang'
		assert_json '[.calls[] | select(.open > 0).target | test("/silent/")] == [true]' <requests.json
	done
}

@test "an answer that waits for a pool thread is not the callee's time" {
	for version in "${VERSIONS[@]}"; do
		once record_pages "$version"
		assert_request f1 '.time.threadPoolMs > 0 and .time.httpMs < call("/quick/").totalMs / 2'
	done
}
