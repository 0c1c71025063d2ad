#!/usr/bin/env bats
# --calls counts and times each call of a method or a function, and says what it cannot see.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load runtimes
load rounds

setup() {
	needs_recording
}

# assert_calls NAME FILTER [JQ_OPTION...]: of what the verb gives. `$m` is the first method.
assert_calls() {
	"$REC_TRACE" calls "$1.nettrace" --json | assert_json ".methods[0] as \$m | $2" "${@:3}" || fail "$(<"$1.log")"
}

fill_once_more() {
	tell app "fill 20"
	echo 20 >>turns
	grep -q "MethodName=\"\?$1\b.*OptimizedTier1\b\|OptimizedTier1\b.*MethodName=\"\?$1\b" trace.stdout
}

# record_tiering PATTERN NAME: from the first code to the last, in a container.
record_tiering() {
	share_programs
	start_container app true "$DOTNET" /mnt/workload.dll
	tell app "fill 1"
	start_recorder trace --pid "$(innermost "${APP_PID[app]}")" --calls "$1" --profile jit --live
	wait_until fill_once_more "$2"
	fill_once_more "$2"
	stop_recorder
}

turns() {
	awk '{ sum += $1 } END { print sum }' turns
}

assert_exact_additions() {
	assert_calls trace '(.methods | length) == 1 and ($m.function | startswith("Workload.Cart.Add("))
		and $m.count == 3 * $turns and $m.threw == 3 * $turns / 10 and .warnings - [.warnings[] | select(test("exit"))] == []' \
		--argjson turns "$(turns)"
}

@test "counts are exact through recursion, exceptions, new threads and recompilation" {
	needs_dotnet 10
	once record_tiering 'Cart.Add*' Add
	assert_exact_additions
	assert_calls trace '$m.callers | map({ key: (.function | sub("\\(.*"; "")), value: .count }) | from_entries |
		.["Workload.Cart.Add"] == 2 * $turns and .["Workload.Cart.Fill"] == 9 * $turns / 10' --argjson turns "$(turns)"
}

@test "TraceEvent, events, --live and the timeline have every call" {
	needs_dotnet 10
	once record_tiering 'Cart.Add*' Add
	local count=$((3 * $(turns)))
	view events trace RecTrace/CallEnter | assert_json "length == $count and all(.fields.Function == \"workload!Cart.Add\"
		and (.frames | join(\";\") | test(\"Cart.*Fill.*Cart.Add\")))" --slurp
	[ "$("$REC_TRACE" events trace.nettrace --event CallEnter --json | wc -l)" = $count ]
	[ "$(grep -c 'RecTrace/CallEnter' trace.stdout)" = $count ]
	"$REC_TRACE" convert trace.nettrace --format chromium -o - |
		assert_json "[.traceEvents[] | select(.cat == \"call\" and .ph != \"e\")] | length == $count"
}

@test "counts are exact on .NET 8 and 9" {
	needs_slow_build
	for major in 8 9; do
		needs_dotnet $major
		rm -f turns
		isolated record_tiering 'Cart.Add*' Add
		assert_exact_additions
	done
}

@test "counts are exact from ReadyToRun code to tier 1" {
	needs_dotnet 10
	isolated record_tiering 'System.Private.Uri!CheckSchemeName(string)' CheckSchemeName
	assert_calls trace '$m.count == $turns' --argjson turns "$(turns)"
	assert_holds trace.log 'CheckSchemeName.* may be inlined'
}

record_loop() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app count
	start_recorder trace --pid "${APP_PID[app]}" --calls Cart.Count
	tell app count count count
	stop_recorder
}

@test "a call that moves to other code by on-stack replacement is timed" {
	needs_slow_build
	needs_dotnet 10
	isolated record_loop
	assert_calls trace '$m.count == 3 and $m.untimed == 0'
}

record_payments() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "checkout 0 1"
	start_recorder trace --pid "${APP_PID[app]}" --calls Cart.Pay --trigger 'call>50ms' --trigger 'call>1h' --max-dumps 1
	tell app "checkout 40 $1"
	wait_for_recorder
	mv trace*.nettrace dump.nettrace
	cp trace.log dump.log
}

