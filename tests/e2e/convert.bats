#!/usr/bin/env bats
# rec-trace convert, judged by each format's own consumer. tests/drivers/write_story.c has the known answers.
# shellcheck disable=SC2016 # jq has variables of its own.

bats_require_minimum_version 1.5.0
load harness

CONSUMERS=$ROOT/tests/consumers
# The callers in the odd-names workload, from the root down. The recorder makes invalid UTF-8 into U+FFFD.
ODD_NAMES='["List<T>.Add(T)", "</script><script>alert(1)</script><!--", "a;b \"c\" \\d&amp; 7", "e\u001b[2J\n\ufffdf"]'
ODD_ESCAPED='e\x1b[2J\x0a�f'

setup() {
	needs jq
	cd "$BATS_TEST_TMPDIR" || return
}

needs_browser() {
	needs chromium node npm
	NODE_PATH=$("$CONSUMERS/install") || missing "speedscope cannot be had from npm"
	export NODE_PATH
}

# story NAME: writes NAME.nettrace.
story() {
	"$BUILD/drivers/write_story" "$1" >"$1.nettrace"
}

# convert NAME FORMAT [OPTION...]
convert() {
	"$REC_TRACE" convert "$1.nettrace" --format "${@:2}"
}

# slices NAME [OPTION...]: the timeline, as tests/consumers/slices.jq lists it.
slices() {
	convert "$1" chromium -o - "${@:2}" | jq -f "$CONSUMERS/slices.jq"
}

# The total of the folded lines on standard input that match a pattern.
folded_weight() {
	grep -P -- "$1" | awk '{ sum += $NF } END { printf "%.0f", sum }'
}

record_dotnet() {
	record app --profile cpu-sampling,gc-verbose --clrevents gc+exception -- \
		"$DOTNET" "$WORKLOAD_DLL" "split 800" "gc 3" "throw 5" "allocate 20"
}

collect_with_dotnet_trace() {
	"$DOTNET_TRACE" collect -o peer.nettrace -- "$DOTNET" "$WORKLOAD_DLL" "split 300" "gc 3"
}

record_odd_names() {
	record odd --format Folded -- "$WORKLOADS/odd-names"
}

once_dotnet() {
	needs_recording
	needs_dotnet
	once record_dotnet
}

once_odd_names() {
	needs_recording
	once record_odd_names
}

@test "a recording without CPU samples is converted by what it has" {
	needs_recording
	needs_dotnet
	isolated record gc --profile gc-collect --format folded -- "$DOTNET" "$WORKLOAD_DLL" "gc 3"
	assert_holds gc.log 'converting --metric GC/Triggered'
	[ "$(folded_weight 'RuntimeEvents\.Collect' <gc.folded)" = 3 ]
	isolated record own --providers '*RecTrace-Workload' --format folded -- "$DOTNET" "$WORKLOAD_DLL" "events 20"
	[ "$(folded_weight 'Events\.Emit' <own.folded)" = 20 ]
}

@test "a recording with nothing to convert says so, and is still good" {
	needs_recording
	isolated record idle --profile gc-collect --format html -- true
	assert_holds idle.log '^Not converted: idle\.nettrace: .*no CPU samples.*--on-cpu'
	[ ! -e idle.html ]
	run -3 convert idle html
}

@test "each format gets a private file beside the trace, by a name in any case" {
	mkdir there
	story timeline
	mv timeline.nettrace there/x.nettrace
	for format in Speedscope CHROMIUM pprof folded html; do
		convert there/x "$format"
	done
	diff <(LC_ALL=C stat -c '%n %a' there/x.[!n]*) - <<-END
		there/x.chromium.json 600
		there/x.folded 600
		there/x.html 600
		there/x.pb.gz 600
		there/x.speedscope.json 600
	END
}

@test "under sudo the file is the invoking user's, and a symlink is not followed" {
	needs_root
	story timeline
	echo precious >target
	ln -s target timeline.folded
	SUDO_UID=1234 SUDO_GID=1234 convert timeline folded -o timeline.folded
	[ "$(stat -c '%F %u %a' timeline.folded)" = "regular file 1234 600" ]
	[ "$(<target)" = precious ]
}

@test "the trace is never replaced, by whatever name" {
	story timeline
	cp timeline.nettrace original
	ln timeline.nettrace timeline.html
	run -3 convert timeline folded -o ./timeline.nettrace
	[[ $output == *"the trace itself"* ]]
	run -3 convert timeline html -o timeline.html
	convert timeline html
	run -3 bash -c '"$REC_TRACE" convert - --format folded -o timeline.nettrace <timeline.nettrace'
	run -3 bash -c '"$REC_TRACE" convert timeline.nettrace --format folded -o - >>timeline.nettrace'
	cmp original timeline.nettrace
}

