#!/usr/bin/env bats
# --symbols and symbolize: debug files from folders, from a symbol server of our own, and from a real debuginfod.
# shellcheck disable=SC2016 # jq expands its own variables.

load harness

export SOURCE=$ROOT/tests/workloads/inlined.c PROJECT=$ROOT/tests/workloads/lines

setup() {
	needs_recording
	needs_dotnet 10
	needs gcc python3
	JITTED=$("$ROOT/tests/build-dotnet" "$PROJECT")
	export JITTED
	once record_stripped
	export RECORDED=$PWD TRACE=$PWD/trace.nettrace
	ID=$(readelf --notes full/program | awk '/Build ID/ { print $3 }')
	export ID
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	[ -z "${SERVER_PID:-}" ] || kill "$SERVER_PID"
}

# Both programs are gone when the trace is read. They have one pid, one after the other.
record_stripped() {
	mkdir full app
	gcc -O2 -g -Wl,--build-id "$SOURCE" -o full/program
	objcopy --only-keep-debug full/program program.debug
	strip full/program -o program.stripped
	cp program.stripped app/program
	cp "$JITTED"/lines.{dll,runtimeconfig.json} app
	record trace -- sh -c 'app/program; exec "$DOTNET" "$PWD/app/lines.dll" "work 200"'
	rm -r app
}

# The tests' own tools keep their cache.
rec-trace() {
	XDG_CACHE_HOME=$PWD/cache HOME=$PWD "$REC_TRACE" "$@"
}

# hottest PROCESS MODULE [OPTION...]: the function and the line with the most samples. Standard error goes to `said`.
hottest() {
	rec-trace report "$TRACE" --process "$1" --lines --json "${@:3}" 2>said |
		jq --raw-output --arg name "$2" 'first(.byLine[] | select(.module == $name)) | "\(.function) \(.line)"'
}

assert_native() {
	local found
	found=$(hottest program program "$@")
	[ "$found" = "inner $(grep -n '// hot$' "$SOURCE" | cut -d : -f 1)" ] || fail "with $*: $found. $(<said)"
}

assert_no_native() {
	local found
	found=$(hottest program program "$@")
	[[ $found == *' null' && $found != outer* ]] || fail "with $*: $found"
}

assert_managed() {
	local found
	found=$(hottest "${DOTNET_PROCESS:-dotnet}" lines "$@")
	[[ $(sed -n "${found##* }p" "$PROJECT/Lines.cs") == *'// hot '* ]] || fail "with $*: $found. $(<said)"
}

assert_no_managed() {
	local found
	found=$(hottest dotnet lines "$@")
	[[ $found == *' null' ]] || fail "with $*: $found"
}

# The key is made of the id in the PDB itself, which starts its #Pdb stream.
pdb_key() {
	python3 - "$JITTED/lines.pdb" <<-'EOF'
		import sys, uuid
		pdb = open(sys.argv[1], "rb").read()
		start = int.from_bytes(pdb[pdb.index(b"#Pdb") - 8 :][:4], "little")
		print(f"lines.pdb/{uuid.UUID(bytes_le=pdb[start : start + 16]).hex}FFFFFFFF/lines.pdb")
	EOF
}

fill_store() {
	install -D "$RECORDED/program.debug" "store/_.debug/elf-buildid-sym-$ID/_.debug"
	install -D "$JITTED/lines.pdb" "store/$(pdb_key)"
}

# start_server [CERTIFICATE]: sets HOST and URL.
start_server() {
	fill_store
	touch requests
	python3 "$ROOT/tests/e2e/symbol_server.py" store "$@" 3>&- &
	SERVER_PID=$!
	wait_until test -f port
	HOST=127.0.0.1:$(<port)
	URL=http://$HOST
}

# For libdebuginfod, which asks only in its own way.
serve_as_debuginfod() {
	install -D "$RECORDED/program.debug" "store/buildid/$ID/debuginfo"
}

assert_nothing_cached() {
	find cache -type f \( -path '*/symbols/*' -size +0 -o -path "*/$ID/*" \) | diff /dev/null -
}

@test "a folder gives names and lines, whatever its layout" {
	assert_no_native
	assert_no_managed
	fill_store
	install -D "$RECORDED/program.debug" "by-id/.build-id/${ID:0:2}/${ID:2}.debug"
	install -D "$RECORDED/program.debug" publish/program.dbg
	install "$RECORDED/program.stripped" publish/program
	install -D "$RECORDED/program.debug" 'tree/a b/c/renamed'
	install -D "$JITTED/lines.pdb" tree/bin/Release/Lines.PDB
	install -D "${WORKLOAD_DLL%.dll}.pdb" tree/bin/Debug/lines.pdb
	mkfifo tree/program.debug tree/lines.pdb
	ln -s .. tree/bin/up
	for folder in store by-id publish tree "$RECORDED/full" "$RECORDED/program.debug"; do
		assert_native --symbols "$folder"
	done
	cp "$JITTED/lines.pdb" download
	for folder in store tree "$JITTED" download; do
		assert_managed --symbols by-id --symbols "$folder"
		diff /dev/null said
	done
	rec-trace events "$TRACE" --stacks --symbols store >listing
	assert_holds listing 'at program!outer'
	rec-trace convert "$TRACE" --format folded --output folded --symbols store
	assert_holds folded 'program!outer'
}

