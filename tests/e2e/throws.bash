# shellcheck shell=bash
# The known answers of the workload's `throws`, for both transports.
# shellcheck disable=SC2016 # jq expands its own variables.

# assert_throws TRACE PID COUNT [APPROXIMATE]: that process threw COUNT of each type, from the methods that its source
# shows. An approximate stack may skip the caller of a throw helper that keeps no frame pointer.
assert_throws() {
	"$REC_TRACE" report "$1" -m exceptions -p "$2" -n 0 --json | assert_json '
		def method: sub("^Workload.Throws[.+](<>c__DisplayClass[0-9_]*[+]<)?<?(?<name>[A-Za-z]+).*"; .name) |
			if $approximate and . == "Run" then "ThroughHelper" else . end;
		.weight == 8 * $count and (.labels | length == 8 and all(.weight == $count)) and
		(.bySelf | map({ key: (.function | method), value: (.self / $count) }) | from_entries) ==
			{ Relay: 1, Stored: 1, Original: 1, Cached: 1, ThroughHelper: 1, Fault: 1, Wrap: 2 }' \
		--argjson count "$3" --argjson approximate "${4:-false}"
}

# assert_rethrows TRACE PID COUNT RUNTIME: from .NET 9 on, the runtime sends no event for "throw;".
assert_rethrows() {
	"$REC_TRACE" report "$1" -m rethrows -p "$2" --json | assert_json '
		(.labels | map({ key: .name, value: (.weight / $count) }) | from_entries) ==
		{ "System.TimeoutException": 4, "System.IO.EndOfStreamException": 2 } +
			if $runtime < 9 then { "System.FormatException": 1 } else {} end' \
		--argjson count "$3" --argjson runtime "$4"
}
