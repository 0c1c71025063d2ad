#!/usr/bin/env bats
# The stacks, names and lines of an F# program.

load harness

setup() {
	needs_recording
	needs_dotnet
	needs_slow_build
	BASKET=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/fsharp")/Basket.dll
	export BASKET
	once record_basket
}

# Without tiers, no closure is inlined into its caller half way.
record_basket() {
	DOTNET_TieredCompilation=0 start_app app "$DOTNET" "$BASKET"
	start_recorder trace --pid "${APP_PID[app]}"
	tell app work
	stop_recorder
}

@test "its stacks are whole and named, through tail calls and computation expressions" {
	assert_share 99 trace 'Basket\.addUp' 'libc\.so.*Basket\.main\((?!.*\[jit\]!\?).*Basket\.addUp'
}

@test "closures, tasks, sequences and operators have the names of their source, and lines" {
	"$REC_TRACE" report trace.nettrace --callers addUp >callers
	source=$ROOT/tests/workloads/fsharp/Basket.fs
	while IFS='|' read -r name text; do
		line=$(grep -nF -- "$text" "$source" | cut -d : -f 1)
		assert_holds callers "\+ Basket!\Q$name\E( \(line \d+\))?  Basket\.fs:$line\$"
	done <<-'END'
		Basket.mapped lambda|let mapped
		Basket.sequence|let sequence
		Basket.inTask|(turns + 1) + one
		Basket.inAsync lambda|(turns + 2) + one
		Basket.operator +++|let (+++)
	END
}
