// Writes the rows from which readers get the source lines of a .NET method.
#pragma once
#include "process/symbol.h"
#include "record/sinks/rows.h"

// For TraceEvent, before the method's row. Returns the token for that row: 0 if it wrote no map, since TraceEvent
// would then put every frame on the method's first line.
uint32_t line_rows_put_il_map(struct rows *rows, const struct symbol *method, uint64_t start);
// For the verbs, after the method's row and after the assembly's.
void line_rows_put_method(struct rows *rows, const struct symbol *method, uint64_t start);
void line_rows_put_assembly(struct rows *rows, const struct assembly *assembly);
// The most bytes that the first two write, without their fixed parts.
size_t line_rows_most_size(const struct symbol *method);
