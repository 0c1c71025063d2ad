// Numbers with their units, as people read them.
#pragma once
#include <stdint.h>

#define MS_DECIMALS 6 // With which json_scaled turns nanoseconds into milliseconds.

struct short_text {
	char text[32];
};

struct short_text format_count(uint64_t count); // 12,345
struct short_text format_bytes(uint64_t bytes); // 1.2 MB
struct short_text format_duration(uint64_t ns); // 12.3 ms
struct short_text format_real(double value);	// 0.25, 12.3 or 1,234
// Never rounded up to 100 or down to 0.
struct short_text format_percent(uint64_t part, uint64_t whole); // 99.7 %
