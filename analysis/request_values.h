// Outgoing calls and their lines in words, alike in the verb `requests` and in findings.
#pragma once
#include "analysis/request_stats.h"
#include "analysis/result.h"
#include "trace/outgoing_calls.h"

// Appends as much of the title as fits a line. Of a long query that is its start, and its end from FROM on.
void put_short_target(struct buffer *out, const struct call_target *target);
// Appends the prefix and "Cart.Add, Cart.cs:12"; or nothing if the site is NULL.
void put_site_text(struct buffer *out, const char *prefix, const struct trace_stack *site);
// Adds `function`, `file` and `line`, which are null where they are not known.
void result_put_site(struct result_value *record, const struct trace_stack *site);
// Adds `p50Ms`, `p99Ms` and `maxMs`.
void result_put_spread(struct result_value *record, const struct duration_spread *spread);
