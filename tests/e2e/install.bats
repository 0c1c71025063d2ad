#!/usr/bin/env bats
# Installed from the package or from a clone, away from the checkout, rec-trace records. Nothing touches the machine.

load harness

setup() {
	needs_recording
	needs scdoc
}

make_here() {
	MAKEFLAGS='' make -s -C "$ROOT" BUILD="$BUILD" "$@"
}

build_package() {
	mkdir built
	cp "$REC_TRACE" built
	BUILD=$PWD/built make_here --old-file="$PWD/built/rec-trace" deb
}

# Installs the package into ./root with dpkg, which checks its dependencies against a copy of the machine's list.
install_package() {
	build_package
	mkdir -p root/var/lib/dpkg/{info,updates}
	cp /var/lib/dpkg/status root/var/lib/dpkg
	cp /var/lib/dpkg/info/format root/var/lib/dpkg/info
	dpkg_in_root --install built/rec-trace_*.deb
}

dpkg_in_root() {
	PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD/root" --log=dpkg.log --force-script-chrootless "$@" 2>dpkg.errors ||
		fail "dpkg $*: $(tail dpkg.errors)"
}

# record_with PROGRAM
record_with() {
	REC_TRACE=$1 record trace --on-cpu --sampler bpf -- "$NATIVE" "chain 200"
}

assert_recorded() {
	assert_share 99 trace '!link30' '!main;.*!link01;.*!link30;native!spin'
}