@test "a name that convert chose replaces no file, and a name that was given does" {
	story timeline
	mkdir folder
	echo precious | tee timeline.pb.gz folder/timeline.folded >given
	run -0 convert timeline pprof
	[ "$output" = "Wrote timeline-2.pb.gz" ]
	run -0 convert timeline folded -o folder
	[ "$output" = "Wrote folder/timeline-2.folded" ]
	[ "$(cat timeline.pb.gz folder/timeline.folded)" = $'precious\nprecious' ]
	gzip --test timeline-2.pb.gz
	convert timeline folded -o given
	cmp given folder/timeline-2.folded
}

@test "a converted file and its folder are synced" {
	needs strace
	story timeline
	strace -y -e trace=fsync -o calls "$REC_TRACE" convert timeline.nettrace -f folded
	assert_holds calls 'fsync\(\d+<.*/timeline\.folded>\) += 0'
	assert_holds calls "fsync\(\d+<$PWD>\) += 0"
}

# Copies standard input, but not before the pipe is full.
read_late() {
	python3 -c 'import fcntl, shutil, struct, sys, termios, time
def held(): return struct.unpack("i", fcntl.ioctl(0, termios.FIONREAD, bytes(4)))[0]
deadline = time.monotonic() + 60
while held() < 60000 and time.monotonic() < deadline: time.sleep(0.01)
shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)'
}

without_blocking() {
	python3 -c 'import os, sys; os.set_blocking(1, False); os.execvp(sys.argv[1], sys.argv[1:])' "$@"
}

@test "a slow pipe gets all of the output, even one that does not block" {
	needs python3
	story forest
	for format in pprof folded; do
		convert forest "$format" -o whole
		convert forest "$format" -o /dev/fd/1 | read_late | cmp - whole
	done
	without_blocking "$REC_TRACE" convert forest.nettrace -f folded -o - | read_late | cmp - whole
	[ "$(without_blocking "$REC_TRACE" events forest.nettrace --time 0,5 | read_late | wc -l)" = 5000 ]
	echo first >log
	convert forest folded -o /dev/stdout >>log
	cat <(echo first) whole | cmp - log
}

@test "folded stacks hold 100,000 stacks, and one 1,000 deep" {
	story forest
	[ "$(convert forest folded -o - | wc -l)" = 100001 ]
}

@test "a signal in the middle of a conversion ends it, and leaves no file" {
	needs strace
	story forest
	mkdir out
	for signal in INT TERM HUP; do
		run env --default-signal strace -o calls -e trace=write -e inject="write:signal=$signal:when=2" \
			"$REC_TRACE" convert forest.nettrace -f chromium -o out
		assert_holds calls "killed by SIG$signal"
		[ "$(grep -c '^write' calls)" = 2 ]
		[ -z "$(ls -A out)" ]
	done
}

@test "--format is refused before recording if the trace cannot be read back" {
	mkfifo fifo
	for target in fifo /dev/null /dev/fd/1; do
		run -3 timeout -s KILL 60 "$REC_TRACE" -o "$target" --format folded -- touch ran
		[[ $output == *"--format reads the trace back"* ]]
	done
	[ ! -e ran ]
}

@test "no reader counts a sample twice, or takes waits for CPU time" {
	needs python3
	cp "$ROOT/tests/fixtures/samples.nettrace" "$ROOT/tests/fixtures/waits.nettrace" .
	# filtrace adds up all of a speedscope file's profiles.
	[ "$(convert samples speedscope -o - | jq '[.profiles[].weights[]] | add')" = \
		"$("$REC_TRACE" report samples.nettrace --json | jq .weight)" ]
	# Pyroscope takes a profile for CPU time if the name of any sample type holds "cpu".
	sample_types() {
		convert "$1" pprof -o - -m "$2" | python3 "$ROOT/tests/interface/decode_pprof.py" | grep '^types:'
	}
	[[ $(sample_types samples cpu) == *cpu* ]]
	for types in "$(sample_types waits off-cpu)" "$(sample_types samples Universal.Events/cpu)"; do
		[[ $types == *samples* && $types != *cpu* ]]
	done
}

@test "a conversion that fails says why, and leaves an earlier file as it was" {
	story timeline
	echo earlier >timeline.folded
	run -3 convert timeline folded -o timeline.folded --time 1ms,2ms
	[[ $output == *"no sample of cpu passes the filter"* ]]
	run -3 convert timeline folded --metric alloc
	[[ $output == *"--profile allocations"* ]]
	run -3 convert timeline speedscop
	[[ $output == *speedscope* ]]
	run -3 convert timeline svg
	[[ $output == *"Choose speedscope, "* ]]
	run -3 convert timeline chromium --metric cpu
	run -3 "$REC_TRACE" convert timeline.nettrace
	[[ $output == *--format* ]]
	for format in pprof chromium; do
		run -1 convert timeline "$format" -o /dev/full
		[[ $output == *"No space left"* ]]
	done
	[ "$(<timeline.folded)" = earlier ]
	[ "$(find . -type f -name '.rec-trace*' | wc -l)" = 0 ]
}

