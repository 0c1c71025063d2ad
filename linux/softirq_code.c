#include "linux/softirq_code.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

// Newer kernels have moved the work from __do_softirq to handle_softirqs. The compiler may add a suffix.
static bool is_handler(const char *line)
{
	return strstr(line, " handle_softirqs\n") || strstr(line, " handle_softirqs.constprop.0\n") ||
	       strstr(line, " __do_softirq\n");
}

bool softirq_code_find(uint64_t *ret_start, uint64_t *ret_end)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	if (!symbols)
		return false;
	CLEANUP(freep) char *line = NULL;
	uint64_t start = 0, end = 0;
	// The symbols are in order of address, and __do_softirq lies in a section behind all ordinary code.
	for (size_t capacity = 0; !end && getline(&line, &capacity, symbols) > 0;) {
		uint64_t address = strtoull(line, NULL, 16);
		if (start && address > start)
			end = address;
		else if (is_handler(line))
			start = address;
	}
	fclose(symbols);
	*ret_start = start;
	*ret_end = end;
	return start && start < end;
}
