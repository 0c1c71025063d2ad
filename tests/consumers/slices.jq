# A Chromium trace as a list of {name, cat, tid, depth, from, to, args}, in milliseconds, rounded to microseconds.
# It fails unless time never goes back on a thread, no slice begins as another ends, and each begin has its end.
def slice($last): {name, cat, tid, args, from: (.ts | round / 1000), to: ($last.ts | round / 1000)};

def nested:
	reduce .[] as $event ({open: [], done: [], ts: 0};
		if $event.ts < .ts then error("time goes back at \($event)")
		elif $event.ph == "B" and $event.ts == .ended then error("a begin at an end: \($event)")
		elif $event.ph == "B" then .open += [$event]
		elif .open[-1].name != $event.name then error("nothing to end at \($event)")
		else .done += [(.open[-1] | slice($event)) + {depth: (.open | length)}] | .open |= .[:-1] | .ended = $event.ts
		end | .ts = $event.ts)
	| if .open == [] then .done[] else error("never ended: \(.open)") end;

def paired:
	if map(.ph) == ["b", "e"] then .[1] as $last | .[0] | slice($last) else error("not a pair: \(.)") end;

.traceEvents | [
	(map(select(.ph == "B" or .ph == "E")) | group_by([.pid, .tid])[] | nested),
	(map(select(.id2)) | group_by(.id2)[] | paired),
	(.[] | select(.ph == "i") | slice(.))
] | sort_by(.from, .depth)
