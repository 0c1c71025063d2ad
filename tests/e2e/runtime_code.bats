#!/usr/bin/env bats
# The runtime's own code, which ships without symbols: helpers, stubs, and functions that stay unnamed.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness
load verbs

export MAJORS='8 9 10'

setup() {
	needs_recording
	for major in $MAJORS; do
		needs_dotnet "$major"
	done
}

record_each_version() {
	for major in $MAJORS; do
		start_app "app$major" "$("$ROOT/tests/workloads/dotnet-host" "$major")" "$WORKLOAD_DLL"
	done
	start_recorder trace --frequency 4000
	for major in $MAJORS; do
		tell "app$major" "helpers 70" "ordinary 200" "gc 20" "throw 300"
	done
	stop_recorder
}

# assert_calls CALLER CALLEE: on each version, TraceEvent sees samples in the callee right below the caller.
assert_calls() {
	local major count
	for major in $MAJORS; do
		count=$(samples trace "$(main_thread "app$major")" "$1;$2")
		((count >= 3)) || fail ".NET $major has $count samples in $2 below $1" || return
	done
}

@test "stubs and JIT helpers have names, each below the code that uses it" {
	once record_each_version
	assert_calls 'Helpers\.Interfaces[^;]*' '\[jit\]!\[interface dispatch stub\]'
	assert_calls 'Helpers\.Delegates[^;]*' '\[jit\]!\[(delegate thunk|precode)\]'
	assert_calls 'Helpers\.Stores[^;]*' '\[jit\]!\[write barrier\]'
	assert_calls 'Helpers\.Objects[^;]*' 'libcoreclr[^;]*!CORINFO_HELP_NEWSFAST'
	assert_calls 'Helpers\.Arrays[^;]*' 'libcoreclr[^;]*!CORINFO_HELP_NEWARR_1_VC'
	assert_calls 'Helpers\.Casts[^;]*' '[^;]*CastHelpers\.IsInstanceOfInterface'
	assert_calls 'Helpers\.Locks.*' 'libcoreclr[^;]*!System\.Threading\.Monitor::'
	local loop='Helpers\.(Interfaces|Delegates|Stores|Objects|Arrays|Casts|Locks)[^;]*'
	assert_between 0 $(($(samples trace "$loop") / 50)) "$(samples trace "$loop;[^;]*!\?")" "unnamed helpers"
	assert_no_samples trace 'Helpers\.(Interfaces|Delegates|Casts|Locks)[^;]*;[^;]*(barrier|HELP_NEW)'
	assert_no_samples trace 'Helpers\.(Stores|Objects|Arrays)[^;]*;[^;]*(dispatch stub|thunk|Monitor)'
}

@test "the collector, the JIT, the type loader and exception dispatch are marked in their stacks" {
	once record_each_version
	assert_calls '!GCInterface_Collect.*' '[^;]*!\[garbage collection\]'
	assert_calls '!\[prestub\].*' '[^;]*!\[compiling a method\].*;libclrjit'
	assert_calls 'Ordinary\.Run.*' '[^;]*!\[type loading\]'
	assert_calls 'RuntimeEvents\.Throw.*' '[^;]*!(\[exception dispatch\]|CallCatchFunclet|SfiInit)'
	assert_samples trace 'start_thread.*!\[diagnostics server\]'
	assert_share 99 trace ';libclrjit' '\[compiling a method\]'
}

@test "an unnamed function is a row by its start, with the function that it works for" {
	once record_each_version
	verb report trace --top 0 --process "$(jq -s '.[0].pid' app10.json)" >report.json
	assert_json '[.bySelf[] | select(.module == "libclrjit.so" and .function == "?")] | length > 20
		and (map(.start) | unique | length) == length
		and (map(select(.worksFor.function == "[compiling a method]")) | length) > 0.9 * length' <report.json

	local host library start
	host=$(readlink -f "$("$ROOT/tests/workloads/dotnet-host" 10)")
	library=$(printf '%s\n' "${host%/*}"/shared/Microsoft.NETCore.App/10.*/libclrjit.so | sort -V | tail -n 1)
	readelf --debug-dump=frames "$library" | grep -oP ' FDE .*pc=0*\K[0-9a-f]+' | sed 's/^/0x/' | sort -u >starts
	jq -r '.byTotal[] | select(.module == "libclrjit.so") | .start // empty' report.json | sort >ours
	assert_holds ours '^0x'
	[ -z "$(comm -13 starts ours)" ]

	start=$(jq -r 'first(.bySelf[] | select(.module == "libclrjit.so" and .start)).start' report.json)
	"$REC_TRACE" report trace.nettrace --top 0 >report.txt
	assert_holds report.txt "libclrjit.so!$start, (chiefly )?for .*!"
	verb report trace --callers "libclrjit.so!$start" |
		assert_json 'any(.callers[]; .level <= 2 and .function == "[compiling a method]")'
	"$REC_TRACE" convert trace.nettrace --format folded -o - >trace.stacks
	assert_holds trace.stacks ";libclrjit.so!$start [0-9]+$"
	# TraceEvent sees no name there, so it would still look for the debug file.
	assert_samples trace 'libclrjit[^;]*!\?\t'
	assert_no_samples trace '!0x'
}

@test "where a trace has no starts, the ranking tells unnamed code apart by whom it works for" {
	"$REC_TRACE" report "$ROOT/tests/fixtures/samples.nettrace" --top 0 >report.txt
	assert_holds report.txt 'unnamed code in libcoreclr.so, for \S+!\w'
	assert_lacks report.txt '![?]'
}

@test "the summary and info give the share of samples that end in a named function" {
	once record_each_version
	local all named
	all=$(samples trace)
	named=$((all - $(samples trace '!\?\t')))
	verb info trace | assert_json ".samples == $all and .namedSamples == $named"
	assert_between $((100 * named / all - 1)) $((100 * named / all + 1)) \
		"$(grep -oP '^Frames: \K\d+(?=[.\d]* % of samples end in a named function)' trace.log)" "named samples"
	assert_holds trace.log '^Note: .*libclrjit.so.*--symbols'
	assert_lacks trace.log 'libcoreclr.so, libcoreclr.so'
	assert_lacks trace.log '![?]'
}
