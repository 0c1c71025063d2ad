// Words and numbers that the verbs which read a trace print alike.
#pragma once
#include "base/json.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "render/units.h"
#include "report/metric.h"

#define DEFAULT_TOP 15

struct short_text format_weight(uint64_t weight, enum metric_unit unit);
// Appends "... and 3 more", unless all are shown.
void put_rest(struct buffer *out, size_t shown, size_t count);
// The value of --top; 0 becomes SIZE_MAX.
MUST_CHECK int parse_top(const char *text, size_t *ret, struct error *err);
// Its name, and as many of its arguments as fit a table. Release it with free().
RETURNS_NEW char *process_title(const struct view_process *process);
