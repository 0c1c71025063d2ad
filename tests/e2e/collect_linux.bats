#!/usr/bin/env bats
# Command lines as the parser of dotnet-trace collect-linux takes them. tests/unit/cli/ has the forms of values.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness

setup() {
	needs_recording
}

# Each file of options names a sleeping process, and the output "a trace.nettrace".
record_with_files() {
	sleep infinity &
	printf '%s\r\n' '# From Windows' '' "  --process-id:$!" '-o "a trace.nettrace"' '@duration' >plain
	echo '--duration=00:00:00.05' >duration
	{ printf '\xef\xbb\xbf' && cat plain; } >utf-8
	{ printf '\xff\xfe' && iconv -t UTF-16LE plain; } >utf-16le
	{ printf '\xfe\xff' && iconv -t UTF-16BE plain; } >utf-16be
	iconv -t UTF-32 plain >utf-32
	echo collect-linux @plain --probe:false >with-verb
	for words in 'collect-linux @'{plain,utf-8,utf-16le,utf-16be,utf-32} @with-verb; do
		# shellcheck disable=SC2086 # One word or two.
		"$REC_TRACE" $words </dev/null
		"$REC_TRACE" info 'a trace.nettrace' --json |
			assert_json '.header.CommandLine == $line' --arg line "rec-trace --process-id:$! -o a trace.nettrace $(<duration)"
		rm 'a trace.nettrace'
	done
}

@test "options may come from a file, however it was saved" {
	isolated record_with_files
}

@test "a file of options that cannot be used is refused with the cause" {
	echo '@loop' >loop
	printf -- '-\0p\0' >no-mark
	yes -- --on-cpu | head -c 2000000 >large || true
	local -A causes=([missing]='No such file' [loop]='name each other' [no-mark]='not text' [large]='exceed 1 MB')
	for file in "${!causes[@]}"; do
		try_recording trace "$REC_TRACE" collect-linux -o trace.nettrace "@$file"
		assert_refused trace 3 "@$file: .*${causes[$file]}"
	done
}

record_at_sign() {
	record trace -- echo @plain -o=x
}

@test "COMMAND's words are left as they are" {
	isolated record_at_sign
	[ "$(<trace.json)" = '@plain -o=x' ]
}

probe_each() {
	for option in --probe --probe:true '--probe True' --probe=; do
		# shellcheck disable=SC2086 # The option may be two words.
		"$REC_TRACE" collect-linux $option --profile cpu-sampling --duration:00:30 -n '' -o:stdout
	done >tables
	"$REC_TRACE" collect-linux '/?' >help
}

@test "--probe takes a truth value, and ignores the options of a recording" {
	isolated probe_each
	[ "$(grep -c '^pid,processName,supportsCollectLinux' tables)" = 4 ]
	assert_holds help '^Usage: rec-trace'
}
