#!/usr/bin/env bats
# shellcheck disable=SC2016 # The variables in filters are jq's.

load harness

setup() {
	needs jq
	cd "$BATS_TEST_TMPDIR" || return
	cp "$ROOT"/tests/fixtures/{samples,dotnet}.nettrace .
}

# call ID TOOL ARGUMENTS [META]: prints the request.
call() {
	echo "{\"jsonrpc\":\"2.0\",\"id\":$1,\"method\":\"tools/call\",\"params\":{\"name\":\"$2\",\"arguments\":$3${4:+,\"_meta\":$4}}}"
}

# request ID METHOD [PARAMS]
request() {
	echo "{\"jsonrpc\":\"2.0\",\"id\":$1,\"method\":\"$2\"${3:+,\"params\":$3}}"
}

serve() {
	timeout "$PATIENCE_S" "$@" "$REC_TRACE" mcp >responses
}

# assert_responses FILTER [JQ_OPTION...]: in the filter, response(ID), text(ID) and answer(ID) give one of them.
assert_responses() {
	assert_json 'def response($id): map(select(.id == $id)) | if length == 1 then .[0] else error("not one") end;
		def text($id): response($id).result.content[0].text;
		def answer($id): text($id) | fromjson; '"$1" --slurp "${@:2}" <responses
}

@test "the server negotiates each revision, and lists a tool for each verb that reads" {
	local meta='"io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/protocolVersion"'
	{
		request 1 initialize '{"protocolVersion":"2025-06-18"}'
		echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
		request '"two"' initialize '{"protocolVersion":"1999-01-01"}'
		request 3 tools/list
		request 4 server/discover "{\"_meta\":{$meta:\"2026-07-28\"}}"
		request 5 tools/list "{\"_meta\":{$meta:\"2026-07-28\"}}"
		request 6 tools/list "{\"_meta\":{$meta:\"2999-01-01\"}}"
	} | serve
	assert_responses 'length == 6 and [response(1, "two").result.protocolVersion] == ["2025-06-18", "2025-11-25"]'
	assert_responses 'response(4).result.supportedVersions == ["2026-07-28"] and response(6).error.code == -32022 and
		(response(5).result | .resultType == "complete" and .ttlMs > 0)'
	local verbs
	verbs=$("$REC_TRACE" --help | tr '\n' ' ' | sed -E 's/.*list-events, *(.*), *convert,.*/\1/; s/ //g')
	assert_responses 'response(3).result.tools | map(.name) == ($verbs | split(",")) and
		all(.inputSchema.properties | has("file") and has("process") and has("route") and (has("json") | not))' \
		--arg verbs "$verbs"
}

# bats test_tags=sanitizers
@test "an answer is the verb's JSON, whatever was asked before" {
	{
		call 1 report '{"file":"samples.nettrace","categories":true,"app":["System.*"]}'
		call 2 report '{"file":"samples.nettrace","categories":true,"process":"dotnet","top":3,"time":"0,10s"}'
		call 3 info '{"file":"dotnet.nettrace"}'
	} | serve
	"$REC_TRACE" report samples.nettrace --categories --process dotnet --top 3 --time 0,10s --json >report.json
	"$REC_TRACE" info dotnet.nettrace --json >info.json
	assert_responses '[answer(2, 3)] == $report + $info' --slurpfile report report.json --slurpfile info info.json
}

