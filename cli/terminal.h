// Text for people. Names come from other programs, so whatever could steer a terminal is escaped.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/macros.h"

// Prints one line, and its newline.
PRINTF(2, 3) void terminal_line(FILE *stream, const char *format, ...);
// Whether a line can be written without waiting. Ctrl-S, a stalled ssh or a full pipe must not stop a recording.
bool terminal_has_room(int fd);
// Whether fd is a terminal whose foreground job this is.
bool terminal_is_foreground(int fd);

struct short_text {
	char text[32];
};

struct short_text format_count(uint64_t count); // 12,345
struct short_text format_bytes(uint64_t bytes); // 1.2 MB
// Never rounded up to 100 or down to 0.
struct short_text format_percent(uint64_t part, uint64_t whole); // 99.7 %
