#include "unwind/r2r_rule.h"

#include "unwind/arm64_record_rule.h"
#include "unwind/unwind_info_rule.h"

struct unwind_rule r2r_rule(const struct r2r_image *image, uint64_t offset, const struct code_point *point)
{
	uint32_t rva;
	if (!pe_rva_of_offset(&image->layout, offset, &rva))
		return (struct unwind_rule){ .kind = RULE_NONE };
	// A call can be the last instruction of a function.
	const struct runtime_function *function = r2r_image_function_at(image, rva - !point->interrupted);
	if (!function)
		return (struct unwind_rule){ .kind = RULE_NONE };
	struct cursor record = cursor_at(pe_bytes(&image->records), function->unwind_info);
	if (image->is_arm64)
		return arm64_record_rule(record, rva - function->begin, false, point);
	struct function_position position = { .offset = rva - function->begin,
					      .method_end = function->end - function->begin };
	if (image->has_cold_code) {
		// Direct jumps then lead between the parts of a method. Tail calls go through import cells.
		position.method_begin = INT64_MIN;
		position.method_end = INT64_MAX;
	}
	return unwind_info_rule(record, &position, point);
}