@test "folded stacks follow the metric and the filter, through pipes" {
	story timeline
	diff <("$BUILD/drivers/write_story" timeline | "$REC_TRACE" convert - --format folded) - <<-END
		shop (100);shop!main;Cart!Cart.Add() 8000000
		shop (100);shop!main;shop!work 3000000
		shop (100);shop!main;vmlinux!read 1000000
	END
	[ "$(convert timeline folded -o - --metric off-cpu --time 30ms,)" = "shop (100);shop!main;vmlinux!read;[disk] 10000000" ]
}

@test "the timeline has stacks that close at gaps, waits, GC pauses and activities" {
	story timeline
	diff <(slices timeline | jq -r '.[] | "\(.from)-\(.to) \(.cat) \(.name)"') - <<-END
		10-41 native shop!main
		10-16 managed Cart!Cart.Add()
		16-19 native shop!work
		19-41 kernel vmlinux!read
		19-40 wait wait: disk
		50-52 native shop!main
		50-52 managed Cart!Cart.Add()
		60-62 activity Shop/Request
		61-65 activity Shop/Request
		66-80 activity Shop/Request (unfinished)
		71-75 gc GC pause
	END
	convert timeline chromium -o - |
		assert_json '[.traceEvents[] | select(.ph == "M" and .tid == 100) | .args.name] | sort == ["front", "shop"]'
}

@test "events that came late have their place in the timeline" {
	story tangle
	diff <(slices tangle --thread back | jq -r '.[] | "\(.from)-\(.to) \(.name)"') - <<-END
		12-13 Cart!Cart.Add()
		20-23 shop!work
		25-30 Shop/Request
	END
}

@test "the timeline keeps a wait that outlasts the chosen time" {
	story timeline
	slices timeline --time 20ms,30ms |
		assert_json 'map(.name) == ["shop!main", "vmlinux!read", "wait: disk"] and all(.from == 20 and .to == 30)'
}

@test "a .NET timeline has the hot method, each collection and each exception" {
	once_dotnet
	slices app >slices.json
	assert_json 'map(select(.name == "GC pause" and .args.Reason == "Induced")) | length == 3' <slices.json
	assert_json 'map(select(.cat == "exception" and .name == "System.InvalidOperationException").args.ExceptionMessage) ==
		[range(5) | "planted \(.)"]' <slices.json
	head -n 1 app.json | assert_cpu_time "$(jq 'map(select(.name | test("Split.Heavy")) | .to - .from) | add' slices.json)" \
		"milliseconds in Heavy" .lapsMs.Heavy
}

@test "a trace from dotnet-trace has TraceEvent's times, in the report and in every format" {
	needs_recording
	needs_dotnet
	DOTNET_TRACE=$("$ROOT/tests/workloads/dotnet-trace") || missing "dotnet-trace cannot be had"
	export DOTNET_TRACE
	isolated collect_with_dotnet_trace
	slices peer | assert_json 'any(.name | test("Split.Heavy")) and
		(map(select(.name == "GC pause" and .args.Reason == "Induced")) | length == 3)'

	local expected_ms time
	expected_ms=$(view thread-stacks peer |
		jq -s 'map(select(.computer == "dotnet-trace" and (.stack | test("Split.Heavy"))).ms) | add')
	for time in \
		"$("$REC_TRACE" report peer.nettrace --json --callers Split.Heavy | jq '.callee.weight / 1e6')" \
		"$(convert peer folded -o - | folded_weight 'Split\.Heavy')e-6" \
		"$(slices peer | jq 'map(select(.name | test("Split.Heavy")) | .to - .from) | add')" \
		"$(convert peer speedscope -o - | jq '.shared.frames as $frames | [.profiles[] | [.samples, .weights] |
			transpose[] | select(any(.[0][]; $frames[.].name | test("Split.Heavy")))[1]] | add / 1e6')"; do
		assert_json '$expected > 50 and (. - $expected | fabs) < $expected / 100' --argjson expected "$expected_ms" <<<"$time"
	done
	convert peer pprof -o - | python3 "$ROOT/tests/interface/decode_pprof.py" >peer.txt
	assert_holds peer.txt '^types: samples/count wall/nanoseconds'
}

