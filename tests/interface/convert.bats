#!/usr/bin/env bats
# What convert writes for traces that a released rec-trace wrote.

load frozen

setup() {
	enter_fixtures
}

@test "convert --format folded" {
	assert_transcript convert-folded <<-'EOF'
		rec-trace convert samples.nettrace --format folded --output -
		rec-trace convert waits.nettrace -f folded -o - --metric off-cpu
		rec-trace convert dotnet.nettrace -f folded -o - -m alloc
		rec-trace convert dotnet.nettrace -f folded -o - -m exceptions
		rec-trace convert dotnet.nettrace -f folded -o - -m contention
		rec-trace convert dotnet.nettrace -f folded -o - -m GC/Start
		rec-trace convert ring.nettrace -f folded -o -
		rec-trace convert samples.nettrace -f folded -o - --process native --time 0.5,
		rec-trace convert samples.nettrace -f folded -o - --process native --time 0.5, --app workload
		rec-trace convert waits.nettrace -f folded -o - -p 9 --thread partner
	EOF
}

@test "convert --format speedscope" {
	assert_transcript convert-speedscope <<-'EOF'
		rec-trace convert samples.nettrace -f speedscope -o - -p native | rows
		rec-trace convert waits.nettrace -f speedscope -o - -t partner | rows
		rec-trace convert dotnet.nettrace -f speedscope -o - -m alloc | rows
		rec-trace convert dotnet.nettrace -f speedscope -o - -m exceptions | rows
		rec-trace convert ring.nettrace -f speedscope -o - | rows
		rec-trace convert version-6.nettrace -f speedscope -o - | digest
	EOF
}

@test "convert --format chromium" {
	assert_transcript convert-chromium <<-'EOF'
		rec-trace convert samples.nettrace -f chromium -o - -p native | rows
		rec-trace convert waits.nettrace -f chromium -o - --time 0.085,0.095 | rows
		rec-trace convert dotnet.nettrace -f chromium -o - | rows
		rec-trace convert dotnet.nettrace -f chromium -o - --time 0.1905,0.195 | rows
		rec-trace convert ring.nettrace -f chromium -o - | digest
		rec-trace convert version-6.nettrace -f chromium -o - | digest
	EOF
}

@test "convert --format pprof" {
	needs python3
	assert_transcript convert-pprof <<-'EOF'
		rec-trace convert samples.nettrace -f pprof -o - -p native --time 0.4,0.57 | decode_pprof
		rec-trace convert waits.nettrace -f pprof -o - | decode_pprof
		rec-trace convert dotnet.nettrace -f pprof -o - -m alloc | decode_pprof
		rec-trace convert dotnet.nettrace -f pprof -o - -m exceptions | decode_pprof
		rec-trace convert ring.nettrace -f pprof -o - | decode_pprof
	EOF
}

@test "convert --format html" {
	assert_transcript convert-html <<-'EOF'
		rec-trace convert samples.nettrace -f html -o - | page_summary
		rec-trace convert waits.nettrace -f html -o - -t partner | page_summary
		rec-trace convert dotnet.nettrace -f html -o - -m alloc | page_summary
		rec-trace convert ring.nettrace -f html -o - -m exceptions | page_summary
		rec-trace convert loss.nettrace -f html -o - | page_summary
		head -c -3 samples.nettrace >cut.nettrace && rec-trace convert cut.nettrace -f html -o - -t 41 | page_summary
		mkdir empty && rec-trace convert samples.nettrace -f html -o - --sources empty | page_summary
		rec-trace convert samples.nettrace -f html --sources absent
		rec-trace convert samples.nettrace -f folded --sources empty
		rec-trace diff samples.nettrace ring.nettrace --format html --output - | page_summary
		rec-trace diff samples.nettrace ring.nettrace -f html
		rec-trace diff samples.nettrace ring.nettrace -f html -o samples.nettrace
		rec-trace diff samples.nettrace ring.nettrace -f html --json
	EOF
}

@test "convert's default metric, and the names and mode of its files" {
	assert_transcript convert-defaults <<-'EOF'
		rec-trace convert dotnet.nettrace -f folded -o -
		rec-trace convert kernel.nettrace -f FOLDED -o -
		cat loss.nettrace | rec-trace convert - -f folded
		mkdir in && cp ring.nettrace in && for f in speedscope chromium pprof folded html; do rec-trace convert in/ring.nettrace -f $f; done
		rm in/ring.nettrace && stat -c '%a %n' in/*
		mkdir out && rec-trace convert ring.nettrace -f folded -o out && rec-trace convert ring.nettrace -f folded -o out/named
		cmp out/ring.folded out/named && stat -c '%a %n' out/*
	EOF
}
