#!/usr/bin/env bats
# A NativeAOT program as it is published by default: without events, and with its symbols in a file beside it.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness

setup() {
	needs_recording
	needs_dotnet
	needs_slow_build
	PUBLISHED=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/raising" --use-current-runtime -p:PublishAot=true) ||
		missing "the packs for NativeAOT cannot be had"
	export PUBLISHED
	once record_aot
}

record_aot() {
	start_app app "$PUBLISHED/raising"
	start_recorder trace --pid "${APP_PID[app]}"
	tell app compute calls calls calls 1000 "20000 NullField" "20000 NullStore" "20000 Divide"
	stop_recorder
	mv app.json first.json
	mkdir alone
	cp "$PUBLISHED/raising" alone
	start_app app alone/raising
	start_recorder alone --pid "${APP_PID[app]}"
	tell app compute calls 1000 "20000 NullField"
	stop_recorder
}

@test "its stacks are whole, also in epilogues and after a fault" {
	assert_share 99 trace "$(main_thread first)" 'raising!_start;.*Program\.Main'
	assert_share 100 trace 'Calls\.Middle' 'Program\.Main;[^;]*Calls\.Outer;[^;]*Calls\.Middle'
	assert_share 100 trace 'RhpThrowHwEx' 'Program\.Catch;[^;]*Ways\.(Null\w+|Divide);raising!RhpThrowHwEx'
}

@test "its methods have C# names and assemblies" {
	"$REC_TRACE" report trace.nettrace --callers Add_Up >callers
	for name in 'Till\.Compute lambda' 'Till\.AddAsync' 'Drawer<int>\.Fill'; do
		assert_holds callers "\+ raising!$name  Raising\.cs:"
	done
	assert_holds callers 'StartupCodeMain$' # The compiler's own method, which has no line.
	"$REC_TRACE" report trace.nettrace --callers TryParseNumber >callers
	assert_holds callers 'System\.Private\.CoreLib!Number\.TryParseNumber'
	assert_holds trace.log '%  raising!Till\.Add_Up$'
}

@test "its samples have categories, and its own code has lines" {
	"$REC_TRACE" report trace.nettrace --categories --json | assert_json '
		(.byCategory | map({(.name): .samples}) | add) as $samples
		| all("app", "framework", "gc", "exceptions"; $samples[.] >= 20)
			and ($samples.unknown // 0) + ($samples.native // 0) < 0.03 * ([$samples[]] | add)'
	line=$(grep -n 'The hot line' "$ROOT/tests/workloads/raising/Raising.cs" | cut -d : -f 1)
	"$REC_TRACE" report trace.nettrace --lines --json | assert_json '
		[.byLine[] | select(.function == "Raising.Till.Add_Up")][0] | (.file | endswith("/Raising.cs")) and .line == '"$line"
}

@test "a note says why it has no events" {
	assert_holds trace.log 'no \.NET events from raising .*NativeAOT.*EventSourceSupport'
}

@test "recorded without its symbols, it gets them afterwards" {
	"$REC_TRACE" report alone.nettrace --lines --symbols "$PUBLISHED" >lines
	assert_holds lines 'Raising\.cs:\d+  raising!Till\.Add_Up$'
}

@test "without its symbols, its metadata gives names, assemblies and categories" {
	"$REC_TRACE" report alone.nettrace --callers Add_Up >callers
	for name in 'Till\.Compute lambda' 'Till\.AddAsync' 'Drawer[^ ]*\.Fill'; do
		assert_holds callers "\+ raising!$name"
	done
	"$REC_TRACE" report alone.nettrace --callers TryParseNumber >callers
	assert_holds callers 'System\.Private\.CoreLib!Number\.TryParseNumber'
	"$REC_TRACE" report alone.nettrace --categories --json | assert_json '
		(.byCategory | map({(.name): .samples}) | add) as $samples
		| all("app", "framework", "gc", "exceptions"; $samples[.] >= 5)'
}

@test "each name from its metadata has the symbol's letters, start and size" {
	"$BUILD/drivers/aot_names" alone/raising >names
	nm --print-size "$PUBLISHED/raising.dbg" >symbols
	awk '
		function letters(text) { gsub(/[^A-Za-z0-9]/, "", text); return text }
		NR == FNR {
			while (gsub(/<[^<>]*>/, "", $4)) continue
			sub(/^Bool__/, "Boolean__", $4); sub(/^UInt8__/, "Byte__", $4); sub(/^Int8__/, "SByte__", $4)
			if ($4 ~ /^[A-Za-z0-9]+__/ && $4 !~ /^raising/) $4 = "S_P_CoreLib_System_" $4
			known[$1, $2, letters($4)]
			sub(/_[0-9]+$/, "", $4) # The number of an overload.
			known[$1, $2, letters($4)]
			methods += $4 ~ /^(raising|S_P|System)_/ && $4 !~ /Thunk$|GetFieldHelper$/
			next
		}
		{ name = substr($0, length($1 $2) + 3); sub(/^\[System\.Private/, "SP", name) }
		!(($1, $2, letters(name)) in known) { print "wrong: " $0; wrong++ }
		END { print FNR " of " methods; exit wrong || FNR < 0.9 * methods }' symbols names
}