@test "a call has its duration, its time on a CPU and its caller's line, and fires a trigger" {
	needs_dotnet 10
	isolated record_payments 0
	assert_calls dump '.slowest[0] | .durationMs >= 78 and .durationMs <= $app[0].wallMs + 1 and .cpuMs >= 38
		and .cpuMs <= .durationMs - 39 and .tid == $app[0].pid and (.stack[0].function | test("Cart.Checkout"))
		and (.stack[0].file | endswith("Cart.cs")) and (.stack | any(.function // "" | test("Program.Main")))' --slurpfile app app.json
	assert_holds trace.log 'a call of workload!Cart.Pay took'
	assert_holds trace.log 'call>1h never fired: the longest call took'
}

@test "a call that an exception ends is timed until the throw, and fires a trigger" {
	needs_slow_build
	needs_dotnet 10
	isolated record_payments 1
	assert_calls dump '.slowest[0] | .threw and .durationMs >= 78 and .cpuMs == null'
}

record_limits() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "bargain 1" "chain 1"
	start_recorder trace --pid "${APP_PID[app]}" --calls Cart.Discount --calls Cart.Ad --calls 'Chain.Link1*'
	stop_recorder
}

@test "it says what is inlined, unmatched, or left without a breakpoint" {
	needs_dotnet 10
	isolated record_limits
	assert_holds trace.log 'Cart.Discount\(int\) is inlined into some of its callers, such as workload!Cart.Bargain'
	assert_holds trace.log "'Cart.Ad' matched no loaded method or function. Did you mean Cart.Add\b"
	assert_holds trace.log "more than the CPU's 4 breakpoints.* left out \d+ functions .*Chain.Link1"
	assert_calls trace '.warnings | any(test("is inlined")) and any(test("left out"))'
}

record_async() {
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	tell app "ship 1"
	start_recorder trace --pid "${APP_PID[app]}" --calls Cart.ShipAsync
	tell app "ship 1" "ship 1"
	stop_recorder
}

@test "an async method counts once for each call, and a note says what is timed" {
	needs_slow_build
	needs_dotnet 10
	isolated record_async
	assert_calls trace '.calls == 2 and (.warnings | any(test("ShipAsync.* is async")))'
}

record_native() {
	start_app app "$NATIVE"
	start_recorder trace --name native --calls 'native!recurse' --call-budget 100
	tell app "deep 20 300"
	"$REC_TRACE" -o second.nettrace --pid "${APP_PID[app]}" --calls spin --duration 1ms 2>second.log
	stop_recorder
	start_recorder flood --pid "${APP_PID[app]}" --calls recurse --call-budget 1
	for ((i = 0; i < 20; i++)); do
		tell app "deep 20 50"
	done
	stop_recorder
}

# bats test_tags=sanitizers
@test "a native function's calls are counted and timed, and recursion counts once in the total" {
	once record_native
	assert_calls trace '$m.function == "recurse" and $m.count == 300 and $m.untimed == 0 and $m.p50Ms >= 19
		and $m.totalMs == $m.maxMs and (.slowest[0].stack | any(.function == "main"))'
}

@test "a second recording says who has the breakpoints" {
	once record_native
	assert_holds second.log 'Calls in process \d+ were not recorded: .* another recording'
}

@test "a function that is called too often is switched off, with a note" {
	once record_native
	assert_holds flood.log 'recurse was called too often and was switched off after'
	assert_calls flood '$m.count >= 10 and $m.count < 1000'
	assert_holds flood.log '^Lost: +(unknown|at least)'
}

@test "a command's calls are recorded once its code is found" {
	isolated record trace --calls recurse --live -- sh -c '{ until grep -q CallExit trace.json; do echo deep 1 1; sleep 0.02; done; } |
		"$0" >/dev/null' "$NATIVE"
	assert_calls trace '$m.count >= 1'
}

# The last recording finds all four breakpoints free.
@test "a service survives recorders that are killed, and keeps no breakpoint" {
	needs_dotnet 10
	safety_rounds --calls Service.Price --calls bridge_call
	assert_lacks trace.log 'were not recorded'
	assert_calls trace '$m.count >= 200'
}
