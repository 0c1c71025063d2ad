// The table of functions in a ReadyToRun image, with their unwind records.
#pragma once
#include "image/pe_file.h"
#include "unwind/unwind_info.h"

struct r2r_functions {
	struct runtime_function *items; // Sorted. Their unwind_info is an offset in records.
	size_t count;
	struct buffer records;
	bool has_cold_code;
};

// False if the table is malformed. Free the functions in either case.
bool r2r_functions_read(struct r2r_functions *functions, const struct pe_file *pe, struct pe_range table);
void r2r_functions_free(struct r2r_functions *functions);

const struct runtime_function *r2r_functions_find(const struct r2r_functions *functions, uint32_t rva);
struct unwind_rule r2r_functions_rule(const struct r2r_functions *functions, uint32_t rva,
				      const struct code_point *point);
