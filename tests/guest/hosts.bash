# shellcheck shell=bash
# Checks of the jobs hotplug and overlay, for each kernel that runs them.
# shellcheck source=tests/e2e/waits.bash
. "$ROOT/tests/e2e/waits.bash"

# assert_plugins_are_named NAME: their files were mapped on CPU 1, and were soon gone again.
assert_plugins_are_named() {
	assert_samples "$1" '!main;.*!run_plugin;libfirst[^;]*!plugin_enter;libfirst[^;]*!first_work'
	assert_samples "$1" '!main;.*!run_plugin;libsecond[^;]*!plugin_enter;libsecond[^;]*!second_work'
}

# assert_cpu_recovered SAMPLER
assert_cpu_recovered() {
	assert_holds "$1.log" "CPU samples \($1\)"
	assert_plugins_are_named "$1"
	view events "$1" syscalls/sys_enter_pwrite64 | assert_json 'map(.fields.pos) == [range(25), range(25)]' --slurp
	assert_waits "$1" 'at("!be_released;[^;]*!block_in_sleep") | length >= 20'
	[ "$(grep -cP '^(Note:)? +CPU 1 came online, and what ran there (between|before) ' "$1.log")" = 2 ] || fail "$(<"$1.log")"
}

assert_overlay_files_are_named() {
	assert_share 99 root '!link30' '!_start;libc.*!main;.*!link01;'
	assert_samples root '!main;.*!run_plugin;written[^;]*!plugin_enter;written[^;]*!second_work'
	assert_samples volume '!main;.*!run_plugin;libfirst[^;]*!plugin_enter;libfirst[^;]*!first_work'
}
