// Writes the rows that name code: mappings and symbols, and for .NET, modules, methods and their IL-to-native maps.
#pragma once
#include "record/sinks/rows.h"

// Under the row at hand, whose thread must be one of the symbol's process. Its region or assembly goes first, unless
// the trace has that already.
void name_rows_put(struct rows *rows, const struct symbol *symbol);
