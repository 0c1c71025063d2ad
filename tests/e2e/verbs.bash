# shellcheck shell=bash
# Compares what the verbs say of NAME.nettrace with what TraceEvent says.

# verb VERB NAME [OPTION...]: its JSON.
verb() {
	"$REC_TRACE" "$1" "$2.nettrace" --json "${@:3}"
}

# TraceEvent hides the events that name code, makes other events of GC/DynamicEvent, and cannot name memory pressure.
assert_counts_agree() {
	local comparable='with_entries(select(.key | test("Rundown/|^Windows.Kernel|^Universal.System|^MSNT|^Windows Kernel") | not)
		| select(.key | test("/GC/(DynamicEvent|CommittedUsage|HeapCount|SizeAdaptation|..creaseMemory)|EventID.20[01]|/Method/") | not))'
	view stats "$1" | jq -S ".events | $comparable" >theirs.counts
	verb info "$1" | jq -S ".events | map({ key: (.provider + \"/\" + .name), value: .count }) | from_entries
		| $comparable" >ours.counts
	assert_json 'length > 5' <ours.counts
	diff theirs.counts ours.counts
	verb info "$1" | assert_json ".lost == $(view stats "$1" | jq .lost)"
}

# shellcheck disable=SC2016
assert_collections_agree() {
	verb info "$1" | assert_json '.processes[] | select(.pid == $theirs.pid) | .gc
		| .count > 0 and .count == $theirs.count and .byGeneration == $theirs.byGeneration
		and (.pauseMs - $theirs.pauseMs | fabs) <= 0.05 * $theirs.pauseMs' --argjson theirs "$(view gc "$1")"
}

# assert_functions_agree NAME EVENT METRIC: each named function has as many samples, in itself and in total.
# Modules are left out, because TraceEvent changes their case, and so are stubs, which it divides by mapping.
assert_functions_agree() {
	view folded "$1" "$2" | awk -F '\t' '{
		count = split($3, frames, ";")
		delete seen
		for (i = 1; i <= count; i++) {
			if (!seen[frames[i]]++)
				total[frames[i]] += $4
		}
		if (count)
			self[frames[count]] += $4
	} END {
		for (frame in total)
			print substr(frame, index(frame, "!") + 1) "\t" self[frame] + 0 "\t" total[frame]
	}' | grep -v '^?\|^stub ' | LC_ALL=C sort >theirs.functions
	verb report "$1" --metric "$3" --top 0 | jq -r '(.bySelf | map({ key: (.module + .function), value: .samples })
		| from_entries) as $self | .byTotal[] | "\(.function)\t\($self[.module + .function] // 0)\t\(.samples)"' |
		grep -v '^?\|^stub ' | LC_ALL=C sort >ours.functions
	assert_holds ours.functions 'Workload\.'
	diff theirs.functions ours.functions
}
