#include "symbolize/clr_stubs.h"

#include <elf.h>

#include "base/macros.h"
#include "image/code_shape.h"

#define MAX_STEPS 44
#define CACHE_PROBE                                                                                                 \
	"48 8b d0 48 c1 e8 *1 48 03 c2 48 35 *4 48 25 *4 4a 8b 04 10 49 ba *8 48 3b 50 *1 75 *1 4c 3b 50 *1 75 *1 " \
	"48 8b 40 *1 5a ff e0"
#define CACHE_MISS "52 49 ba *8 50 48 b8 *8 ff e0"

// Instructions that some stubs have any number of before their fixed end.
static const char *const moves[] = { "48 8b c4", "48 8b f7", "49 89 fb", "48 89 f7", "48 89 d6", "48 89 ca", "4c 89 c1",
				     "4d 89 c8", "48 89 fe", "48 89 f2", "48 89 d1", "49 89 c8", "4d 89 c1", NULL };
static const char *const loads[] = { "48 8b 40 *1", "48 8b 80 *4", "48 8b 00", "48 81 b8 *8 7e *1", NULL };

// A stub is its head, if it has one, then its steps, then its shape. One that is part of another comes after it.
struct stub_kind {
	const char *name, *shape;
	const char *const *steps;
	const char *head;
};

static const struct stub_kind x64_stubs[] = {
	// The runtime copies the barrier that suits its collector into a space of 192 bytes or more.
	{ "[write barrier]", .shape = "48 89 37 49 89 f8 48 b8 *184" },
	{ "[write barrier]", .shape = "48 89 37 48 89 f8 49 *185" },
	{ "[write barrier]", .shape = "48 89 37 0f 1f 00 48 b8 *184" },
	// For a call site that has seen many types, one type, and none.
	{ "[interface dispatch stub]", .shape = "48 8b 07 52 49 ba *8 " CACHE_PROBE },
	{ "[interface dispatch stub]", .shape = "52 49 ba *8 48 8b 07 " CACHE_PROBE },
	{ "[interface dispatch stub]", .shape = "48 b8 *8 83 00 ff 7d *1 49 83 cb 01 " CACHE_MISS },
	{ "[interface dispatch stub]", .shape = "48 b8 *8 48 39 07 90 48 b8 *8 0f 85 *4 ff e0" },
	{ "[interface dispatch stub]", .shape = "48 b8 *8 48 39 07 90 48 b8 *8 75 02 ff e0 48 b8 *8 ff e0" },
	{ "[interface dispatch stub]", .shape = "90 48 b8 *8 50 48 b8 *8 ff e0" },
	{ "[virtual call stub]", .shape = "48 8b 07 48 8b 40 *1 ff 20" },
	{ "[virtual call stub]", .shape = "48 8b 07 48 8b 40 *1 ff 60 *1" },
	{ "[virtual call stub]", .shape = "48 8b 07 48 8b 80 *4 ff 20" },
	{ "[virtual call stub]", .shape = "48 8b 07 48 8b 80 *4 ff 60 *1" },
	{ "[call counting stub]", .shape = "48 8b 05 *4 66 ff 08 74 06 ff 25 *4 ff 25 *4" },
	{ "[precode]", .shape = "ff 25 *4 4c 8b 15 *4 ff 25 *4" },
	{ "[precode]", .shape = "4c 8b 15 *4 ff 25 *4" },
	// Moves the arguments down over the delegate, and jumps to the delegate's second pointer.
	{ "[delegate thunk]", .shape = "4d 8b 53 20 49 83 c3 20 *1 ff e2", moves },
	{ "[unboxing stub]", .shape = "48 83 c7 08 48 b8 *8 ff e0" },
	// Gives shared generic code its type or method.
	{ "[instantiating stub]", .shape = "48 bf *8 48 b8 *8 ff e0", moves },
	{ "[instantiating stub]", .shape = "48 be *8 48 b8 *8 ff e0", moves },
	// For precompiled code: reads a generic dictionary.
	{ "[generic lookup stub]", .shape = "48 85 c0 74 01 c3 48 be *8 e9 *4", loads, "48 8b 47 *1" },
	{ "[generic lookup stub]", .shape = "c3 cc", loads, "48 8b 47 *1 48 8b 40 *1" },
	// Gives a helper its constant arguments.
	{ "[helper stub]", .shape = "48 bf *8 48 be *8 e9 *4" },
	{ "[helper stub]", .shape = "48 bf *8 e9 *4", moves },
	{ "[helper stub]", .shape = "48 be *8 e9 *4" },
	{ "[helper stub]", .shape = "48 ba *8 e9 *4" },
	// Returns a constant.
	{ "[helper stub]", .shape = "48 b8 *8 c3" },
	{ "[jump stub]", .shape = "48 b8 *8 ff e0" },
};