@test "an assembly in a folder gives the PDB that it holds" {
	needs_slow_build
	local built
	built=$("$ROOT/tests/build-dotnet" "$PROJECT" -p:DebugType=embedded)
	cp -r "$built" app
	DOTNET_EnableEventPipe=1 DOTNET_EventPipeOutputPath=runtime.nettrace \
		DOTNET_EventPipeConfig=Microsoft-DotNETCore-SampleProfiler:0:5 "$DOTNET" app/lines.dll 'work 200'
	mv app moved
	rec-trace report runtime.nettrace --lines --json | assert_json '.byLine | all(.line == null)'
	rec-trace report runtime.nettrace --lines --json --symbols moved |
		assert_json '.byLine | any(.line and (.file | endswith("Lines.cs")))'
}

@test "files of another build, and damaged ones, are refused with a warning, and info says why" {
	install -D "$NATIVE" other/program.dbg
	install "${WORKLOAD_DLL%.dll}.pdb" other/lines.pdb
	assert_no_native --symbols other
	assert_holds said '^rec-trace: warning: other/program.dbg is of another build'
	assert_no_managed --symbols other
	assert_holds said '^rec-trace: warning: other/lines.pdb is of another build'
	rec-trace info "$TRACE" --symbols other --json >info.json
	assert_holds info.json 'lines.pdb is not in other; other/lines.pdb is of another build'
	head -c 3000 "$RECORDED/program.debug" >other/program.dbg
	assert_no_native --symbols other
	assert_holds said 'other/program.dbg is damaged or cut short'
}

@test "a URL without a host is refused" {
	run unshare --net "$REC_TRACE" report "$TRACE" --lines --symbols https://
	[ "$status" = 3 ]
	[[ $output == *'without a host'* ]]
}

@test "a symbol server gives both kinds of file, through redirects, and is asked for each once" {
	start_server
	assert_native --symbols "$URL/empty" --symbols "$URL/moved/"
	assert_holds said "^Downloaded the symbols of program \(.*\) from $URL/moved/$"
	assert_managed --symbols "$URL/nuget"
	assert_holds requests "^/nuget/$(pdb_key) SHA256:[0-9a-f]{64}$"
	mv requests earlier
	assert_native --symbols "$URL/empty" --symbols "$URL/moved/"
	assert_managed --symbols "$URL/nuget"
	[ ! -e requests ]
	assert_no_native # The cache is a part of the servers.
	assert_native --symbols cache/rec-trace/symbols
}

