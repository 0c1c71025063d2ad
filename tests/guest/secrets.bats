#!/usr/bin/env bats
# What depends on an event's payload and stack holds through user_events too.

load guest
load ../e2e/postgres
load ../e2e/throws

@test "no secret comes through user_events" {
	guest_results secrets
	assert_no_secrets trace.nettrace
	"$REC_TRACE" events trace.nettrace >events.txt
	assert_holds events.txt 'Request/Start .*"/orders/7\?\*"'
	assert_holds events.txt 'Activity1/Start .*where pin = N\? or id = @id'
}

@test "a throw counts once through user_events, in the method that threw" {
	guest_results secrets
	assert_throws trace.nettrace "$(jq .pid app.json)" 4 true
	assert_rethrows trace.nettrace "$(jq .pid app.json)" 4 10
}