static const char *const any_instruction[] = { "????????", NULL };
static const char *const arm64_moves[] = { "aa0?03e?", "9100000?", NULL };
static const char *const arm64_loads[] = { "f94???00", NULL };

static const struct stub_kind arm64_stubs[] = {
	// stlr x15, [x14], up to add x14, x14, 8; ret. Before that come the entries that check the place first.
	{ "[write barrier]", .shape = "910021ce d65f03c0", any_instruction, "c89ffdcf" },
	{ "[write barrier]", .shape = "f80085cf d65f03c0", any_instruction, "f84085af 14000002 d503201f" },
	// For a call site that has seen many types, in three parts; one type; and none.
	{ "[interface dispatch stub]", .shape = "d61f0180", any_instruction, "f940000c 8b4c3189" },
	{ "[interface dispatch stub]", .shape = "1000???a f940??4c f940??4d d61f01a0" },
	{ "[interface dispatch stub]",
	  .shape = "1000???a f940014d b94001a9 71000529 b90001a9 54ff???a b240016b 17ffff??" },
	{ "[interface dispatch stub]",
	  .shape = "f940000d 100000e9 a940312a eb0a01bf 54000041 d61f0180 580000c9 d61f0120" },
	{ "[interface dispatch stub]", .shape = "10000089 a940312a d61f0140" },
	{ "[virtual call stub]", .shape = "f9400009 f9????29 f9????29 d61f0120" },
	{ "[call counting stub]",
	  .shape = "58?????9 7940012a 7100054a 7900012a 54000060 58?????9 d61f0120 58?????a d61f0140" },
	{ "[precode]", .shape = "58?????b d61f0160 58?????c 58?????b d61f0160" },
	{ "[precode]", .shape = "58?????b d61f0160 d50339bf 58?????c 58?????b d61f0160" },
	{ "[precode]", .shape = "58?????a 58?????c d61f0140" },
	{ "[delegate thunk]", .shape = "d61f0200", arm64_moves, "f9401010 9100800b" },
	{ "[unboxing stub]", .shape = "91002000 580000?0 d61f0200" },
	{ "[instantiating stub]", .shape = "d2?????? f2?????? f2?????? 580000?0 d61f0200", arm64_moves },
	{ "[generic lookup stub]", .shape = "a8c13101 d61f0180", any_instruction, "91000009 f94???00" },
	{ "[generic lookup stub]", .shape = "d65f03c0", arm64_loads, "f94???00 f94???00" },
	{ "[helper stub]", .shape = "100000?8 a8c1310? d61f0180", arm64_moves },
	{ "[helper stub]", .shape = "58000040 d61f03c0" },
	{ "[jump stub]", .shape = "58000050 d61f0200" },
};

// The size of the stub that the code starts with; 0 if it is not of this kind.
static size_t match(struct cursor code, const struct stub_kind *kind)
{
	size_t size = kind->head ? code_shape_match(code, kind->head) : 0;
	if (kind->head && !size)
		return 0;
	for (size_t count = 0, step = 1; step && count <= MAX_STEPS; count++, size += step) {
		size_t end = code_shape_match(cursor_at(code, size), kind->shape);
		if (end)
			return size + end <= CLR_STUB_MAX_SIZE ? size + end : 0;
		step = 0;
		for (const char *const *shape = kind->steps; shape && *shape && !step; shape++)
			step = code_shape_match(cursor_at(code, size), *shape);
	}
	return 0;
}

// Matching parses the shapes, so this first rules out most places in x86-64 code by one byte.
static bool may_start(uint8_t byte, const struct stub_kind *kind, uint8_t first)
{
	return byte == first || (kind->steps && !kind->head && (byte & 0xf8) == 0x48); // Each step has that prefix.
}

const char *clr_stub_find(unsigned machine, struct cursor code, size_t at, struct range *ret)
{
	const struct stub_kind *stubs = machine == EM_AARCH64 ? arm64_stubs : x64_stubs;
	size_t count = machine == EM_AARCH64 ? ARRAY_SIZE(arm64_stubs) : ARRAY_SIZE(x64_stubs);
	for (size_t i = 0; at < code.left && i < count; i++) {
		uint8_t first = strtoul(stubs[i].head ?: stubs[i].shape, NULL, 16);
		for (size_t back = MIN(at, CLR_STUB_MAX_SIZE) + 1; back--;) {
			if (machine != EM_AARCH64 && !may_start(code.pos[at - back], &stubs[i], first))
				continue;
			size_t size = match(cursor_at(code, at - back), &stubs[i]);
			if (size > back) {
				*ret = (struct range){ at - back, at - back + size };
				return stubs[i].name;
			}
		}
	}
	return NULL;
}
