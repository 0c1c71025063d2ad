#!/usr/bin/env bats
# Database commands against a real PostgreSQL, and the secrets that they and HTTP requests carry.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtimes
load postgres

VERSIONS=(8 9 10)

setup() {
	needs_recording
	needs_dotnet 8
	needs_dotnet 9
	needs_dotnet 10
	needs_postgres
}

# answer_and_timeline NAME: keeps the application's last answer, and converts the trace.
answer_and_timeline() {
	grep '^{"pid":[0-9]*,"runtime"' "$1.json" | tail -n 1 >"$1.answer"
	"$REC_TRACE" convert "$1.nettrace" --format chromium -o "$1.timeline" 2>/dev/null
}

# record_clients VERSION
record_clients() {
	start_postgres
	# Without this, .NET 9 and later leave queries out by themselves.
	DOTNET_SYSTEM_NET_HTTP_DISABLEURIREDACTION=1 record "$1" --profile exceptions,counters,network,database \
		--live=json --providers='Microsoft-DotNETCore-EventPipe,Absent:0:4:key=s3cr3t-provider' \
		-- "$(host_of "$1")" "$CLIENTS_DLL" "ignore s3cr3t-argument" "serial 20" "parallel 4 5" "entities 4 3" \
		failures "sql-client 10" undisposed telemetry sql-secrets http-secrets
	answer_and_timeline "$1"
}

record_variants() {
	start_postgres
	record kept --profile database,network,exceptions --keep-secrets --providers 'Absent:0:4:key=s3cr3t-provider' \
		-- "$(host_of 8)" "$CLIENTS_DLL" "sql-client 1" http-secrets
	DOTNET_SYSTEM_NET_HTTP_DISABLEURIREDACTION=1 record triage --profile triage -- "$DOTNET" "$CLIENTS_DLL" \
		"entities 1 1" "sql-client 1" sql-secrets http-secrets
	record none --profile database -- "$DOTNET" "$WORKLOAD_DLL" "gc 1"
	record bare --providers Npgsql.Sql -- "$DOTNET" "$CLIENTS_DLL" "serial 20" "parallel 4 5"
	answer_and_timeline bare
	"$DOTNET" "$CLIENTS_DLL" "serial 1" telemetry | tail -n 1 >unrecorded.answer
}

# assert_timeline NAME FILTER: the filter may use slices(REGEX), each with its text and ms; unpaired(REGEX); and timed,
# which is true of slices that lasted no less than the server slept and no more than the application waited.
assert_timeline() {
	assert_json '
		[.traceEvents[] | select(.cat == "activity")] as $events |
		def slices($name): [$events[] | select(.ph != "i" and (.name | test($name)))] | group_by(.id2.local) |
			map({ name: .[0].name, text: ([.[0].args | .. | strings] | join(" ")), ms: ((.[1].ts - .[0].ts) / 1000) });
		def unpaired($name): [$events[] | select(.ph == "i" and (.name | test($name + ".*unpaired")))];
		def numbered: map(select(.text | test(" as c[0-9]")));
		def timed: all(.ms as $ms | $app[0].commands[.text | capture(" as (?<name>c[0-9]+)").name] |
			$ms >= .[0] and $ms <= .[1]);
		'"$2" --slurpfile app "$1.answer" <"$1.timeline"
}

@test "Npgsql's commands last as long as the application measured, one at a time and several at once" {
	for version in "${VERSIONS[@]}"; do
		once record_clients "$version"
		assert_timeline "$version" 'slices("^Npgsql.Sql/Command$") | numbered | length == 52 and timed'
		assert_timeline "$version" 'slices("^Npgsql.Sql/Command$") | any(.text | contains("absent_for_npgsql"))'
	done
}

@test "so do Entity Framework's, and one that fails ends too" {
	for version in "${VERSIONS[@]}"; do
		once record_clients "$version"
		assert_timeline "$version" 'slices("/Activity2$") | (numbered | length == 12 and timed) and
			any(.text | contains("absent_for_entities"))'
	done
}

@test "Microsoft.Data.SqlClient's commands are recorded and paired" {
	for version in "${VERSIONS[@]}"; do
		once record_clients "$version"
		assert_timeline "$version" 'slices("/Activity1$") | length == 10 and
			all(.text | contains("select [name] from people where pin = N? or id = @id"))'
	done
}

