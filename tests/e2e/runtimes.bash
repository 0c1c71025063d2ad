# shellcheck shell=bash
# One recording of several runtimes and its checks, shared by the two transports.
# shellcheck disable=SC2016 # jq expands its own variables.

export NUMBERED_COUNT=200 THROW_COUNT=25
export WORKLOAD_PROVIDERS='*RecTrace-Workload,*RecTrace-Kinds,*RecTrace-Described,System.Threading.Tasks.TplEventSource:0x80'

# The host of that .NET version.
host_of() {
	"$ROOT/tests/workloads/dotnet-host" "$1"
}

# innermost PID: its last descendant, where each process has one child.
innermost() {
	local child
	if child=$(pgrep --parent "$1"); then innermost "$child"; else echo "$1"; fi
}

# Puts the recorder and the workload in /mnt, where other users and containers with their own /tmp can reach them.
share_programs() {
	mount -t tmpfs programs /mnt
	cp -r "$REC_TRACE" "${WORKLOAD_DLL%/*}"/* /mnt
	chmod -R a+rX /mnt
}

# start_container NAME SETUP COMMAND...: starts a workload as pid 1 of new namespaces with a private /tmp, after the
# shell commands in SETUP.
start_container() {
	start_app "$1" unshare --pid --fork --mount-proc \
		sh -ec "mount -t tmpfs tmp /tmp; $2"$'\nexec "$@"' sh "${@:3}"
}

# exercise NAME...: has each application do known work, and leaves its pid, as we see it, in NAME.pid.
exercise() {
	local name
	for name; do
		innermost "${APP_PID[$name]}" >"$name.pid"
		tell "$name" "events $NUMBERED_COUNT" kinds "gc 3" "throw $THROW_COUNT"
	done
}

# assert_events NAME FILTER: the filter is true of the array of that application's events in the trace. It may use
# $pid, the application's last answer as $app, named(REGEX) over Provider/Event, and within(REGEX) over the stack.
assert_events() {
	local helpers='def named($pattern): map(select(.provider + "/" + .name | test($pattern + "$")));
		def within($pattern): all(.frames | join(";") | test($pattern));'
	local pid
	if [ -f "$1.pid" ]; then pid=$(<"$1.pid"); else pid=$(jq .pid "$1.json"); fi
	view events trace | grep -F "\"pid\":$pid," >"$1.events" || fail "no events of $1: $(<trace.log)" || return
	assert_json "$helpers \$answers[-1] as \$app | $2" --slurp --argjson pid "$pid" --slurpfile answers "$1.json" \
		<"$1.events" || fail "$1 has: $(jq -r '.provider + "/" + .name' "$1.events" | sort | uniq -c) $(<trace.log)"
}

assert_exact_counts() {
	assert_events "$1" "(named(\"Workload/Numbered\") | map(.fields.number)) == [range($NUMBERED_COUNT)]
		and (named(\"Exception/Start\") | map(.fields.ExceptionMessage)) == [range($THROW_COUNT) | \"planted \(.)\"]
		and (named(\"GC/Start\") | length) == \$app.totalGcs and \$app.totalGcs >= 3"
}

assert_causes_on_stacks() {
	assert_events "$1" '(named("Workload/Numbered") | within("Program.Main.*workload!Workload.Events.Emit"))
		and (named("Exception/Start") | within("Program.Main.*workload!Workload.RuntimeEvents.Throw"))
		and (named("GC/Triggered") | within("Program.Main.*workload!Workload.RuntimeEvents.Collect"))'
}

assert_main_thread_id() {
	assert_events "$1" 'named("RecTrace-.*|Exception/Start") | length > 0 and all(.tid == $pid)'
}

assert_awkward_fields() {
	assert_events "$1" 'named("Kinds/Flags") | map([.version, .fields]) == [[3, { yes: true, no: false, after: 7 }]]'
	assert_events "$1" 'named("Kinds/Dated") | map(.fields) ==
		[{ moment: "2024-02-29T12:30:15.0000000Z", id: "00112233-4455-6677-8899-aabbccddeeff" }]'
	assert_events "$1" 'named("Kinds/Bytes") | map(.fields[][-3:]) == [[1, 2, 3]]'
	# The runtime declares no fields for an event with an array, and wraps the others in an unnamed struct.
	assert_events "$1" 'named("Described/.*") | map([.name, .fields[]]) == [
		["Flags", { yes: true, no: false, after: 7 }],
		["Listed", [3, 0,  1, 0, 0, 0,  2, 0, 0, 0,  3, 0, 0, 0,  7, 0, 0, 0]],
		["Dated", { moment: "2024-02-29T12:30:15.0000000Z", after: 7 }],
		["Twice", { number: 1 }],
		["Twice", { text: "two" }]]'
}

# Readers take an id for a start/stop activity only if its last word is a checksum with the pid that they see.
assert_nested_activities() {
	assert_events "$1" 'named("Kinds/(Outer|Inner)/.*|Kinds/Flags") | map({ key: .name, value: . }) | from_entries |
		.["Outer/Start"].activity as $outer | .["Inner/Start"].activity as $inner |
		$outer != null and $inner != $outer and .["Inner/Start"].related == $outer and .Flags.activity == $inner
		and .["Inner/Stop"].activity == $inner and .["Outer/Stop"].activity == $outer'
	local id pid
	pid=$(<"$1.pid")
	id=$(jq -r 'select(.name == "Outer/Start") | .activity' "$1.events")
	local sum=$((0x${id:0:8} + 0x${id:14:4}${id:9:4} + 0x${id:26:2}${id:24:2}${id:21:2}${id:19:2} + 0x599D99AD))
	(((sum & 0xffffffff ^ pid) == 0x${id:34:2}${id:32:2}${id:30:2}${id:28:2})) || fail "$id is no activity of $pid"
}
