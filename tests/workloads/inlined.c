// Spends 0.2 s of CPU time on one line of a function that is inlined twice over. Tests find the lines by their
// comments.
#include <time.h>

#define INLINED static inline __attribute__((always_inline))

static volatile unsigned sink;

INLINED void inner(void)
{
	// clang-format off
	for (unsigned i = 0; i < 1000000; i++) sink = sink * 31 + i; // hot
	// clang-format on
}

INLINED void middle(void)
{
	inner(); // calls inner
	sink++;
}

__attribute__((noinline)) static void outer(void)
{
	sink--;
	middle(); // calls middle
}

#ifdef WITH_UNUSED_CODE
#define TIMES_8(code) code code code code code code code code
// A linker that discards it leaves its lines at the addresses from 0 on, which reach past those of the real code.
void unused(void)
{
	TIMES_8(TIMES_8(TIMES_8(sink = sink * 3 + 1;)))
	TIMES_8(TIMES_8(TIMES_8(sink = sink * 5 + 1;)))
}
#endif

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		outer(); // calls outer
	return 0;
}
