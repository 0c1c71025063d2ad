# shellcheck shell=bash
# A recording of known I/O, and its checks, for this kernel and for the guest's.

IO_USER=$WORKLOADS/io-user
export IO_USER

record_io() {
	mkdir files
	mount -t tmpfs none files
	mkdir -p files/jail/data
	mount -t tmpfs none files/jail/data
	start_app app env --chdir=files "$IO_USER"
	tell app "keep earlier"
	start_recorder io --profile io --pid "${APP_PID[app]}"
	tell app "append 3000" "copy 1000" "brief 30" "fail 3" "tcp 5"
	cp app.json tcp.json
	tell app "chroot jail" "keep /data/inside" "commit 4" "unix 5"
	stop_recorder INT
	realpath files >folder
}

# assert_io NAME FILTER [JQ_OPTION...]: in the filter, sums(OPERATION) gives a row's count and bytes.
assert_io() {
	"$REC_TRACE" io "$1.nettrace" --json --top 0 >"$1.io.json"
	assert_json "def sums(\$name): .operations[] | select(.operation == \$name) | [.count, .bytes]; $2" "${@:3}" \
		<"$1.io.json"
}

# shellcheck disable=SC2016 # The variables are jq's.
assert_paths_are_true() {
	assert_io io '[.files[] | select(.path == $folder + "/earlier") | sums("write"), sums("read")] ==
		[[3000, 300000], [1, 1000]]' --arg folder "$(<folder)"
	assert_io io '[.files[] | select(.path | test("/brief-")) | [.path, .count, .writtenBytes]] | sort ==
		([range(30) | [$folder + "/brief-\(.)", 2, . + 1]] | sort)' --arg folder "$(<folder)"
	assert_io io '[.files[] | select(.path == "/data/inside") | sums("write"), sums("sync")] == [[4, 400], [4, 0]]'
}

# shellcheck disable=SC2016
assert_peers_are_true() {
	assert_io io '[.sockets[] | [.peer, .readBytes, .writtenBytes]] | sort == [
		["tcp from 127.0.0.1 at :" + $port, 500, 50], ["tcp to 127.0.0.1:" + $port, 50, 500],
		["unix at /data/service.sock", 500, 50], ["unix to /data/service.sock", 50, 500]]' --arg port "$(jq .port tcp.json)"
}
