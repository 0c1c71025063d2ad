// Writes the rows that name code: mappings and symbols, and for .NET, modules, methods and their IL-to-native maps.
#pragma once
#include "record/events/stack.h"
#include "record/sinks/rows.h"

// Under the row at hand, whose thread must be one of the symbol's process. Its region or assembly goes first, unless
// the trace has that already.
void name_rows_put(struct rows *rows, const struct symbol *symbol);
// The most bytes that naming the stack's frames would add to the trace.
size_t name_rows_most_size(const struct rows *rows, const struct stack *stack);
