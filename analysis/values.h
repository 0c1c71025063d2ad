// Parts of the trace model as values, spelled alike in every result.
#pragma once
#include "analysis/result.h"
#include "trace/metric.h"

struct result_value weight_value(uint64_t weight, enum metric_unit unit);
// The process's name, what tells it from the SDK's other tools, and as many of its arguments as fit a table. It
// replaces the content of `text`, and borrows that.
struct result_value process_title_value(struct buffer *text, const struct trace_process *process);
// Adds `module`, `function` and `kind` to a record.
void result_put_frame(struct result_value *record, const struct trace_frame *frame);
// Adds `file` and `line`, which are null where they are not known, and `lastLine` if the code may be a later line's.
void result_put_line(struct result_value *record, const struct trace_frame *frame);
// Appends "Pricing.cs:88" or "Pricing.cs:88 to 90". The frame must have a line.
void put_line_text(struct buffer *out, const struct trace_frame *frame);