@test "folded stacks and pprof weigh what TraceEvent counts" {
	needs go
	once_dotnet
	assert_samples app 'Split\.Heavy'
	local heavy
	heavy=$(samples app 'Split\.Heavy')
	[ "$(convert app folded -o - | folded_weight 'Program\.Main.*Split\.Heavy')" = "${heavy}000000" ]
	convert app pprof
	go tool pprof -top -cum -unit ms app.pb.gz >top.txt
	assert_holds top.txt "Total samples = $(samples app)ms"
	assert_holds top.txt " ${heavy}ms +[\d.]+% +workload!Workload\.Split\.Heavy\("
	convert app pprof --metric exceptions -o app.pb.gz
	go tool pprof -top -cum -tagfocus kind=InvalidOperation app.pb.gz >top.txt
	assert_holds top.txt ' 5 +100% +workload!Workload\.RuntimeEvents\.Throw\(int32\)'
}

@test "speedscope opens its own format, folded stacks and the timeline, with the true shares" {
	needs_browser
	story timeline
	convert timeline speedscope
	convert timeline chromium
	convert timeline folded
	story tangle
	convert tangle chromium
	node "$CONSUMERS/speedscope.js" timeline.{speedscope.json,chromium.json,folded} tangle.chromium.json >seen.json
	assert_json '.errors == [] and .warnings == [] and all(.["timeline.speedscope.json", "timeline.folded"];
		.["Cart!Cart.Add()"].self == 67 and .["shop!work"].self == 25 and .["shop!main"].total == 100)' <seen.json
	assert_json '.["tangle.chromium.json"] | map_values(.total) ==
		{"Cart!Cart.Add()": 80, "shop!work": 20, "shop!main": 10}' <seen.json
	assert_json '.["timeline.chromium.json"] |
		.["Cart!Cart.Add()"].self == 24 and .["wait: disk {\"Kind\":\"disk\"}"].self == 64' <seen.json
	assert_json '.profiles[0] | .name == "shop (100): front (100)" and .weights == [6e6, 3e6, 1e6, 2e6]' \
		<timeline.speedscope.json
}

@test "the flame graph has one box for a run of frames that have neither name nor start" {
	cp "$ROOT/tests/fixtures/samples.nettrace" app.nettrace
	convert app folded
	grep -qF 'libcoreclr.so!?;libcoreclr.so!?' app.folded
	convert app html -o - | "$CONSUMERS/page_data" | assert_json '
		[.functions[.places.function[.nodes.place[]]].title == "libcoreclr.so!?"] as $unnamed |
		[.nodes.parentBefore | to_entries[] | select($unnamed[.key]) | $unnamed[.key - .value]] | all(not)'
}

# bats test_tags=sanitizers
@test "--format on a recording leaves the converted file beside the trace" {
	once_odd_names
	assert_holds odd.log 'odd\.folded'
	convert odd folded -o - | cmp - odd.folded
}

@test "odd names stay text in the timeline, in folded stacks and in pprof" {
	needs go
	once_odd_names
	slices odd | assert_json '$names - map(.name | ltrimstr("odd-names!")) == []' --argjson names "$ODD_NAMES"
	grep -qF 'List<T>.Add(T);odd-names!</script><script>alert(1)</script><!--;odd-names!a\x3bb "c" \d&amp\x3b 7;odd-names!'"$ODD_ESCAPED" odd.folded
	run -1 grep -avP '^[^[:cntrl:]]+ \d+$' odd.folded
	convert odd pprof
	go tool pprof -top odd.pb.gz >top.txt
	for name in 'List<T>.Add(T)' '</script><script>alert(1)</script><!--' 'a;b "c" \d&amp; 7' "$ODD_ESCAPED"; do
		grep -qF "odd-names!$name" top.txt
	done
}

@test "odd names stay text in speedscope" {
	needs_browser
	once_odd_names
	convert odd speedscope
	node "$CONSUMERS/speedscope.js" odd.speedscope.json | assert_json '.errors == [] and
		(.["odd.speedscope.json"] as $table | $names | all($table["odd-names!" + .].total > 50))' --argjson names "$ODD_NAMES"
}

@test "invalid UTF-8 in a trace from elsewhere comes out valid in every format" {
	LC_ALL=C sed 's/spin/s\xff\xc0n/' "$ROOT/tests/fixtures/samples.nettrace" >odd.nettrace # It has no checksums.
	for format in speedscope chromium folded; do
		convert odd "$format" -o - | iconv -f UTF-8 -t UTF-8 >text
		grep -qF 'native!s��n' text
	done
	convert odd html -o - | "$CONSUMERS/page_data" | iconv -f UTF-8 -t UTF-8 >text
	grep -qF 'native!s��n' text
	convert odd pprof -o - | gzip -d >profile
	grep -qaF 'native!s��n' profile
}
