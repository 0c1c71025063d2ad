#!/usr/bin/env bats
# Each flag of each verb goes through the parser. The flags that read a trace also do their work in the other files.

load frozen

setup() {
	enter_fixtures
}

# No process has this pid, so a command line that the parser accepts ends there, with no recording and no privileges.
accepts() {
	local answer status=0
	answer=$("$REC_TRACE" "$@" --pid 2147483647 2>&1) || status=$?
	[[ $status == 3 && $answer == *'no process'*2147483647* ]] || fail "status $status: $answer"
}

@test "record accepts each documented flag, with each form of its value" {
	assert_transcript flags-accepted <<-'EOF'
		accepts
		accepts record
		accepts collect
		accepts collect-linux
		accepts --on-cpu --off-cpu --off-cpu-min 0
		accepts --off-cpu --off-cpu-min=250us
		accepts --profile dotnet-common,cpu-sampling,thread-time,gc-collect,gc-verbose,allocations,contention
		accepts --profile exceptions,jit,network,database,counters --profile syscalls,disk-io
		accepts --providers 'A,B:0x1,C:*:verbose,D:0x1:5:key="a,b;c";other=1,*E'
		accepts --providers Microsoft-Windows-DotNETRuntime:gc+exception:4
		accepts --spans Shop --spans 'Acme.*, Other' --spans '*' --profile triage,build --trigger 'activity:GET /a>2s'
		accepts --meters Shop --meters 'System.*,Shop\orders' --meter-interval 500ms --max-time-series 50 --max-histograms 20
		accepts --clrevents gc+exception --clreventlevel verbose
		accepts --perf-events 'sched:*,page-faults/period=100/'
		accepts --soft-page-faults --hard-page-faults
		accepts --profile database --keep-secrets
		accepts --command-lines --app Shop --app 'Acme.*'
		accepts --calls 'Cart.Add*' --calls 'libz!deflate' --call-budget 100 --trigger 'call>50ms'
		accepts -p 0 --pid 0 --process-id 0
		accepts -a --all
		accepts --cpu 0,4-7
		accepts --as-root
		accepts --duration 30 --duration 500ms --duration 30s --duration 5m --duration 1h30m --duration 0
		accepts --duration 01:30:00 --duration 00:00:00:30
		accepts -F 99 --frequency 4000
		accepts --sample-rate 10ms
		accepts -o a.nettrace --output . --out -
		accepts --live
		accepts --live=json
		accepts --format speedscope --format chromium --format pprof --format folded --format html
		accepts --no-sampler-events
		accepts --max-size 64KB --max-size 500MB
		accepts --ring 30s --after 2s --max-dumps 3 --trigger exit
		accepts --ring 64MB --ring 64M
		accepts --trigger 'gc-pause>200ms' --trigger exception --trigger exception:TimeoutException --trigger 'activity>2s'
		accepts --trigger 'cpu>90%' --trigger event:MyCompany-Orders/Rejected --trigger event:signal/signal_deliver --trigger oom
		accepts --rotate 1m --keep 2GB --on-file 'gzip -k' --on-file-timeout 30s
		accepts --buffersize 64 --buffersize 64MB --buffersize 1.5GiB
		accepts --sampler auto --sampler bpf --sampler perf
		accepts --dotnet-transport auto --dotnet-transport user-events --dotnet-transport stream
		accepts --jit-symbols auto --jit-symbols perf-map --jit-symbols events --jit-symbols none
	EOF
}

@test "record and probe look for the targets that their flags name" {
	assert_transcript flags-targets <<-'EOF'
		rec-trace -p 2147483647
		rec-trace --process-id 2147483647
		rec-trace -n nobody-runs-me
		rec-trace --name nobody-runs-me
		rec-trace --cgroup /no/such/group
		rec-trace --container 0123456789abcdef0123
		rec-trace --pod Shop/api
		rec-trace probe -p 2147483647
		rec-trace probe --pid 2147483647 --json
		rec-trace probe --process-id 2147483647 -o stdout
		rec-trace probe -n nobody-runs-me --output table.csv
		rec-trace probe --name nobody-runs-me
		rec-trace --probe -p 2147483647
	EOF
}

