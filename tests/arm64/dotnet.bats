#!/usr/bin/env bats
# Real arm64 runtimes under the cross-built recorder, on Debian's arm64 kernel, judged here. Run tests/arm64/build first.
# shellcheck disable=SC2016 # jq expands its own variables.

load ../e2e/harness

MAJORS='8 10'
MAIN='workload!Workload\.Program\.Main\('

# The guest sees the build folder, but not the cache. It has one CPU, since two emulated ones wait for each other.
setup_file() {
	needs qemu-system-aarch64 cpio
	needs_oracle
	local major project source kernel libraries
	for major in $MAJORS; do
		source=$("$ROOT/tests/workloads/dotnet-from-packs" "$major-arm64")
		rm -rf "$BUILD/arm64/dotnet-$major"
		cp -r "${source%/*}" "$BUILD/arm64/dotnet-$major"
	done
	for project in dotnet frames lines; do
		source=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/$project")
		cp -rT "$source" "$BUILD/arm64/workloads/$project"
	done
	kernel=$("$ROOT/tests/guest/debian-files" kernel arm64)
	libraries=$("$ROOT/tests/guest/debian-files" libraries arm64)
	GUEST_KERNEL=$kernel/vmlinuz GUEST_ARM64_ROOT=$libraries GUEST_CPUS=1 GUEST_TIMEOUT=3600 \
		"$ROOT/tests/guest/run" "$ROOT/tests/arm64/dotnet-job" "$BATS_FILE_TMPDIR" 3>&-
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

frame() {
	echo "workload!Workload\.$1\([^;]*;"
}

@test "frames are right at every instruction, against a shadow stack" {
	for major in $MAJORS; do
		assert_json '.wrong_jitted + .wrong_precompiled + .wrong_stubs + .dropped_stubs + .wrong_extents == 0
			and .jitted > 4000 and .precompiled > 1000 and .replaced > 0 and .transient > 0' <"steps$major.json"
	done
}

@test "99 % of the main thread's samples in .NET reach its root, by way of Main, and fewer than 2 % of all stacks are approximate" {
	for major in $MAJORS; do
		assert_share 99 "shapes$major" "(libcoreclr|libclrjit|System\.).*$(main_thread "app$major")" '\tdotnet!_start;'
		assert_share 99 "shapes$major" 'workload!' "coreclr_execute_assembly.*$MAIN"
		assert_samples "shapes$major" "$MAIN.*$(frame Mixed.RoundTripJson).*System\.Text\.Json"
		assert_holds "shapes$major.log" '^Stacks: (100|99)\.[0-9] % whole, [01]\.[0-9] % approximate'
	done
}

@test "a chain of 30 methods and a recursion of 150 match frame for frame" {
	local link chain=
	for link in {01..30}; do
		chain+=$(frame "Chain.Link$link")
	done
	for major in $MAJORS; do
		assert_share 99 "shapes$major" '^(?!.*TierUp).*Chain\.Link.*Cpu\.Spin' \
			"${MAIN}[^;]*;$(frame Program.Answer)$(frame Program.Run)$(frame Chain.Run)${chain}workload!Workload\.Cpu\.Spin"
		assert_share 99 "shapes$major" 'Deep\.Recurse.*Cpu\.Spin' \
			"$MAIN.*$(frame Deep.Run)(?<r>$(frame Deep.Recurse))(?&r){149}workload!Workload\.Cpu\.Spin"
	done
}

@test "stacks pass from managed code to native code and back, and through a throw" {
	for major in $MAJORS; do
		assert_share 99 "shapes$major" 'Interop\.(Callback|Fail)' \
			"$MAIN.*$(frame Interop.Run).*libbridge[^;]*!bridge_call;.*Interop\.Callback"
	done
}

@test "stubs, allocators, the collector and the JIT have their names" {
	local pattern
	for major in $MAJORS; do
		for pattern in 'Helpers\.Interfaces[^;]*;\[jit\]!\[interface dispatch stub\]' \
			'Helpers\.Delegates[^;]*;\[jit\]!\[(delegate thunk|precode)\]' 'Helpers\.Stores[^;]*;\[jit\]!\[write barrier\]' \
			'Helpers\.Objects[^;]*;libcoreclr[^;]*!CORINFO_HELP_NEWSFAST' \
			'Helpers\.Arrays[^;]*;libcoreclr[^;]*!CORINFO_HELP_NEWARR_1_VC' \
			'!GCInterface_Collect.*!\[garbage collection\]' '!\[prestub\].*!\[compiling a method\].*;libclrjit'; do
			(($(samples "shapes$major" "$pattern") >= 3)) || fail ".NET $major has too few samples of $pattern"
		done
	done
}

@test "samples lie on the lines that the source marks as hot" {
	local hot
	hot=$(grep -n '// hot ' "$ROOT/tests/workloads/lines/Lines.cs" | cut -d : -f 1 | jq --slurp .)
	view lines lines "$BUILD/arm64/workloads/lines" | assert_json 'def total: map(.count) | add // 0;
		map(select(.event == "Universal.Events/cpu" and (.method | test("Lines.Plain|Lines.Generic|<MakeLambda>|<Iterator>")))) |
		total >= 20 and (map(select(.line == .recordedLine and (.line | IN($hot[])))) | total) >= 0.8 * total' \
		--slurp --argjson hot "$hot"
}

# weight_of FUNCTION FILE: its CPU time in folded stacks.
weight_of() {
	awk -v name="Spans.$1(" 'index($0, name) { sum += $NF } END { printf "%.0f", sum }' "$2"
}

@test "a span has the CPU samples of its own code, by the contexts that BPF reads" {
	"$REC_TRACE" convert spans.nettrace --format folded -o all.folded
	"$REC_TRACE" convert spans.nettrace --format folded --activity crunch -o crunch.folded
	local all own
	all=$(weight_of Crunch all.folded) own=$(weight_of Crunch crunch.folded)
	((all > 500000000 && $(weight_of Pack all.folded) > 0))
	assert_between $((all * 8 / 10)) "$all" "$own" "nanoseconds of Crunch in its span"
	assert_lacks crunch.folded 'Spans\.Pack'
}
