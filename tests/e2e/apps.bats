#!/usr/bin/env bats
# A process goes by its app, and the app's own code is its projects.

load harness

setup() {
	needs_recording
	needs_dotnet
	SHOP=$("$ROOT/tests/build-dotnet" "$ROOT/tests/workloads/shop")
	export SHOP
}

# The app is gone by the time that its trace is read.
record_shop() {
	cp -r "$SHOP" "my app"
	start_app app env --chdir="my app" "$DOTNET" Shop.dll --password=hunter2 other.dll
	start_recorder trace --pid "${APP_PID[app]}" --live
	tell app "app 100" "library 100"
	stop_recorder
	rm -r "my app"
}

# As `dotnet test` starts its host. The file says the opposite of what the assemblies' names suggest.
record_with_other_deps_file() {
	cp "$SHOP"/* .
	jq '.libraries[].type |= if . == "project" then "package" else "project" end' Shop.deps.json >tests.deps.json
	printf 'app 100\nlibrary 100\n' | "$REC_TRACE" -o trace.nettrace --command-lines -- \
		"$DOTNET" exec --depsfile tests.deps.json "$PWD/Shop.dll" "two words" >trace.log 2>&1
}

app_modules() {
	"$REC_TRACE" report trace.nettrace --json --top 0 "$@" | jq -c '[.byApplication[].module] | unique'
}

@test "a package is not the app's own code, unless --app says so" {
	once record_shop
	app_modules | assert_json '. == ["Shop"]'
	app_modules --app 'newtonsoft.*' | assert_json '. == ["Newtonsoft.Json"]'
	app_modules --app Newtonsoft.Json --app Shop.dll | assert_json '. == ["Newtonsoft.Json", "Shop"]'
}

@test "the .deps.json that the host was given decides" {
	once record_with_other_deps_file
	app_modules | assert_json '. == ["Newtonsoft.Json"]'
}

@test "a process is shown by its app, and found by either name" {
	once record_shop
	"$REC_TRACE" report trace.nettrace >report.txt
	assert_holds report.txt ' Shop$'
	assert_holds trace.stdout '^[0-9:.]+ Shop [0-9]+/'
	for name in shop dotnet; do
		"$REC_TRACE" report trace.nettrace --process "$name" --json |
			assert_json '.processes | all(.name == "dotnet" and .app == "Shop")'
	done
	run "$REC_TRACE" report trace.nettrace --process Newtonsoft.Json
	[ "$status" = 3 ]
}

@test "TraceEvent gets the program and its assembly, and no argument reaches the file" {
	once record_shop
	"$ROOT/tests/oracle/oracle" stats trace.nettrace |
		assert_json 'any(.processes[]; .name == "dotnet" and (.commandLine | test("/dotnet \".*/my app/Shop.dll\"$")))'
	tr -d '\0' <trace.nettrace >text
	assert_holds text 'Shop\.dll'
	assert_lacks text 'hunter2|other\.dll'
}

@test "--command-lines records all arguments" {
	once record_with_other_deps_file
	"$REC_TRACE" info trace.nettrace --json | assert_json 'any(.processes[]; .app == "Shop" and
		(.commandLine | test("dotnet exec --depsfile tests.deps.json .*/Shop.dll \"two words\"$")))'
}

record_with_damaged_deps_file() {
	cp "$SHOP"/* .
	start_app app "$DOTNET" "$PWD/Shop.dll"
	truncate --size 100 Shop.deps.json
	start_recorder trace --pid "${APP_PID[app]}" --profile cpu-sampling
	tell app "app 50" "library 50"
	stop_recorder
}

@test "a damaged .deps.json gives a note, and the names decide" {
	isolated record_with_damaged_deps_file
	assert_holds trace.log '^Note:.*\.deps\.json of process \d+ is damaged'
	app_modules | assert_json '. == ["Shop"]'
}

record_sdk_tool() {
	local installed tools
	installed=$(dirname "$(readlink -f "$(command -v dotnet)")")
	tools=("$installed"/sdk/*/vstest.console.dll)
	record trace --profile cpu-sampling --frequency 4000 -- dotnet "${tools[0]}" --help
}

@test "the runner of dotnet test is not the app's own code" {
	isolated record_sdk_tool
	"$REC_TRACE" report trace.nettrace --json --top 0 |
		assert_json 'any(.byTotal[]; .module == "vstest.console") and .byApplication == []'
}
