#!/usr/bin/env bats
# The default transport loses nothing that the stream would deliver, and uses user_events for all that fits.

load guest
load ../e2e/runtimes

@test "default transport: every event comes once, past 8 KB, a full ring and threads that have ended" {
	guest_results backup_stream
	assert_events app 'named("Crowd/Tick") | map(.fields.number) | sort == [range(40), range(1000; 1007), range(2000; 3500)]'
	assert_events app 'named("Crowd/Tick") | map(select(.fields.number | . >= 1000 and . < 2000).fields.text | length)
		== [5000, 10, 10, 10, 4083, 4084, 32000]'
	assert_holds trace.log 'user_events dropped \d{3,} \.NET events that the stream then delivered'
	assert_lacks trace.log restarted
}

@test "default transport: what fits has native frames, and the rest managed ones" {
	guest_results backup_stream
	assert_events app 'named("Crowd/Tick") | map(select(.fields.number | . < 40 or . > 1000 and . < 1005 or . == 2000))
		| length == 45 and within("libcoreclr")'
	assert_events app 'named("Crowd/Tick") | map(select(.fields.number | . == 1000 or . == 1005 or . == 3499))
		| length == 3 and within("^[^;]*Program.Main.*Crowd.Write")'
}

@test "default transport: only events of over 64 KB are lost, and they are counted" {
	guest_results backup_stream
	assert_holds trace.log '^Lost: +(at least )?2 '
	assert_holds trace.log 'because they were over 64 KB'
}

@test "default transport: an application that dies keeps its last events, unless they are large" {
	guest_results backup_stream
	cd death
	view events trace RecTrace-Crowd/Tick | assert_json 'map(.fields.number) == [range(50)]' --slurp
	assert_holds trace.log 'events of over 8 KB may be missing'
}

@test "user_events alone admits that large events go uncounted" {
	guest_results lost_metadata
	assert_holds trace.log '^Lost: +at least'
	assert_holds trace.log 'user_events dropped them uncounted'
}