@test "requests counts each command once, whichever layers report it, and times it" {
	for version in "${VERSIONS[@]}"; do
		once record_clients "$version"
		"$REC_TRACE" requests "$version.nettrace" --json --top 0 | assert_json '.calls |
			(map(select(.target | test(" as c[0-9]"))) | length == 52 and all(.count == 1 and .errors == 0 and
				(.totalMs as $ms | $app[0].commands[.target | capture(" as (?<name>c[0-9]+)").name] |
					$ms >= .[0] and $ms <= .[1]))) and
			(map(select(.target | test("people|absent")) | [.count, .errors]) | sort == [[1, 1], [1, 1], [10, 10]]) and
			(map(select(.kind == "http") | [.count, .errors]) == [[1, 0]]) and all(.open == 0)' \
			--slurpfile app "$version.answer"
	done
}

@test "only the command whose span never ends is unpaired, and none is called unfinished" {
	for version in "${VERSIONS[@]}"; do
		once record_clients "$version"
		assert_timeline "$version" '(unpaired("Npgsql|DiagnosticSource") | map(.args.sql)) == ["select ? as undisposed"]
			and slices("(Npgsql|DiagnosticSource).*unfinished") == []'
	done
}

@test "without ids, commands are paired while they are alone and unpaired while they overlap" {
	once record_variants
	assert_timeline bare '(slices("Command") | length >= 20 and timed) and (unpaired("Start") | length > 0) and
		(slices("Command") + unpaired("Start") | length) == 40'
}

@test "the application's own tracing sees what it sees without a recording" {
	once record_variants
	local unrecorded=$PWD/unrecorded.answer
	once record_clients 10
	assert_json '.telemetry == $alone[0].telemetry and (.telemetry | index("unsampled True 00"))' \
		--slurpfile alone "$unrecorded" <10.answer
}

@test "a note says so if there was no command" {
	once record_variants
	assert_holds none.log 'database saw no command'
	assert_lacks kept.log 'saw no command'
}

@test "no secret reaches the file or --live" {
	for version in "${VERSIONS[@]}"; do
		once record_clients "$version"
		assert_no_secrets "$version.nettrace" "$version.json" "$version.log"
	done
}

@test "nor does one reach a trace of triage, which has the commands and the calls" {
	once record_variants
	assert_no_secrets triage.nettrace triage.log
	"$REC_TRACE" events triage.nettrace >triage.events
	assert_holds triage.events 'select \[name\] from people'
	assert_holds triage.events 'System.Net.Http/Request/Start'
}

@test "TraceEvent reads what is left of URLs, SQL and messages" {
	once record_clients 8
	view events 8 | grep -E 'orders|moved|kept' | sed -E 's/127.0.0.1:[0-9]+/host/g' |
		assert_json '["", (.[].fields | .. | strings), ""] | join("\n") |
			contains("\n/orders/7?*\n") and contains("\nhttp://*@host/moved?*\n") and
			contains("\nselect ?, E?, ? as kept  \n") and
			contains("no answer from http://*@host/orders/7?* or from Host=db;Password=*;Port=1")' --slurp
}

@test "--keep-secrets keeps them" {
	once record_variants
	secrets_in kept.nettrace >kept.secrets
	for secret in sqlclient tsql query redirect message provider; do
		assert_holds kept.secrets "^s3cr3t-$secret\$"
	done
}

# Each recorder writes a dump once the last command has lasted two seconds, and every earlier one began before that.
record_slow_command() {
	start_postgres
	start_app app "$DOTNET" "$CLIENTS_DLL"
	tell app "parallel 4 2" failures
	start_recorder bare --pid "${APP_PID[app]}" --providers Npgsql.Sql --trigger 'activity>2s' --max-dumps 1
	local bare=$RECORDER_PID
	start_recorder profile --pid "${APP_PID[app]}" --profile database --trigger 'activity>2s' --max-dumps 1
	tell app "serial 20" "parallel 4 5" undisposed blocked
	wait_for_recorder
	RECORDER_PID=$bare RECORDER_LOG=bare.log wait_for_recorder

	start_recorder thrown --pid "${APP_PID[app]}" --profile network --trigger exception:TimeoutException --max-dumps 1
	tell app http-secrets
	wait_for_recorder
}

@test "activity> fires for the command that hangs, and for none that has stopped" {
	once record_slow_command
	for name in bare profile; do
		view events $name | assert_json 'map(select(.fields.sql == "select pg_sleep(?) as blocked").ms + 2000) as [$due] |
			map(select(.name == "Trigger").ms - $due) | length == 1 and .[0] > -1' --slurp
	done
}

@test "no secret reaches a dump or its trigger's detail" {
	once record_slow_command
	assert_no_secrets thrown.nettrace thrown.log profile.nettrace
	view events thrown RecTrace/Trigger | assert_json '.fields.Detail | contains("/orders/7?* or from")'
}