@test "a missing file is asked for again later, a damaged one at once, and an unused one is deleted" {
	start_server
	mv store hidden
	assert_no_native --symbols "$URL/plain"
	diff /dev/null said
	mv hidden store
	assert_no_native --symbols "$URL/plain"
	touch --date '11 minutes ago' cache/rec-trace/symbols/.absent/*
	assert_native --symbols "$URL/plain"
	truncate --size 2000 cache/rec-trace/symbols/_.debug/*"$ID"/_.debug
	install -D /dev/null cache/rec-trace/symbols/old.pdb/1/old.pdb
	touch --date '31 days ago' cache/rec-trace/symbols/old.pdb/1/old.pdb
	assert_native --symbols "$URL/plain"
	[ ! -e cache/rec-trace/symbols/old.pdb/1/old.pdb ]
}

@test "a cache that cannot be written costs only a warning" {
	start_server
	touch cache
	assert_native --symbols "$URL/plain"
	assert_holds said 'downloads cannot be kept in'
}

@test "a bad reply gives a warning and a report without it, and stays out of the cache" {
	start_server
	local case
	for case in 'failing:the status 500' 'page:is no ELF file' 'other:is of another build' 'half:damaged or cut short' \
		'cut:partial file' 'huge:larger than' 'endless:larger than' 'circle:redirects' 'local:protocol that is not allowed'; do
		DEBUGINFOD_MAXSIZE=20000000 assert_no_native --symbols "$URL/${case%%:*}"
		assert_holds said "^rec-trace: warning: cannot get the symbols of program from $URL/.*${case#*:}"
	done
	assert_no_managed --symbols "$URL/half"
	assert_holds said 'symbols of lines.pdb from .* is damaged'
	DEBUGINFOD_TIMEOUT=1 assert_no_native --symbols "$URL/slow"
	assert_holds said 'stalled for .* It is not asked for other files'
	assert_nothing_cached
	assert_native --symbols "$URL/failing" --symbols "$URL/plain"
}

@test "a server that keeps failing is given up, but not a bucket that forbids what it lacks" {
	start_server
	assert_no_managed --symbols "$URL/down"
	(($(grep -c warning said) == 3 && $(wc -l <requests) == 3))
	assert_managed --symbols "$URL/bucket"
	(($(grep -c 'status 403' said) == 1 && $(grep -c /bucket/_.debug requests) > 3))
}

@test "the same holds through libdebuginfod" {
	start_server
	serve_as_debuginfod
	local case
	for case in 'other:is of another build' 'cut:broke off' 'endless:larger than'; do
		DEBUGINFOD_MAXSIZE=20000000 DEBUGINFOD_URLS=$URL/${case%%:*} assert_no_native --symbols debuginfod
		assert_holds said "symbols of program from DEBUGINFOD_URLS: .*${case#*:}"
		assert_nothing_cached
	done
	DEBUGINFOD_CACHE_PATH=$PWD/no/folder DEBUGINFOD_URLS=$URL/plain assert_no_native --symbols debuginfod
	assert_holds said 'its cache cannot be made'
	DEBUGINFOD_URLS=$URL/plain assert_native --symbols debuginfod
}

@test "Ctrl-C ends a download, and leaves no part of a file" {
	start_server
	serve_as_debuginfod
	local place status
	for place in "$URL/slow" debuginfod; do
		rm -f is-slow
		echo earlier >out.nettrace
		XDG_CACHE_HOME=$PWD/cache HOME=$PWD DEBUGINFOD_URLS=$URL/slow \
			become "$REC_TRACE" symbolize "$TRACE" --symbols "$place" -o out.nettrace &
		wait_until test -f is-slow
		kill -INT $!
		status=0
		wait $! || status=$?
		((status == 130))
		assert_nothing_cached
		[ "$(cat out.nettrace*)" = earlier ]
	done
}

@test "a terminal shows the progress" {
	needs script
	start_server
	XDG_CACHE_HOME=$PWD/cache DEBUGINFOD_MAXTIME=1 \
		script --quiet --command "'$REC_TRACE' report '$TRACE' -p program --symbols $URL/slow" screen </dev/null
	assert_holds screen "program: [0-9.]+ \w+ of [0-9.]+ \w+ from $URL/slow"
	assert_holds screen 'took more than'
}

@test "credentials reach the server, and are never shown or stored" {
	start_server
	assert_no_native --symbols "http://ann:hunter3@$HOST/private?sig=s3cret"
	assert_holds said "from $URL/private: it answers with the status 401"
	mv said shown
	assert_native --symbols "http://ann:hunter2@$HOST/private?sig=s3cret"
	{
		cat said
		rec-trace info "$TRACE" --symbols "http://ann:hunter2@$HOST/private?sig=s3cret"
		rec-trace info "$TRACE" --symbols "htp://ann:hunter2@$HOST/private" || [ $? = 3 ]
		rec-trace info "$TRACE" "http://ann:hunter2@$HOST/private" || [ $? = 3 ]
		find cache -print -type f -exec cat {} +
	} &>>shown
	assert_lacks shown 'hunter|s3cret'
}

@test "a proxy is used, and a certificate is checked" {
	needs openssl
	start_server
	http_proxy=$URL assert_native --symbols "$URL/plain"
	assert_holds requests "^$URL/plain/_.debug/"
	kill "$SERVER_PID"
	rm -r port cache
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem
	cat key.pem certificate.pem >both.pem
	start_server both.pem
	assert_no_native --symbols "https://$HOST/plain"
	assert_holds said 'certificate.* It is not asked for other files'
	CURL_CA_BUNDLE=certificate.pem assert_native --symbols "https://$HOST/plain"
}

@test "nothing is fetched, and neither library is loaded, unless that is asked for" {
	start_server
	export DEBUGINFOD_URLS=$URL/plain
	LD_DEBUG=files rec-trace report "$TRACE" --lines --symbols store 2>loaded >/dev/null
	assert_lacks loaded 'libcurl|libdebuginfod'
	assert_no_native
	diff /dev/null requests
}

hide_libraries() {
	local library
	for library in $(ldconfig -p | awk '/libcurl(-gnutls)?\.so\.4 / { print $NF }'); do
		mount --bind /dev/null "$library"
	done
	rec-trace info "$TRACE" --symbols "$URL/plain" 2>said || echo $? >status
}

@test "without libcurl, the message names its package" {
	start_server
	URL=$URL isolated hide_libraries
	[ "$(<status)" = 4 ]
	assert_holds said 'Install the package libcurl4'
}

# debuginfod listens on every address, so it gets a network of its own.
ask_debuginfod() {
	ip link set lo up
	URL=http://127.0.0.1:8002
	assert_no_native --symbols $URL
	assert_holds said "connect to server. It is not asked for other files"
	debuginfod --port 8002 --database "$PWD/index" --concurrency 1 --scan-file-dir "$RECORDED/full" &>debuginfod.log &
	DEBUGINFOD_URLS=$URL wait_until is_indexed
	DEBUGINFOD_URLS=$URL assert_native --symbols debuginfod
	assert_holds said '^Downloaded the symbols of program .* from DEBUGINFOD_URLS$'
	DEBUGINFOD_URLS=$URL assert_no_managed --symbols debuginfod
	diff /dev/null said
	rm -r cache
	assert_native --symbols $URL
	assert_lacks said warning
	assert_no_managed --symbols $URL
	diff /dev/null said
	rm -r cache
	DEBUGINFOD_URLS=$URL rec-trace symbolize "$TRACE" -o copy.nettrace
	TRACE=copy.nettrace assert_native
}

is_indexed() {
	rm -rf probe
	DEBUGINFOD_CACHE_PATH=$PWD/probe debuginfod-find debuginfo "$ID" &>/dev/null
}

in_own_network() {
	unshare --net --pid --fork --kill-child --mount-proc bash -c "$(declare -f); set -eo pipefail; $1" 3>&-
}

@test "a real debuginfod serves through DEBUGINFOD_URLS, and by its URL" {
	needs debuginfod debuginfod-find ip
	in_own_network ask_debuginfod
}

@test "symbolize gives TraceEvent the names, and keeps all that it saw" {
	fill_store
	cp "$TRACE" trace.nettrace
	rec-trace symbolize trace.nettrace --symbols store -o copy.nettrace
	cmp "$TRACE" trace.nettrace
	assert_no_samples trace 'program!outer'
	assert_share 90 copy '^program\t' 'program!main;program!outer'
	TRACEEVENT=3.1.23 assert_share 90 copy '^program\t' 'program!main;program!outer'
	for name in trace copy; do
		view events $name | jq --compact-output 'del(.frames)' |
			grep -vP '"name":"(ProcessSymbol|MethodLines|NativeLines)"' >$name.events
	done
	diff trace.events copy.events
}

@test "the verbs need no --symbols for the copy, and a copy of that adds nothing" {
	fill_store
	rec-trace symbolize - --symbols store <"$TRACE" >copy.nettrace
	TRACE=copy.nettrace assert_native
	TRACE=copy.nettrace assert_managed
	rec-trace events "$TRACE" --stacks --json --symbols store >expected
	rec-trace events copy.nettrace --stacks --json | diff expected -
	rec-trace symbolize copy.nettrace --symbols store 2>said
	assert_holds said '^Nothing was added'
	cmp copy.nettrace copy.symbolized.nettrace
}

@test "symbolize never destroys its input, or a file whose name it chose" {
	cp "$TRACE" trace.nettrace
	ln trace.nettrace linked
	run rec-trace symbolize trace.nettrace -o linked
	[[ $status == 3 && $output == *'the output is the trace itself'* ]]
	echo earlier >trace.symbolized.nettrace
	rec-trace symbolize trace.nettrace
	[ "$(<trace.symbolized.nettrace)" = earlier ]
	rec-trace info trace-2.symbolized.nettrace
	run rec-trace symbolize trace.nettrace -o /dev/full
	[[ $status == 1 && $output == *'No space left'* ]]
	cmp "$TRACE" trace.nettrace
}

@test "added rows change no event, gap or loss: of 0.1.0, of collect-linux, or in a trace that is cut short" {
	cp "$ROOT"/tests/fixtures/{loss,killed,version-6}.nettrace .
	xz --decompress --stdout "$ROOT/tests/fixtures/collect-linux.nettrace.xz" >other.nettrace
	head -c -100 "$TRACE" >short.nettrace
	for name in loss killed version-6 other short; do
		"$BUILD/drivers/splice" $name.nettrace 7 >$name-copy.nettrace
		rec-trace events $name.nettrace --all --stacks --json >expected
		rec-trace events $name-copy.nettrace --all --stacks --json >actual
		(($(grep -c '"spliced"' actual) == ($(wc -l <expected) + 6) / 7))
		grep -v '"spliced"' actual | cmp expected -
		rec-trace info $name.nettrace --json | jq '[.lost, .gaps, (.warnings | length)]' >expected
		rec-trace info $name-copy.nettrace --json | jq '[.lost, .gaps, (.warnings | length)]' | diff expected -
	done
	for name in loss other; do
		view stats $name-copy | assert_json '.lost == $before.lost and .events["RecTrace/Trigger"] > 0 and
			(.events | del(.["RecTrace/Trigger"])) == $before.events' --argjson before "$(view stats $name)"
	done
}
