# shellcheck shell=bash
# Judging a trace through TraceEvent. Patterns are Perl regular expressions over a line of the oracle's folded view:
# process TAB pid TAB module!root;...;module!leaf TAB count TAB value TAB tid.

# The fewest samples from which a share says anything.
FEWEST_SAMPLES=20

# view VIEW NAME [ARGUMENT]: the oracle's view of NAME.nettrace, computed once.
view() {
	local argument=${3:-}
	local saved=$2.$1.${argument//\//_}.${TRACEEVENT:-default}
	if [ ! "$saved" -nt "$2.nettrace" ]; then
		"$ROOT/tests/oracle/oracle" "$1" "$2.nettrace" "${@:3}" >"$saved.new" || return
		mv "$saved.new" "$saved"
	fi
	cat "$saved"
}

# stacks NAME [PATTERN...]: the folded lines that match every pattern. EVENT=Provider/Event replaces the CPU samples.
stacks() {
	local lines pattern
	lines=$(view folded "$1" "${EVENT:-cpu}") || return
	for pattern in "${@:2}"; do
		lines=$(grep -P -- "$pattern" <<<"$lines") || [ $? = 1 ] || return
	done
	echo "$lines"
}

# samples NAME [PATTERN...]: how many samples match every pattern.
samples() {
	local lines
	lines=$(stacks "$@") || return
	awk -F '\t' '{ sum += $4 } END { print sum + 0 }' <<<"$lines"
}

# A pattern for the samples of a process's main thread, by the pid in NAME.json.
main_thread() {
	printf '\\t%s$' "$(jq .pid "$1.json")"
}

# assert_between LOW HIGH VALUE WHAT
assert_between() {
	awk -v low="$1" -v high="$2" -v value="$3" \
		'BEGIN { exit !(value ~ /^-?[0-9][0-9.e+]*$/ && value >= low + 0 && value <= high + 0) }' ||
		fail "$4: $3 is not between $1 and $2"
}

# assert_samples NAME PATTERN...: a fair number of samples match every pattern.
assert_samples() {
	local count
	count=$(samples "$@") || return
	((count >= FEWEST_SAMPLES)) || fail "only $count samples match ${*:2}. The commonest: $(stacks "$1" | commonest)"
}

# assert_no_samples NAME PATTERN...: the trace has samples, and none of them matches every pattern.
assert_no_samples() {
	local lines
	lines=$(stacks "$1") || return
	[ -n "$lines" ] || fail "$1 has no ${EVENT:-cpu} samples at all" || return
	lines=$(stacks "$@") || return
	[ -z "$lines" ] || fail "samples match ${*:2}: $(commonest <<<"$lines")"
}

# assert_share PERCENT NAME AMONG PATTERN: of the samples that match AMONG, at least PERCENT also match PATTERN.
assert_share() {
	assert_samples "$2" "$3" || return
	local all matching
	all=$(samples "$2" "$3") && matching=$(samples "$2" "$3" "$4") || return
	((100 * matching >= $1 * all)) ||
		fail "$matching of $all samples match $4. The others: $(stacks "$2" "$3" | grep -vP -- "$4" | commonest)"
}

# assert_binomial COUNT EXPECTED CHANCE MARGIN WHAT: COUNT is within four standard deviations, plus MARGIN, of EXPECTED,
# for trials that each succeed with that CHANCE. A right count lies outside less than once in 15,000 runs. The check
# also fails if the trials are so few that half the expected count would pass.
assert_binomial() {
	local low high
	read -r low high < <(awk -v expected="$2" -v chance="$3" -v margin="$4" 'BEGIN {
		error = 4 * sqrt(expected * (chance < 1 ? 1 - chance : 0)) + margin
		if (error < expected / 2)
			printf "%.1f %.1f\n", expected - error, expected + error
	}') || fail "$5: too few samples to judge, with $2 expected" || return
	assert_between "$low" "$high" "$1" "$5"
}

# assert_split COUNT TOTAL TRUE_SHARE WHAT: COUNT of TOTAL samples is that share (0 to 1), within the sampling error.
assert_split() {
	assert_binomial "$1" "$(awk -v total="$2" -v share="$3" 'BEGIN { print total * share }')" "$3" 2 "$4, of $2"
}

# assert_cpu_time COUNT WHAT [FILTER]: that many samples stand for the CPU time in the workload's answers on standard
# input: their .cpuMs, or what FILTER picks. RATE_HZ (1000) is the sampling rate.
#
# Each tick of the sampler finds the workload running with the chance cpuMs / wallMs, so the tolerance is narrow on an
# idle machine and grows with the load. The margin of 3 % is for ticks that a hypervisor delays until they merge.
assert_cpu_time() {
	local figures expected chance margin
	figures=$(jq --raw-output --slurp "(map(${3:-.cpuMs}) | add * ${RATE_HZ:-1000} / 1000) as \$expected
		| [\$expected, (map(.cpuMs) | add) / (map(.wallMs) | add), 2 + 0.03 * \$expected] | @tsv") || return
	read -r expected chance margin <<<"$figures"
	assert_binomial "$1" "$expected" "$chance" "$margin" "$2"
}

# lap_share NAME PARTS OTHERS: the share of the laps named in PARTS among those and OTHERS, in the .NET workload's
# answer NAME.json. Each list is separated by commas.
lap_share() {
	jq --arg parts "$2" --arg others "$3" 'def sum($names): [.lapsMs[$names | split(",")[]]] | add;
		sum($parts) / (sum($parts) + sum($others))' "$1.json"
}

commonest() {
	echo
	sort -t $'\t' -k 4,4nr | awk 'NR <= 8 { print (length > 1200 ? substr($0, 1, 600) " ... " substr($0, length - 600) : $0) }'
}

# assert_json FILTER [JQ_OPTION...]: the filter gives `true`, and nothing else, for each value on standard input.
# jq's own --exit-status would judge only the last result, and take any number for true. `all` is false of nothing here.
assert_json() {
	local input results
	local strict='def all(values; condition): [values | condition] | length > 0 and all;
		def all(condition): all(.[]; condition);'
	input=$(cat)
	[ -n "$input" ] || fail "nothing to judge with: $1" || return
	results=$(jq --compact-output "${@:2}" "$strict $1" <<<"$input" 2>&1 | uniq) || true
	[ "$results" = true ] || fail "not true: $1, which gives ${results:0:300} of: ${input:0:2000}"
}

# assert_holds FILE PATTERN
assert_holds() {
	grep -qP -- "$2" "$1" || fail "$1 lacks $2: $(<"$1")"
}

# assert_lacks FILE PATTERN: the file has text, and no line of it matches.
assert_lacks() {
	local lines status=0
	[ -s "$1" ] || fail "$1 is missing or empty" || return
	lines=$(grep -aP -- "$2" "$1") || status=$?
	((status == 1)) || fail "$1 has $2: $lines"
}

# TraceEvent opens NAME.nettrace with no recovery option, in time order, with nothing lost.
assert_sound() {
	view stats "$1" | assert_json '.ordered and .lost == 0 and .total > 0'
}

# assert_refused NAME STATUS CAUSE: what `try_recording NAME` left shows that status, the cause, a remedy after it,
# and an untouched output file.
assert_refused() {
	[ "$(<"$1.status")" = "$2" ] || fail "status $(<"$1.status") instead of $2: $(<"$1.log")" || return
	assert_holds "$1.log" "^rec-trace: .*(?i:$3)" || return
	grep -A 1 '^rec-trace: ' "$1.log" | grep -v '^rec-trace: \|^$\|^--$' >/dev/null ||
		fail "no remedy: $(<"$1.log")" || return
	[ "$(<"$1.nettrace")" = "an earlier trace" ] || fail "the output file was changed"
}
