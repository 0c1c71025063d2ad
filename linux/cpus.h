// Sets of CPUs, of any size.
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct cpu_list {
	unsigned *items;
	size_t count, capacity;
};

// Adds the CPUs of a list such as "0-3,8". Returns false if the text is not such a list.
bool cpu_list_parse(struct cpu_list *list, const char *text);
MUST_CHECK int cpu_list_read_online(struct cpu_list *list, struct error *err);
// Adds it unless it is there.
void cpu_list_add(struct cpu_list *list, unsigned cpu);
// A new string such as "0-3,8".
char *cpu_list_format(const struct cpu_list *list);
bool cpu_list_has(const struct cpu_list *list, unsigned cpu);
void cpu_list_free(struct cpu_list *list);

// One more than the highest CPU number that this machine can have.
unsigned cpu_number_limit(void);
// For how many CPUs beyond those online to keep room: all that are switched off, and a few that may be plugged in. A
// virtual machine can have hundreds of empty sockets.
unsigned cpu_spare_count(void);
