# shellcheck shell=bash
# For recordings of tests/workloads/routes, in which each function of Work runs for one route only.

TRACE_ID=0af7651916cd43dd8448eb211c80319c
export TRACE_ID

needs_routes() {
	ROUTES_DLL=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/routes")/routes.dll
	export ROUTES_DLL
}

# work_of NAME METRIC OPTION...: a JSON object with the weight of each function of Work within that scope.
work_of() {
	"$REC_TRACE" convert "$1.nettrace" --format folded -m "$2" -o - "${@:3}" 2>/dev/null |
		jq --raw-input --null-input --compact-output '
			reduce (inputs | capture("Work\\.(?<name>(?!Burn|ThreadCpu)[A-Z]\\w+).* (?<weight>[0-9]+)$")) as $stack ({};
				.[$stack.name] += ($stack.weight | tonumber))'
}

# assert_own_work FUNCTION NAME METRIC PID OPTION...: the scope has that function of Work and no other, and 80 % of it.
# The rest is for samples in a collection, which moves the objects that tell the request.
assert_own_work() {
	local whole scoped
	whole=$(work_of "$2" "$3" --process "$4")
	scoped=$(work_of "$2" "$3" --process "$4" "${@:5}")
	# shellcheck disable=SC2016 # jq expands its own variables.
	assert_json 'keys == [$name] and .[$name] >= 0.8 * $whole[$name]' --arg name "$1" --argjson whole "$whole" <<<"$scoped"
}
