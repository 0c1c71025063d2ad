#!/usr/bin/env bats
# What the verbs make of the lines of .NET code, in our traces and in the runtime's own.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness

export PROJECT=$ROOT/tests/workloads/lines

setup() {
	needs_recording
	needs_dotnet 10
	JITTED=$("$ROOT/tests/build-dotnet" "$PROJECT")
	MARKED=$(grep -noP '// \K(hot|calls) \w+$' "$PROJECT/Lines.cs" | jq -Rn '[inputs / ":" | { (.[1]): (.[0] | tonumber) }] | add')
	THROW=$(grep -n 'throw new' "$PROJECT/Lines.cs" | cut -d : -f 1)
	export JITTED
	once record_both
}

# The application is gone when the traces are read. The runtime writes its own trace of the same run.
record_both() {
	cp -r "$JITTED" app
	DOTNET_EnableEventPipe=1 DOTNET_EventPipeOutputPath=$PWD/runtime.nettrace \
		DOTNET_EventPipeConfig=Microsoft-Windows-DotNETRuntime:0x8000:4,Microsoft-DotNETCore-SampleProfiler:0:5 \
		record trace --off-cpu --on-cpu --profile exceptions -- "$DOTNET" "$PWD/app/lines.dll" 'work 700' 'naps 20'
	rm -r app
}

# report NAME FILTER OPTION...
report() {
	"$REC_TRACE" report "$1.nettrace" --top 0 --json "${@:3}" |
		assert_json "$2" --argjson marked "$MARKED" --argjson throw "$THROW"
}

@test "the app's samples have lines, and the hot lines are the true ones" {
	report trace '.byLine | map(select(.module == "lines"))
		| (map(select(.line).self) | add) >= 0.99 * (map(.self) | add) and (.[0].file | endswith("/Lines.cs"))
		and (.[:6] | map(.line) | sort) == ([$marked | to_entries[] | select(.key | startswith("hot")).value] | sort)' --lines
}

@test "a line of the app has the weight of the other code that it calls, for each metric" {
	report trace '.byApplicationLine[0] | .line == $throw and .weight == .total' --lines --metric exceptions
	report trace '.byApplicationLine | any(.line == $marked["calls Async"] and .self == 0 and .weight > 0)' --lines -m off-cpu
	"$REC_TRACE" report trace.nettrace --lines --metric exceptions >report.txt
	assert_holds report.txt "100.0 %  Lines.cs:$THROW  lines!"
}

@test "callers have the lines of their calls" {
	report trace '.callers[0] | .line == $marked["calls Plain"] and .lines[0].weight == .weight' --callers Lines.Plain
}

@test "a statement that the JIT did not mark is shown as part of a range of lines" {
	local line
	line=$(grep -n '// naps$' "$PROJECT/Lines.cs" | cut -d : -f 1)
	report trace ".callers[0] | .line == $line - 1 and .lastLine >= $line" --callers Lines.Nap -m off-cpu
	report trace '.byLine | map(select(.line == $marked["hot Plain"])) | all(.lastLine == null)' --lines
	"$REC_TRACE" report trace.nettrace --lines -m off-cpu --top 0 >report.txt
	assert_holds report.txt "Lines.cs:$((line - 1)) to \d+  lines!Lines.Naps"
	"$REC_TRACE" report trace.nettrace --source "$PROJECT/Lines.cs" -m off-cpu >listing.txt
	assert_holds listing.txt "^ +\^ +$line .*// naps$"
}

@test "--source prints the user's copy of a file, with each line's weight" {
	mkdir -p checkout
	sed 's/$/ [copy]/' "$PROJECT/Lines.cs" >checkout/Lines.cs
	report trace '.source.lines | length > 100 and (.[$marked["hot Plain"] - 1]
		| .self > 0 and (.text | endswith("// hot Plain [copy]")))
		and (.[$marked["calls Plain"] - 1] | .total > .self)' --source checkout/Lines.cs
	"$REC_TRACE" report trace.nettrace --source checkout/Lines.cs >listing.txt
	assert_holds listing.txt '^ +[\d.]+ % +[\d.]+ ms +[\d.]+ % +\d+ +for .*// hot Plain'
}

@test "the runtime's own trace gets its lines from the PDB of the same build, and from no other" {
	report runtime 'all(.byLine[]; .line == null or .module != "lines") and (.warnings | any(test("lines.pdb is not at hand")))' \
		--lines --metric exceptions
	cp -r "$JITTED" app
	report runtime '.byApplicationLine[0].line == $throw and
		any(.byLine[]; .line == $marked["calls Handler"] and .total > 0)' --lines --metric exceptions
	report runtime '[.byLine[] | select(.function | test("Lines.Round")) | select(.total > .self).line]
		| length >= 5 and . - [$marked[]] == []' --lines
	cp "${WORKLOAD_DLL%.dll}.pdb" app/lines.pdb
	report runtime 'all(.byLine[]; .line == null) and (.warnings | map(select(test("of another build"))) | length == 1)' \
		--lines --metric exceptions
	rm -r app
}
