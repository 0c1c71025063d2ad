#!/usr/bin/env bats
# Lines and inlined functions of native code, from each form of DWARF.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness

export SOURCE=$ROOT/tests/workloads/inlined.c
export FORMS='dwarf4 dwarf5 fixed compressed clang collected packed zstd linked shared installed replaced damaged'

setup() {
	needs_root
	needs jq gcc clang dwz addr2line python3
	unset DEBUGINFOD_URLS
	once record_forms
}

# Each program is named after the form of its DWARF.
record_forms() {
	local options=(-O2 -g '-Wl,--build-id' "$SOURCE") form
	gcc "${options[@]}" -gdwarf-4 -o dwarf4
	gcc "${options[@]}" -gdwarf-5 -o dwarf5
	gcc "${options[@]}" -no-pie -o fixed
	gcc "${options[@]}" -gz -o compressed
	clang "${options[@]}" -gdwarf-4 -o clang
	gcc "${options[@]}" -DWITH_UNUSED_CODE -ffunction-sections -Wl,--gc-sections -o collected
	gcc "${options[@]}" -DWITH_UNUSED_CODE -ffunction-sections -Wl,--gc-sections -gz -gdwarf-4 -o packed
	gcc "${options[@]}" -Wl,--compress-debug-sections=zstd,--defsym=is_zstd=0,--export-dynamic -o zstd
	for form in linked shared twin installed replaced damaged; do
		gcc "${options[@]}" -Wl,--defsym="is_$form=0,--export-dynamic" -o $form
	done
	dwz --multifile common.debug --relative shared twin
	for form in linked installed; do
		objcopy --only-keep-debug $form $form.debug
		strip --strip-debug $form
	done
	objcopy --add-gnu-debuglink=linked.debug linked
	head -c 4000 /dev/zero | tr '\0' '\377' >junk
	objcopy --update-section .debug_info=junk damaged
	record trace -- sh -c 'for form in $FORMS; do ./$form; done'
	gcc "${options[@]}" -O1 -o replaced
}

line_of() {
	grep -n "// $1\$" "$SOURCE" | cut -d : -f 1
}

# assert_true_lines FORM [COMMAND...]: the report has the hot line in its inlined function, and each call on the way.
assert_true_lines() {
	"${@:2}" "$REC_TRACE" report trace.nettrace --process "$1" --lines --top 0 --json | assert_json '
		def row($name): first(.byLine[] | select(.function == $name and .total > 0.8 * $all));
		(.byLine[0] | .function == "inner" and .inlined and .file == $source and .line == $lines[0] and .self > 0.8 * $all)
		and [row("middle", "outer", "main") | .line] == $lines[1:]
		and (.byLine | map(select(.module == $form and .self > 0 and (.function | endswith("@plt") | not))) | all(.line))' --arg form "$1" --arg source "$SOURCE" \
		--argjson all "$("$REC_TRACE" report trace.nettrace --process "$1" --json | jq "[.bySelf[] | select(.module == \"$1\").self] | add")" \
		--argjson lines "[$(line_of hot), $(line_of 'calls inner'), $(line_of 'calls middle'), $(line_of 'calls outer')]"
}

@test "DWARF 4 and 5, of gcc and clang, compressed, in a linked file or shared by dwz, gives the true lines" {
	readelf --section-headers shared >sections
	assert_holds sections gnu_debugaltlink
	for form in dwarf4 dwarf5 fixed compressed clang linked shared; do
		assert_true_lines $form
	done
}

@test "the lines of code that the linker discarded are given to no other code" {
	assert_true_lines collected
	assert_true_lines packed
}

@test "DWARF that is compressed with zstd gives its lines, or a warning that says what to do" {
	"$REC_TRACE" report trace.nettrace --process zstd --lines --json | assert_json '.byLine[0].line == $hot
		or (.warnings | any(test("^zstd has no lines: .*compressed with zstd.*objcopy")))' --argjson hot "$(line_of hot)"
}

@test "a debug file is found in /usr/lib/debug by its build id" {
	local id
	id=$(readelf --notes installed | grep -oP 'Build ID: \K\w+')
	mkdir -p "lib/debug/.build-id/${id:0:2}"
	cp installed.debug "lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	[ -d /usr/lib/debug ] || missing "there is no /usr/lib/debug"
	assert_true_lines installed unshare --mount sh -c 'mount --bind lib/debug /usr/lib/debug && exec "$@"' sh
}

@test "pprof has the lines that addr2line gives for each address, with the build id and the period" {
	local form offset places
	for form in dwarf4 dwarf5 compressed linked; do
		"$REC_TRACE" convert trace.nettrace --process $form -f pprof -o - |
			python3 "$ROOT/tests/interface/decode_pprof.py" --locations >pprof.txt
		assert_holds pprof.txt '^period: 1000000 cpu/nanoseconds$'
		assert_holds pprof.txt "^mapping: $PWD/$form, .*build_id=$(readelf --notes $form | grep -oP 'Build ID: \K\w+')$"
		grep -P "^location: $PWD/$form .*inlined.c:" pprof.txt >locations
		assert_holds locations 'inner .* middle .* outer '
		while read -r _ _ offset places; do
			diff <(echo "$places") <(addr2line -f -i -e $form "$offset" | sed 's/ (discriminator.*//' | paste -s -d ' ')
		done <locations
	done
}

@test "callers, stacks and speedscope have file and line" {
	"$REC_TRACE" report trace.nettrace --process dwarf5 --callers outer >callers.txt
	assert_holds callers.txt "dwarf5!main  inlined.c:$(line_of 'calls outer')$"
	"$REC_TRACE" events trace.nettrace --process dwarf5 --stacks >events.txt
	assert_holds events.txt "at dwarf5!middle \(inlined\)  inlined.c:$(line_of 'calls inner')$"
	"$REC_TRACE" events trace.nettrace --process dwarf5 --stacks --json | assert_json 'first(.[]
		| select(.frames[0].function == "inner")) | .stack[0] == "dwarf5!outer" and .frames[2].function == "outer"' --slurp
	"$REC_TRACE" convert trace.nettrace --process dwarf5 -f speedscope -o - | assert_json '.shared.frames
		| map(select(.name == "dwarf5!outer")) == [{ name: "dwarf5!outer", $file, $line }]' \
		--arg file "$SOURCE" --argjson line "$(line_of 'calls middle')"
}

@test "a program that was built again gives no line, and a warning" {
	"$REC_TRACE" report trace.nettrace --process replaced --lines --json |
		assert_json '(.byLine | .[0].function == "outer" and (map(select(.module == "replaced")) | all(.line == null)))
			and (.warnings | any(test("^replaced has no lines: .*--symbols")))'
}

@test "a damaged debug file gives a warning, and a report without it" {
	"$REC_TRACE" report trace.nettrace --process damaged --lines --json |
		assert_json '(.byLine[0] | .function == "outer" and .line == null) and
			(.warnings | map(select(test("^damaged has no lines: .* is damaged"))) | length == 1)'
	"$REC_TRACE" events trace.nettrace --process damaged --stacks >events.txt 2>events.log
	assert_holds events.log '^rec-trace: warning: damaged has no lines'
}

@test "info says where each module's lines are from, or why it has none" {
	"$REC_TRACE" info trace.nettrace --json | assert_json '.lines | INDEX(.module)
		| .dwarf5.from == "\($here)/dwarf5" and .linked.from == "\($here)/linked.debug"
		and (.installed | .found == false and (.reason | test("--symbols"))) and (.damaged.reason | test("is damaged"))' \
		--arg here "$PWD"
}
