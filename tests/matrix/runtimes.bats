#!/usr/bin/env bats
# The runtimes that the tier `dotnet` tests only briefly, or not at all.

load ../e2e/harness
load ../e2e/runtime_cell
load ../e2e/store

setup() {
	needs_recording
}

@test ".NET 8 on musl has a command's stacks, lines and events, and calls" {
	assert_command_and_calls_on 8-musl
}

@test ".NET 11 on musl has a command's stacks, lines and events, and calls" {
	assert_command_and_calls_on 11-musl
}

@test ".NET 11 has a shop's findings, requests and leak" {
	assert_shop_on 11
}

@test ".NET 10 on musl has a shop's findings, requests and leak" {
	assert_shop_on 10-musl
}

@test ".NET 8 on musl has a shop's findings, requests and leak" {
	assert_shop_on 8-musl
}

@test ".NET 11 on musl has a shop's findings, requests and leak" {
	assert_shop_on 11-musl
}