@test "the package installs, records, and leaves nothing when purged" {
	needs dpkg-shlibdeps
	install_package
	dpkg-deb --field built/*.deb Depends >depends
	assert_holds depends 'libbpf1.*libc6'
	[ "$(cd root && find etc usr ! -type d | LC_ALL=C sort | xargs)" = "etc/default/rec-trace usr/bin/rec-trace \
usr/lib/systemd/system/rec-trace.service usr/share/bash-completion/completions/rec-trace \
usr/share/doc/rec-trace/changelog.gz usr/share/doc/rec-trace/copyright usr/share/man/man1/rec-trace.1.gz" ]

	isolated record_with "$PWD/root/usr/bin/rec-trace"
	assert_recorded

	dpkg_in_root --purge rec-trace
	[ -z "$(find root -path root/var -prune -o ! -type d -print)" ]
}

@test "a warning is an error in CI with any compiler, and for a user only with gcc 12" {
	printf '#!/bin/sh\necho 99.1.0\n' >future-cc
	chmod +x future-cc
	local compile=(--dry-run --always-make CC="$PWD/future-cc" "$BUILD/release/base/file.o")
	(unset WERROR && make_here "${compile[@]}") >user
	assert_holds user ' -Wall '
	assert_lacks user ' -Werror '
	(eval "$(grep '^export ' "$ROOT/.ci/run")" && make_here "${compile[@]}") >ci
	assert_holds ci ' -Werror '
}

@test "lintian has no error or warning for the package" {
	needs_slow_build
	needs lintian
	build_package
	lintian --allow-root --no-override --fail-on error,warning built/*.deb
}

@test "a clone of the repository builds, installs, and records once the clone is gone" {
	needs git
	[ -e "$ROOT/.git" ] || missing "this is not a git checkout"
	git -c safe.directory='*' clone --quiet --depth 1 "file://$ROOT" clone
	env -u BUILD MAKEFLAGS='' make -s -j2 -C clone CFLAGS=-O0 PREFIX="$PWD/prefix" SYSCONFDIR="$PWD/etc" install
	rm -rf clone
	isolated record_with "$PWD/prefix/bin/rec-trace"
	assert_recorded
}

make_in_prefix() {
	make_here --old-file="$BUILD/rec-trace" PREFIX="$PWD/prefix" SYSCONFDIR="$PWD/etc" "$@"
}

@test "uninstall removes what install made, but edited settings outlive both" {
	make_in_prefix install
	[ -x prefix/bin/rec-trace ]
	make_in_prefix uninstall
	[ -z "$(find prefix etc ! -type d)" ]

	echo edited >etc/default/rec-trace
	make_in_prefix install
	make_in_prefix uninstall
	[ "$(<etc/default/rec-trace)" = edited ]
}

UNIT=prefix/lib/systemd/system/rec-trace.service

@test "systemd finds no fault in the unit" {
	needs systemd-analyze
	make_in_prefix install
	systemd-analyze verify --man=no "$PWD/$UNIT" >faults 2>&1 || fail "$(<faults)"
	[[ $(<faults) != *rec-trace* ]] || fail "$(<faults)"
}

unit_setting() {
	sed -n "s/^$1=//p" "$2"
}

# Does with the unit's lines what systemd would on start, reload and stop.
run_service() {
	# shellcheck source=packaging/rec-trace.default
	. "$(unit_setting EnvironmentFile "$1")"
	export STATE_DIRECTORY=$PWD/state
	mkdir state
	start_app app "$NATIVE"
	eval "become $(unit_setting ExecStart "$1") 2>service.log &"
	export MAINPID=$! RECORDER_PID=$!
	wait_for_recording service
	tell app "chain 500"
	eval "$(unit_setting ExecReload "$1")"
	wait_until compgen -G 'state/*.nettrace' >/dev/null
	tell app "split 500"
	stop_recorder TERM
}

@test "the service writes one dump on reload and another when stopped" {
	make_in_prefix install
	isolated run_service $UNIT
	local dumps
	mapfile -t dumps < <(find state -name '*.nettrace' -printf '%T@ %p\n' | sort -n | cut -d ' ' -f 2)
	[ ${#dumps[@]} = 2 ]
	assert_samples "${dumps[0]%.nettrace}" '!main;.*!link30'
	assert_samples "${dumps[1]%.nettrace}" '!main;.*!run_split'
}

verbs_in_help() {
	"$REC_TRACE" --help | tr '\n' ' ' | grep -oP 'Other verbs[^:]*:\K[^.]*' | tr -d ,
}

# options_in_help VERB
options_in_help() {
	"$REC_TRACE" "$1" --help | grep -P '^ {2,6}-' | grep -oP '(^ +|, )\K--?[a-zA-Z][a-z-]*(?=[,=[ ]|$)' || [ $? = 1 ]
}

@test "the man page has an entry for every verb and option of --help" {
	local verb word
	# Bold words in the lines that begin an entry.
	grep -P '^\*' "$ROOT/docs/rec-trace.1.scd" | grep -oP '\*\K[\w-]+(?=\*)' >entries
	for verb in record $(verbs_in_help); do
		options_in_help "$verb"
		echo "$verb"
	done >words
	assert_holds words '^convert$'
	assert_holds words '^--callers$'
	while read -r word; do
		grep -qx -- "$word" entries || fail "the man page lacks $word"
	done <words
}

# completions WORD...: what bash offers for the last word after `rec-trace`.
completions() {
	# shellcheck source=packaging/completion.bash
	. "$ROOT/packaging/completion.bash"
	local COMP_WORDS=("$REC_TRACE" "$@") COMP_CWORD=$#
	_rec_trace "$REC_TRACE" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

@test "completion offers every verb and long option of --help" {
	local verb
	[ "$(completions '')" = "$(echo record "$(verbs_in_help)" | xargs)" ]
	for verb in record $(verbs_in_help); do
		diff <(options_in_help "$verb" | grep -e --) <(completions "$verb" -- | tr ' ' '\n')
	done
}

@test "completion offers an option's values, and leaves paths to bash" {
	[ "$(completions --max-d)" = --max-dumps ]
	[ "$(completions --sampler '')" = "auto bpf perf" ]
	[ "$(completions convert --format = p)" = pprof ]
	[ "$(completions diff --format '')" = html ]
	[ "$(completions diff --per r)" = "run request" ]
	[ "$(completions heap --by '')" = "size count retained" ]
	[[ " $(completions -p '') " == *" $$ "* ]]
	[ "$(completions report -p '')" = "" ]
	[ "$(completions --profile cpu)" = cpu-sampling ]
	[ "$(completions -o -)" = "" ]
	[ "$(completions report '')" = "" ]
	[ "$(completions --on-cpu -- ls --on)" = "" ]
}
