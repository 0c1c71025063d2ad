// Where the kernel's function that runs soft interrupts lies. A stack with a frame there is of a soft interrupt.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// Reads /proc/kallsyms, which takes tens of milliseconds. False if the addresses are hidden.
bool softirq_code_find(uint64_t *ret_start, uint64_t *ret_end);
