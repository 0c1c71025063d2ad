# shellcheck shell=bash
# The sample shop of tests/workloads/store, with its customers and its incidents. All but needs_store and guilty_lines
# belong inside `isolated` or `once`.

# needs_store [MAJOR]: builds the shop, and sets STORE_HOST to a `dotnet` with that version of ASP.NET Core.
needs_store() {
	needs_oracle
	[ -w /sys/fs/cgroup/cpu/cpu.shares ] || grep -qsw cpu /sys/fs/cgroup/cgroup.subtree_control ||
		missing "no cgroup hierarchy has the CPU controller"
	STORE_DLL=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/store")/Store.dll
	WORLD_DLL=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/store/world")/World.dll
	STORE_HOST=$("$ROOT/tests/workloads/dotnet-host" "${1:-10}" web) || missing "ASP.NET Core ${1:-10} cannot be had"
	export STORE_DLL WORLD_DLL STORE_HOST
}

# Starts the applications `store` and `world`, visits each page, and sets STORE_URL. The shop writes files into the
# current folder.
start_store() {
	favour world $$
	start_app world dotnet "$WORLD_DLL"
	tell world address
	start_app store "$STORE_HOST" "$STORE_DLL" "$(jq -r .url world.json)"
	favour store "${APP_PID[store]}"
	tell store on
	STORE_URL=$(jq -r .url store.json)
	load_store "${STORE_WARM_UP_MS:-0}"
}

use_http2() {
	tell world http2
	STORE_URL=$(jq -r .http2Url store.json)
}

# load_store MS [PAGE...]: customers visit every page, or these. world.json then has what they measured.
load_store() {
	tell world "load $STORE_URL $*"
}

# switch_on [INCIDENT...]: switches all others off. A deadlock, once it has happened, stays.
switch_on() {
	tell store "on $*"
	set_store_quota "$([[ " $* " == *" cpu-throttled "* ]] && echo 10000 || echo max)"
	stop_crunchers
	[[ " $* " != *" cpu-starved "* ]] || start_crunchers
}

# favour NAME PID: moves the process into a cgroup of its own, CPU_GROUP[NAME], with STORE_WEIGHT times the usual weight.
# Otherwise the tests that run beside it would starve the shop, and with much more it would starve them.
favour() {
	declare -gA CPU_GROUP
	local top=/sys/fs/cgroup
	[ ! -f $top/cpu/cpu.shares ] || top=$top/cpu
	trap remove_cpu_groups EXIT
	CPU_GROUP[$1]=$(mktemp -d "$top/rec-trace-$1-XXXXXX")
	weigh_cpu_groups "${STORE_WEIGHT:-8}"
	echo "$2" >"${CPU_GROUP[$1]}/cgroup.procs"
}

# weigh_cpu_groups TIMES: up to 100.
weigh_cpu_groups() {
	local group
	for group in "${CPU_GROUP[@]}"; do
		if [ -f "$group/cpu.shares" ]; then
			echo $((1024 * $1)) >"$group/cpu.shares"
		else
			echo $((100 * $1)) >"$group/cpu.weight"
		fi
	done
}

remove_cpu_groups() {
	local group pid
	for group in "${CPU_GROUP[@]}"; do
		while read -r pid; do
			echo "$pid" >"${group%/*}/cgroup.procs" || true
		done <"$group/cgroup.procs"
		wait_until rmdir "$group"
	done
}

# set_store_quota US: lets the shop run so long in every 100 ms, or with `max` without a limit.
set_store_quota() {
	if [ -f "${CPU_GROUP[store]}/cpu.max" ]; then
		echo "$1 100000" >"${CPU_GROUP[store]}/cpu.max"
	else
		echo "${1/max/-1}" >"${CPU_GROUP[store]}/cpu.cfs_quota_us"
	fi
}

# Confines the shop to one CPU, and starts programs called `cruncher` that take it.
start_crunchers() {
	local cpus _
	cpus=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
	taskset --all-tasks --cpu-list --pid "${cpus%%[-,]*}" "${APP_PID[store]}" >/dev/null
	ln -sf "$NATIVE" cruncher
	for _ in 1 2 3 4 5 6; do
		become taskset --cpu-list "${cpus%%[-,]*}" ./cruncher "spin 20000" >/dev/null &
		CRUNCHERS+=($!)
		echo $! >"${CPU_GROUP[store]}/cgroup.procs"
	done
}

stop_crunchers() {
	[ -n "${CRUNCHERS[*]:-}" ] || return 0
	kill "${CRUNCHERS[@]}"
	wait "${CRUNCHERS[@]}" || true
	CRUNCHERS=()
	taskset --all-tasks --cpu-list --pid "$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)" \
		"${APP_PID[store]}" >/dev/null
}

# record_incident NAME MS [INCIDENT...]: records the shop under load, with --profile triage or with STORE_OPTIONS.
# NAME.json has what the customers measured.
record_incident() {
	# shellcheck disable=SC2086 # It holds several words.
	start_recorder "$1" ${STORE_OPTIONS:---profile triage} --pid "${APP_PID[store]}"
	switch_on "${@:3}"
	load_store "$2"
	cp world.json "$1.json"
	switch_on
	stop_recorder
}

# record_ongoing NAME MS LOAD [INCIDENT...]: the same, but as on call: the trouble began before the recording, and
# outlasts it. LOAD is `load` or `saturate`.
record_ongoing() {
	switch_on "${@:4}"
	tell world "begin $3 $STORE_URL 0"
	record "$1" --profile triage --pid "${APP_PID[store]}" --duration "$2ms"
	switch_on
	tell world end
}

# guilty_lines INCIDENT: a JSON array of the places that the source marks, such as ["Catalog.cs:26"].
guilty_lines() {
	(cd "$ROOT/tests/workloads/store" && grep -nE "// guilty:.* $1( |\$)" -- *.cs) | cut -d: -f1,2 |
		jq --raw-input --null-input --compact-output '[inputs]'
}