@test "record refuses a bad value with status 3" {
	assert_transcript flags-refused <<-'EOF'
		rec-trace -p 2147483647 --no-such-flag
		rec-trace -p 2147483647 --durration 1
		rec-trace -p 2147483647 --duration
		rec-trace -p 2147483647 --on-cpu=yes
		rec-trace -p 2147483647 word
		rec-trace -p 2147483647 --
		rec-trace -p 2147483647 --pid x
		rec-trace -p 2147483647 --duration 00:30
		rec-trace -p 2147483647 --off-cpu-min soon
		rec-trace -p 2147483647 --profile gc
		rec-trace -p 2147483647 --providers A:xyz
		rec-trace -p 2147483647 --clrevents gcc
		rec-trace -p 2147483647 --clrevents gc --clreventlevel loud
		rec-trace -p 2147483647 --cpu x
		rec-trace -p 2147483647 --frequency 0
		rec-trace -p 2147483647 --sample-rate 10
		rec-trace -p 2147483647 --live=xml
		rec-trace -p 2147483647 --live -o -
		rec-trace -p 2147483647 --format svg
		rec-trace -p 2147483647 --max-size 1KB
		rec-trace -p 2147483647 --max-size 1MB --ring 5s
		rec-trace -p 2147483647 --trigger sunrise
		rec-trace -p 2147483647 --trigger 'call>50ms'
		rec-trace -p 2147483647 --calls '*'
		rec-trace -p 2147483647 --calls Add --all
		rec-trace -p 2147483647 --trigger exit --after later
		rec-trace -p 2147483647 --ring 5s --max-dumps 0
		rec-trace -p 2147483647 --buffersize 0
		rec-trace -p 2147483647 --sampler x
		rec-trace -p 2147483647 --dotnet-transport x
		rec-trace -p 2147483647 --jit-symbols x
	EOF
}

@test "the other verbs refuse bad arguments and input with status 3, and fail to write with status 1" {
	assert_transcript flags-verbs-refused <<-'EOF'
		rec-trace info
		rec-trace info absent.nettrace
		echo 'not a trace at all' >text && rec-trace info text
		rec-trace info samples.nettrace --top many
		rec-trace info samples.nettrace --process nobody
		rec-trace info samples.nettrace --stacks
		rec-trace report samples.nettrace --thread 12345
		rec-trace report samples.nettrace --pod shop/api
		rec-trace report samples.nettrace --time 2,1
		rec-trace report samples.nettrace --metric alloc
		rec-trace report samples.nettrace --metric nonsense
		rec-trace report samples.nettrace --callers nonsense
		rec-trace report waits.nettrace
		rec-trace events samples.nettrace --event nonsense
		rec-trace convert samples.nettrace
		rec-trace convert samples.nettrace --format svg
		rec-trace convert samples.nettrace --format chromium --metric cpu
		rec-trace convert samples.nettrace --format folded --output samples.nettrace
		rec-trace list-profiles extra
		rec-trace list-events one two
		rec-trace probe extra
		rec-trace report samples.nettrace >/dev/full
		rec-trace convert samples.nettrace --format folded -o - >/dev/full
	EOF
}

@test "each verb's --help lists its flags" {
	assert_transcript flags-help <<-'EOF'
		flags_in_help | sed -E 's/,? /\n/g' | sort
		flags_in_help diagnose
		flags_in_help info
		flags_in_help report
		flags_in_help events
		flags_in_help convert
		flags_in_help symbolize
		flags_in_help probe
		flags_in_help list-profiles
		flags_in_help list-events
		for verb in record info report events convert probe list-profiles list-events; do rec-trace $verb -h | sed -n 1p; done
		rec-trace --version | sed -E 's/[0-9]+/N/g'
		rec-trace --licenses | sed -n 1p
	EOF
}

@test "list-profiles" {
	assert_transcript flags-profiles <<-'EOF'
		rec-trace list-profiles
		rec-trace list-profiles --json | rows
	EOF
}
