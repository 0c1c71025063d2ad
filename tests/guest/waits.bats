#!/usr/bin/env bats
# Waits on a kernel where they need a kprobe.

load guest
load ../e2e/waits

@test "waits have whole stacks and wakers through the kprobe" {
	guest_results waits
	assert_libc_waits_are_explained libc
}

@test "a deadlock is visible on this kernel too" {
	guest_results waits
	assert_hang_is_visible hang
}
