// Sets of CPUs, of any size.
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct cpu_list {
	unsigned *items;
	size_t count, capacity;
};

// Adds those of a list such as "0-3,8". False if the text is not one.
bool cpu_list_parse(struct cpu_list *list, const char *text);
MUST_CHECK int cpu_list_read_online(struct cpu_list *list, struct error *err);
bool cpu_list_has(const struct cpu_list *list, unsigned cpu);
void cpu_list_free(struct cpu_list *list);

// Above the number of every CPU that the machine could ever have.
unsigned cpu_number_limit(void);
