#!/usr/bin/env bats
# What the verbs print for several files, folders and times on the clock.

load frozen

setup() {
	enter_fixtures
	mkdir -p bucket/older
	cp samples.nettrace ring.nettrace version-6.nettrace shapes.nettrace bucket/older/
	cp waits.nettrace killed.nettrace samples.nettrace bucket/
	echo 'No trace.' | tee bucket/notes.txt >bucket/notes.nettrace
}

@test "several files as one" {
	assert_transcript many-files <<-'EOF'
		rec-trace report samples.nettrace dotnet.nettrace -n 2
		rec-trace report samples.nettrace samples.nettrace -n 1 --json | jq -c '.samples, .scope, .warnings'
		rec-trace info bucket -n 4 | grep -v -e '^Note' -e '^  *[0-9,]*   *[A-Z][A-Za-z./-]*$'
		rec-trace info bucket --host 'shape*' --json | jq -c '.hosts, (.processes[] | [.pid, .host]), .scope'
		rec-trace report bucket/older --host example -n 1 --process 'dotnet@example#2'
		rec-trace events 'bucket/*/s*.nettrace' --host shapes --limit 1
		rec-trace events - shapes.nettrace -e cpu --limit 1 --json <samples.nettrace | jq -c '[.pid, .host]'
		rec-trace convert bucket/older/ -f pprof --host example && decode_pprof <bucket/older.pb.gz | grep -o 'host=[^ ,]*' | sort -u
		rec-trace convert samples.nettrace dotnet.nettrace -f html && page_summary <traces.html
		rec-trace convert bucket -f folded -o bucket/waits.nettrace
		rec-trace convert bucket/older -f filtrace
		rec-trace symbolize bucket
		rec-trace report bucket --host exampel
		rec-trace report samples.nettrace absent.nettrace
		rec-trace report 'absent*'
		mkdir empty && rec-trace report empty
	EOF
}

@test "times on the clock" {
	assert_transcript clock-times <<-'EOF'
		rec-trace report bucket/older --time 2026-12-29 -n 1
		TZ=CET-1 rec-trace report bucket/older --time 11:42 -n 1 --json | jq -c .scope
		rec-trace report samples.nettrace --time 10:42:31.3Z,+0.1s -n 1
		rec-trace report samples.nettrace --time 00:00:00.1,00:00:00.2 -n 1
		rec-trace diff bucket --before 2026-12-29T10:42:31,10:42:31.4 --after '2026-12-29 10:42:31.4,+0.3' -n 1
		rec-trace diff samples.nettrace ring.nettrace waits.nettrace
		rec-trace report bucket/older --time 01:00
		rec-trace report samples.nettrace --time 2026-12-30
		rec-trace report samples.nettrace --time 2026-12-29,2026-12-29
		rec-trace report samples.nettrace --time 25:00
		rec-trace report bucket/older --time 10:40-10:45 --json | jq -c .scope
		rec-trace report bucket/older --time '10:40, +5m' --json | jq -c .scope
		rec-trace report bucket/older --time '2026-12-29 10:40-10:45'
	EOF
}
