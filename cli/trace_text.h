// Words and numbers that the verbs which read a trace print alike.
#pragma once
#include "base/json.h"
#include "cli/terminal.h"
#include "report/trace.h"

#define DEFAULT_TOP 15
#define MS_DECIMALS 6 // With which json_scaled turns nanoseconds into milliseconds.

struct short_text format_duration(uint64_t ns); // 12.3 ms
struct short_text format_weight(uint64_t weight, enum metric_unit unit);
// Appends a line, safe for a terminal, and its newline.
PRINTF(2, 3) void put_line(struct buffer *out, const char *format, ...);
// Appends "... and 3 more", unless all are shown.
void put_rest(struct buffer *out, size_t shown, size_t count);
// The value of --top; 0 becomes SIZE_MAX.
MUST_CHECK int parse_top(const char *text, size_t *ret, struct error *err);
// Its name, and as many of its arguments as fit a table. Release it with free().
RETURNS_NEW char *process_title(const struct view_process *process);
