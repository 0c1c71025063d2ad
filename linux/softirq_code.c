#include "linux/softirq_code.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

bool softirq_code_find(uint64_t *ret_start, uint64_t *ret_end)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	if (!symbols)
		return false;
	CLEANUP(freep) char *line = NULL;
	uint64_t start = 0, end = 0;
	for (size_t capacity = 0; !end && getline(&line, &capacity, symbols) > 0;) {
		if (strstr(line, " __softirqentry_text_start\n"))
			start = strtoull(line, NULL, 16);
		else if (strstr(line, " __softirqentry_text_end\n"))
			end = strtoull(line, NULL, 16);
	}
	fclose(symbols);
	*ret_start = start;
	*ret_end = end;
	return start && start < end;
}
