#!/usr/bin/env bats
# The program of `make static` needs nothing of the machine but its kernel.
# shellcheck disable=SC2016 # COMMAND and dpkg-query expand their own variables.

load harness
load roots
load runtime_cell

setup() {
	needs_recording
	needs_dotnet 10
	needs_static
}

record_from_empty_root() {
	furnish_root
	start_app app "$DOTNET" "$WORKLOAD_DLL"
	printf '\xff\xfe' >options
	echo '--profile triage --sampler bpf' | iconv -t UTF-16LE >>options
	start_recorder trace @options --pid "${APP_PID[app]}"
	tell app "split 500" "throw 5"
	stop_recorder
}

@test "from a root without libraries, /etc, /dev, /tmp or tracefs, it records and diagnoses a .NET app" {
	isolated record_from_empty_root
	REC_TRACE=$STATIC assert_whole_recording
	assert_holds trace.log 'Diagnosis'
}

@test "in a root with musl alone, it records a .NET command" {
	needs_slow_build
	needs_dotnet 10-musl
	install -D /lib/ld-musl-x86_64.so.1 root/lib/ld-musl-x86_64.so.1
	isolated record_command_in_root "${DOTNET%/*}" dotnet
	REC_TRACE=$STATIC assert_whole_recording
}

# as_caller NAME UID: leaves in NAME.json what COMMAND is under that user's sudo.
as_caller() {
	SUDO_UID=$2 SUDO_GID=$2 REC_TRACE=$STATIC record "$1" --profile cpu-sampling -- \
		sh -c 'echo "$USER:$HOME:$(id -u):$(id -G)"'
}

# The machine's getent reads the files, a stand-in answers as it would for a directory's user, and then there is none.
run_as_callers() {
	echo 'alice:x:4242:4242::/home/alice:/bin/sh' >passwd
	printf '%s\n' 'others:x:76:alice2' 'staff:x:77:bob,alice' >group
	mount --bind passwd /etc/passwd
	mount --bind group /etc/group
	as_caller getent 4242
	cat >getent <<-'END'
		#!/bin/sh
		[ "$*" != 'passwd 4343' ] || echo 'carol 2:*:4343:4343::/home/carol:/bin/sh'
		[ "$*" != 'initgroups carol 2' ] || echo 'carol 2               88 4343 89'
	END
	chmod +x getent
	mount --bind getent /usr/bin/getent
	as_caller directory 4343
	chmod -x getent
	as_caller files 4242
}

@test "under sudo, COMMAND has its caller's name, home and groups, from getent or from /etc" {
	isolated run_as_callers
	[ "$(<getent.json)" = 'alice:/home/alice:4242:4242 77' ]
	[ "$(<directory.json)" = 'carol 2:/home/carol:4343:4343 88 89' ]
	[ "$(<files.json)" = 'alice:/home/alice:4242:4242 77' ]
}

@test "it says that it cannot download, in --version and when it is asked to" {
	local place traces=("$ROOT"/tests/fixtures/*.nettrace)
	"$STATIC" --version >version
	assert_holds version 'cannot download symbols'
	for place in http://127.0.0.1:1 debuginfod; do
		DEBUGINFOD_URLS=http://127.0.0.1:1 run "$STATIC" report "${traces[0]}" --symbols $place
		((status))
		[[ $output == *'linked statically, and cannot download symbols'*'Give --symbols a folder'* ]]
	done
}

@test "it carries the notices of each library that it links, and the LGPL" {
	needs_slow_build
	local source
	"$STATIC" --licenses >notices
	ldd "$BUILD/rec-trace" | grep -oP '=> /.*/\K\S+' | sed "s|^|*/$(cc -dumpmachine)/|" | xargs dpkg-query --search |
		sed 's/: .*//' | xargs dpkg-query --show --showformat='${source:Package}\n' >sources
	assert_holds sources elfutils
	sed -i '/^bzip2$/d' sources # Only parts of libdw that are not linked use it.
	while read -r source; do
		assert_holds notices "^======== $source [0-9]"
	done <sources
	assert_holds notices '^======== libiberty '
	assert_holds notices '^ +Version 2\.1, February 1999'
	assert_holds notices 'This version of the GNU Lesser General Public License incorporates'
}
