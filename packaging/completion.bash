# shellcheck shell=bash
# Completion for rec-trace(1). Verbs and options come from the program's own --help, so they are never out of date.

# _rec_trace_option_lines PROGRAM VERB: one line for each option, such as "-o, --output=PATH, --out=PATH".
_rec_trace_option_lines() {
	"$1" "$2" --help 2>/dev/null | sed -nE 's/^ {2,6}(-([^ ,]|, )+).*/\1/p'
}

_rec_trace_verbs() {
	echo record
	"$1" --help 2>/dev/null | tr '\n' ' ' | sed -E 's/.*Other verbs[^:]*:([^.]*)\..*/\1/; s/,/ /g'
}

# _rec_trace_values PROGRAM VERB OPTION: the words that may follow. Fails if the option takes no value.
_rec_trace_values() {
	case $3 in
	--sampler) echo auto bpf perf ;;
	--dotnet-transport) echo auto user-events stream ;;
	--jit-symbols) echo auto perf-map events none ;;
	-f | --format) if [ "$2" = diff ]; then echo html; else echo speedscope chromium pprof folded html filtrace; fi ;;
	-m | --metric) echo cpu off-cpu wait await alloc live native-live exceptions rethrows contention ;;
	--per) echo second run request operation ;;
	--by) [ "$2" != heap ] || echo size count retained ;;
	--clreventlevel) echo logalways critical error warning informational verbose ;;
	--trigger) echo gc-pause exception activity call cpu event exit oom ;;
	--profile) "$1" list-profiles 2>/dev/null | grep -oE '^[a-z][a-z0-9-]+' ;;
	-p | --pid | --process-id) [[ $2 != record && $2 != probe && $2 != heap ]] || (cd /proc && echo [0-9]*) ;;
	*) _rec_trace_option_lines "$1" "$2" | grep -E -- "(^| )$3([,=]|\$)" | grep -q '[^[]=' ;;
	esac
}

# With no match, bash completes file names.
_rec_trace() {
	local program=$1 word=${2#=} option=$3 verb=record earlier='' words i
	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [ "${COMP_WORDS[i]}" = -- ]; then
			((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
			return
		fi
	done
	# Only --help is ever run, and only for a word that is known to be a verb.
	for i in $(_rec_trace_verbs "$program"); do
		((COMP_CWORD < 2)) || [ "$i" != "${COMP_WORDS[1]}" ] || verb=$i
	done
	[ "$option" != = ] || option=${COMP_WORDS[COMP_CWORD - 2]}

	if [[ $option == -* ]] && words=$(_rec_trace_values "$program" "$verb" "$option"); then
		:
	elif [[ $word == -* ]]; then
		words=$(_rec_trace_option_lines "$program" "$verb" | grep -oE -- '--[a-z-]+')
	elif ((COMP_CWORD == 1)); then
		words=$(_rec_trace_verbs "$program")
	fi
	[[ $option != --profile || $word != *,* ]] || earlier=${word%,*},
	mapfile -t COMPREPLY < <(compgen -P "$earlier" -W "${words:-}" -- "${word#"$earlier"}")
}

complete -o default -F _rec_trace rec-trace
