#!/usr/bin/env bats
# Under a real sudo, for a user who exists only in the test's own /etc.
# shellcheck disable=SC2016 # The inner shells expand their own variables.

load ../e2e/harness
load ../e2e/runtimes
load ../e2e/engines

setup() {
	needs sudo script
	needs_recording
	needs_dotnet 10
	needs_cgroups 2
}

teardown() {
	remove_host_groups
}

add_user() {
	make_etc_private
	share_programs
	echo 'oncall:x:4321:4321::/mnt/home:/bin/sh' >>/etc/passwd
	echo 'oncall:*:19000::::::' >>/etc/shadow
	printf 'oncall:x:4321:\npagers:x:4322:oncall\n' >>/etc/group
	printf 'Defaults env_reset, use_pty, !fqdn, !syslog\noncall ALL=(ALL) NOPASSWD:SETENV: ALL\n' >/etc/sudoers
	install -d -o oncall /mnt/home
}

# at_terminal LINE: the user's shell runs it on a terminal, whose keys come from standard input.
at_terminal() {
	become env --chdir=/mnt/home setpriv --reuid=oncall --regid=oncall --init-groups --reset-env \
		script --quiet --return --flush --command "$1" /dev/null
}

use_sudo() {
	add_user
	mkfifo /run/keys
	local keys
	exec {keys}<>/run/keys
	echo 'id -un; id -Gn; echo "$HOME $USER $LOGNAME $SHELL $KEPT"; echo reopened >/dev/stderr; touch made' >/mnt/who
	(at_terminal 'sudo KEPT=kept /mnt/rec-trace -o who.nettrace -- sh /mnt/who') <&"$keys" | tr -d '\r' >who.log

	at_terminal "exec sudo /mnt/rec-trace -o trace.nettrace -- $DOTNET /mnt/workload.dll 'split 300' 'split 60000'" \
		<&"$keys" >trace.log &
	wait_until grep -q cpuMs trace.log || fail "$(ps -eo pid,ppid,pgid,tpgid,stat,time,wchan:20,args)"
	printf '\003' >&"$keys"
	wait_until has_ended $!
	wait $! || echo $? >trace.status
	pgrep --uid oncall --list-full >survivors || true

	start_app app "$DOTNET" /mnt/workload.dll
	at_terminal "exec sudo /mnt/rec-trace -o attached.nettrace --pid ${APP_PID[app]}" <&"$keys" >attached.log &
	wait_until grep -qs 'Recording started' attached.log
	tell app "split 200"
	printf '\003' >&"$keys"
	wait $!
	cp -a /mnt/home/* .
}

@test "the trace belongs to the caller, and COMMAND runs as the caller" {
	once on_host 2 use_sudo
	[ "$(stat -c '%u:%g %a' who.nettrace trace.nettrace attached.nettrace | uniq)" = '4321:4321 600' ]
	[ "$(stat -c %u:%g made)" = 4321:4321 ]
	assert_holds who.log '^oncall pagers$'
	assert_holds who.log '^/mnt/home oncall oncall /bin/sh kept$'
}

@test "COMMAND can open the terminal that sudo made" {
	once on_host 2 use_sudo
	assert_holds who.log '^reopened$'
}

@test "one Ctrl-C ends COMMAND and the recording, and the trace is whole" {
	once on_host 2 use_sudo
	assert_holds trace.status '^130$'
	[ ! -s survivors ] || fail "still running: $(<survivors)"
	assert_sound trace
	assert_samples trace '!__libc_start_main;.*Program\.Main.*Split\.Heavy'
}

@test "one Ctrl-C ends the recording of a running process" {
	once on_host 2 use_sudo
	assert_sound attached
	assert_samples attached '!__libc_start_main;.*Program\.Main.*Split\.Heavy'
}
