#!/usr/bin/env bats
# scripts/check-layers, on a small tree that is in order until a test plants one fault in it.

# plant FILE LINE...: appends the lines to a tracked file.
plant() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' "${@:2}" >>"$1"
	git add "$1"
}

# expect STATUS: the check exits so, and prints exactly what is on standard input.
expect() {
	local printed status=0
	printed=$("$BATS_TEST_DIRNAME/../../scripts/check-layers" . 2>&1) || status=$?
	diff --unified <(printf '%s\n' "$(cat)") <(printf '%s\n' "$printed")
	[ "$status" = "$1" ]
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	git init --quiet
	plant docs/architecture.md '## Layout' '```' 'top/  uses low/' 'left/  right/  side by side' 'low/' '```'
	plant top/main.c '#include "top/part/part.h"' '#include "left/left.h"' 'struct local { int a; };'
	plant top/top.h '#include "low/low.h"'
	plant top/part/part.h '#include "right/right.h"'
	plant left/left.h '#include "low/low.h"'
	plant left/more/more.h '#pragma once'
	plant right/right.h '#include "low/low.h"'
	plant right/more/more.h '#pragma once'
	plant low/low.h 'struct shared {' 'int a;' '};'
}

@test "a tree in order passes, whatever tests, comments and two .c files define" {
	plant low/low.c 'struct local { int b; };' '// struct shared { }' 'struct shared value = { 0 };'
	plant tests/test.c '#include "top/top.h"' 'struct shared { int b; };'
	expect 0 </dev/null
}

@test "a folder and its subfolder may not include each other" {
	plant top/part/part.c '#include "../top.h"'
	expect 1 <<-'EOF'
		cycle: top/ includes top/part/, which leads back to it
		    top/main.c:1: includes top/part/part.h
		cycle: top/part/ includes top/, which leads back to it
		    top/part/part.c:1: includes top/top.h
	EOF
}

@test "a cycle is found through a third folder" {
	plant top/part/part.c '#include "top/other/other.h"'
	plant top/other/other.h '#include "top/top.h"'
	expect 1 <<-'EOF'
		cycle: top/ includes top/part/, which leads back to it
		    top/main.c:1: includes top/part/part.h
		cycle: top/other/ includes top/, which leads back to it
		    top/other/other.h:1: includes top/top.h
		cycle: top/part/ includes top/other/, which leads back to it
		    top/part/part.c:1: includes top/other/other.h
	EOF
}

@test "two folders may not include each other's subfolders" {
	plant left/left.c '#include "right/more/more.h"'
	plant right/right.c '#include "left/more/more.h"'
	expect 1 <<-'EOF'
		cycle: left/ includes right/, which leads back to it
		    left/left.c:1: includes right/more/more.h
		cycle: right/ includes left/, which leads back to it
		    right/right.c:1: includes left/more/more.h
		floor: left/left.c:1: includes right/more/more.h, which is not on a lower floor
		floor: right/right.c:1: includes left/more/more.h, which is not on a lower floor
	EOF
}

@test "an upward include fails even where it closes no cycle" {
	sed -i 's|^low/$|low/\nlowest/|' docs/architecture.md
	plant lowest/lowest.c '#include "left/left.h"'
	expect 1 <<<'floor: lowest/lowest.c:1: includes left/left.h, which is not on a lower floor'
}

@test "a folder without a floor fails" {
	plant new/new.c '#include "low/low.h"'
	expect 1 <<<'floor: new/ is not in the layout block of docs/architecture.md'
}

@test "a header's tag may not be defined again, in a header or a .c file" {
	plant left/left.c 'union shared { int b; };'
	plant right/right.h 'enum kind { ONE };'
	plant top/top.h 'struct __attribute__((packed)) kind { int a; };'
	expect 1 <<-'EOF'
		tag: kind is defined in right/right.h and top/top.h
		tag: shared is defined in left/left.c and low/low.h
	EOF
}
