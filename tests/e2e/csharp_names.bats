#!/usr/bin/env bats
# Reports name the methods of an ASP.NET Core service as its source does.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load verbs

setup() {
	needs_recording
	needs_dotnet
	PROJECT=$ROOT/tests/workloads/web
	WEB=$("$ROOT/tests/build-dotnet" "$PROJECT")
	export WEB
	once record_from_each_source
}

record_from_each_source() {
	local source paths=(/first /second /page /quote /report)
	start_app app "$DOTNET" "$WEB/web.dll"
	tell app "${paths[@]/%//0}"
	for source in events perf-map; do
		start_recorder "$source" --pid "${APP_PID[app]}" --profile cpu-sampling --jit-symbols "$source"
		tell app "${paths[@]/%//60}"
		stop_recorder
	done
}

line_of() {
	grep -n "// $1\$" "$PROJECT/Web.cs" | cut -d : -f 1
}

@test "an async method has all the samples that TraceEvent sees in its stub or its state machine" {
	assert_samples events 'Page\.RenderAsync\(.*<RenderAsync>d__\d+\.MoveNext'
	verb report events --physical --callers RenderAsync | assert_json '.otherMatches == 0 and (.callee |
		.samples == $all and .samples > $started + 10 and .shortName == "Page.RenderAsync"
		and (.function | startswith("Web.Page+<RenderAsync>d__")))' \
		--argjson all "$(samples events 'web!Web\.Page[.+]<?RenderAsync')" \
		--argjson started "$(samples events 'web!Web\.Page\.RenderAsync')"
}

@test "a name that fits two overloads says so" {
	"$REC_TRACE" report events.nettrace --callers Rebate >report.txt 2>&1
	assert_holds report.txt 'fits 2 functions.* web!Pricing\.Rebate\(double\),'
	assert_holds report.txt ' ms  web!Pricing\.Rebate\(int\)$'
	verb report events --callers 'Rebate(double)' |
		assert_json '.otherMatches == 0 and .callee.function == "Web.Pricing.Rebate(float64)"'
}

@test "a lambda goes by its line" {
	"$REC_TRACE" report events.nettrace --top 0 >report.txt
	assert_holds report.txt " %  web!Program\.Main lambda \(line $(line_of 'first lambda')\)$"
	assert_holds report.txt " %  web!Program\.Main lambda \(line $(line_of 'second lambda')\)$"
}

@test "names are the same from events and from a perf map, and say what an expression handles" {
	local source
	for source in events perf-map; do
		"$REC_TRACE" report "$source.nettrace" --top 0 >report.txt
		assert_holds report.txt ' %  web!Page\.RenderAsync$'
		assert_holds report.txt ' %  web!Pricing\.Rebate\(double\)$'
		assert_holds report.txt ' %  \[dynamic\]!minimal API handler \d+, which calls web!Pricing\.Quote$'
		assert_holds report.txt ' %  \[dynamic\]!minimal API handler \d+, which calls web!Page\.RenderAsync$'
		assert_holds report.txt ' %  \[dynamic\]!controller action \d+, which calls web!(Work\.Spin|ReportsController\.Get)$'
		assert_lacks report.txt 'lambda_method|web![^ ]*(::|MoveNext|__)'
	done
}

@test "a listing of stacks has the names of the report" {
	"$REC_TRACE" events events.nettrace --stacks | grep -E '^ +at (web|\[dynamic\])!' | sort -u >events.txt
	assert_holds events.txt '^ +at \[dynamic\]!minimal API handler \d+$'
	assert_holds events.txt '^ +at \[dynamic\]!controller action \d+$'
	assert_holds events.txt "^ +at web!Program\.Main lambda \(line $(line_of 'first lambda')\)  Web\.cs:\d+$"
	assert_holds events.txt '^ +at web!Pricing\.Rebate\(double\)  Pages\.cs:\d+$'
	assert_lacks events.txt 'which calls'
}
