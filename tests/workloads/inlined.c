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

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		outer(); // calls outer
	return 0;
}
