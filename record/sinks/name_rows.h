// Writes the rows that name code, and remembers what one trace has been told: mappings and symbols, and for .NET,
// modules, methods and their IL-to-native maps.
#pragma once
#include "record/events/stack.h"
#include "record/sinks/address_claims.h"
#include "record/sinks/rows.h"

struct written_name {
	uint32_t generation;
	uint32_t id;	   // Of a region.
	bool awaits_lines; // Of a method or an assembly: a further row may be due.
	uint64_t shift;	   // Added to the code's addresses in the trace.
};

struct name_rows {
	struct slot_table symbols, regions, assemblies; // Of struct written_name.
	uint32_t last_id;				// Of mappings and symbols.
};

void name_rows_init(struct name_rows *names);
void name_rows_free(struct name_rows *names);

// Writes a symbol that the trace does not have, after its region or assembly if need be. For one that awaits lines, it
// writes those if they have come. The thread of the row at hand, and the claims, must be of the symbol's process.
// Without claims it keeps its addresses.
void name_rows_put(struct name_rows *names, struct rows *rows, struct address_claims *claims, struct symbol *symbol);
// The most bytes that naming the stack's frames would add to the trace.
size_t name_rows_most_size(const struct name_rows *names, const struct stack *stack);
