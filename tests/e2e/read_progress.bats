#!/usr/bin/env bats

load harness

setup() {
	needs script
	cd "$BATS_TEST_TMPDIR" || return
	mkfifo slow.nettrace
}

# on_terminal COMMAND: starts it, and lets `feed` write to slow.nettrace.
on_terminal() {
	script --quiet --flush --return --command "$1" screen </dev/null >/dev/null 3>&- &
	TERMINAL_PID=$!
	exec 4>slow.nettrace 5<"$ROOT/tests/fixtures/samples.nettrace"
}

feed() {
	dd bs=1 count=1 status=none <&5 >&4
}

feed_until_progress() {
	feed
	grep -qs 'Opening standard input' screen
}

finish_feeding() {
	cat <&5 >&4
	exec 4>&-
	wait "$TERMINAL_PID"
}

@test "a long read shows its progress on a terminal, and clears it before the answer" {
	on_terminal "'$REC_TRACE' report - <slow.nettrace"
	wait_until feed_until_progress
	finish_feeding
	assert_holds screen '\r\x1b\[KOpening standard input: [\d.]+ KB\r\x1b\[K'
	assert_holds screen '\r\x1b\[K(?!Opening|Reading)[A-Z][^\x1b]*$'
}

@test "piped output has no progress, nor has the terminal beside it" {
	on_terminal "'$REC_TRACE' report - <slow.nettrace | cat"
	feed
	sleep 0.7
	finish_feeding
	assert_holds screen 'native!spin'
	assert_lacks screen 'Opening|\x1b'
}