@test "an answer that is too large says what was cut, and the rest can be had" {
	"$REC_TRACE" report samples.nettrace --top 0 --json >whole.json
	call 1 report '{"file":"samples.nettrace","top":0,"maxBytes":4096}' | serve
	assert_responses 'text(1) | utf8bytelength <= 4096'
	local part
	part=$(jq -c '.result.content[0].text | fromjson | .cut.parts[0] |
		{resultPath, resultOffset, file: "samples.nettrace", top: 0, maxBytes: 1000000}' responses)
	mv responses first
	call 2 report "$part" | serve
	cat first >>responses
	assert_responses '$part.resultPath[1:] as $key | answer(1)[$key] + answer(2).value == $whole[0][$key]' \
		--slurpfile whole whole.json --argjson part "$part"
}

@test "events come in pages that fit, and diff takes two traces or two times" {
	"$REC_TRACE" events samples.nettrace --json >all.json
	{
		call 1 events '{"file":"samples.nettrace","maxBytes":4096,"skip":2}'
		call 2 events '{"file":"samples.nettrace","maxBytes":1000000}'
		call 3 diff '{"baseline":"old.nettrace","file":"samples.nettrace"}'
		call 4 diff '{"file":"samples.nettrace","before":"0,0.2","after":"0.2,"}'
		call 5 diff '{"baseline":"-","file":"samples.nettrace"}'
	} >requests
	cp "$ROOT/tests/fixtures/killed.nettrace" old.nettrace
	serve <requests
	assert_responses '(text(1) | utf8bytelength <= 4096) and
		(answer(1) | .nextSkip > 3 and .events == $all[2:.nextSkip] and .total == ($all | length)) and
		(answer(2) | .events == $all and .nextSkip == null)' --slurpfile all all.json
	"$REC_TRACE" diff old.nettrace samples.nettrace --json >diffs.json
	"$REC_TRACE" diff samples.nettrace --before 0,0.2 --after 0.2, --json >>diffs.json
	assert_responses '[answer(3, 4)] == $diffs and response(5).result.isError' --slurpfile diffs diffs.json
}

@test "bad requests and bad traces get errors, and the server goes on" {
	mkfifo fifo
	head -c 2000 /dev/zero >zeros
	{
		printf '%s\n' '{"jsonrpc":' '[]' '{"jsonrpc":"2.0","id":null,"method":"ping"}'
		head -c 1100000 /dev/zero | tr '\0' '['
		echo
		request 1 resources/list
		call 2 record '{}'
		call 3 info '{"file":"-"}'
		call 4 info '{"file":"/dev/stdin"}'
		call 5 info '{"file":"fifo"}'
		call 6 info '{"file":"zeros"}'
		call 7 info '{"file":"samples.nettrace","proces":"x"}'
		call 8 info '{"file":"samples.nettrace","process":"--help"}'
		call 9 report '{"file":"samples.nettrace","symbols":["http://127.0.0.1:1/"]}'
		call 10 info '{"file":"samples.nettrace"}'
	} | serve
	assert_responses 'map(select(has("id") | not).error.code) == [-32700, -32600, -32600, -32600] and
		[response(1, 2).error.code] == [-32601, -32602] and all(response(range(3; 10)); .result.isError)'
	assert_responses '(text(5) | test("not a regular file")) and (text(7) | test("Did you mean .process")) and
		(text(9) | test("only folders")) and (answer(10).processes | length) > 0'
}

# ask ID TOOL ARGUMENTS: asks the running server, and waits for the response.
ask() {
	call "$@" >&4
	wait_until grep -q "\"id\":$1," responses
}

@test "the trace stays open until its file changes, and nothing is written" {
	needs strace
	mkfifo requests
	serve strace --follow-forks --output calls --trace=%file,%network,memfd_create <requests 3>&- &
	exec 4>requests
	ask 1 info '{"file":"samples.nettrace"}'
	ask 2 report '{"file":"samples.nettrace","lines":true,"symbols":["."]}'
	cat dotnet.nettrace >samples.nettrace
	ask 3 info '{"file":"samples.nettrace"}'
	exec 4>&-
	wait $!
	"$REC_TRACE" info samples.nettrace --json >info.json
	assert_responses '[answer(3)] == $info and answer(1) != answer(3) and (answer(2) | has("byLine"))' \
		--slurpfile info info.json
	[ "$(grep -c 'open.*"samples.nettrace"' calls)" = 2 ]
	grep -v oom_score_adj calls >other-calls
	assert_lacks other-calls 'O_WRONLY|O_RDWR|O_CREAT| (mkdir|rename|unlink|socket|connect|memfd_create)(at)?\('
}

@test "a call reports its progress if it is asked to, and a cancelled one gets no response" {
	{
		call 1 report '{"file":"samples.nettrace"}' '{"progressToken":"p"}'
		call 2 report '{"file":"samples.nettrace"}'
		echo '{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}'
		call 3 info '{"file":"samples.nettrace"}'
	} >requests
	serve <requests
	assert_responses 'map(.id | values) == [1, 3] and (map(select(.method == "notifications/progress").params) |
		all(.progressToken == "p" and .progress <= .total) and (map(.progress) | . == unique))'
}

@test "the official SDK's client gets an answer from every tool" {
	needs_slow_build
	needs node npm
	NODE_PATH=$("$ROOT/tests/consumers/install") || missing "the MCP SDK cannot be had from npm"
	NODE_PATH=$NODE_PATH node "$ROOT/tests/consumers/mcp_client.js" "$REC_TRACE" "$ROOT/tests/fixtures/version-6.nettrace" \
		>seen.json
	assert_json '.server.name == "rec-trace" and .unknownTool == -32602' <seen.json
	# The SDK forgets a token before it looks at progress that came together with the response.
	assert_json '(.progress + .errors | length) > 0 and (.errors | map(test("unknown token")) | all)' <seen.json
	assert_json 'all(.answers.info, .answers.report, .answers.diagnose, .answers.events; .isError | not) and
		all(.answers[]; .isError as $failed | .content[0].text |
			if $failed then startswith("rec-trace: ") else fromjson | has("warnings") end)' <seen.json
}
