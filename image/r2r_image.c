#include "image/r2r_image.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/memory_budget.h"
#include "image/arm64_record.h"

#define MACHINE_LINUX_X64 0xfd1d
#define MACHINE_LINUX_ARM64 0xd11d
#define X64_FUNCTION_SIZE 12
#define ARM64_FUNCTION_SIZE 8
#define RECENT_RECORDS 1024
#define MAX_RECORDS_SIZE (16 << 20)
#define NO_RECORD UINT32_MAX

// The part of the image that holds the unwind records, among data that we do not keep.
struct record_area {
	struct buffer bytes;
	uint32_t rva;
};

static void record_area_free(struct record_area *area)
{
	buffer_free(&area->bytes);
}

static bool record_area_read(struct record_area *area, const struct pe_file *pe, const struct r2r_image *image)
{
	uint32_t low = UINT32_MAX, high = 0;
	for (size_t i = 0; i < image->function_count; i++) {
		uint32_t rva = image->functions[i].unwind_info;
		if (image->is_arm64 && arm64_record_is_packed(rva))
			continue;
		low = MIN(low, rva);
		high = MAX(high, rva);
	}
	if (low > high)
		return true;
	const struct pe_section *section = pe_section_of(&pe->layout, high);
	if (!section)
		return false;
	uint32_t last_size = image->is_arm64 ? ARM64_RECORD_MAX_SIZE : UNWIND_INFO_MAX_SIZE;
	uint32_t end = high + MIN(last_size, section->range.rva + section->range.size - high);
	area->rva = low;
	return pe_file_read(pe, (struct pe_range){ low, end - low }, &area->bytes);
}

static struct cursor record_at(const struct record_area *area, uint32_t rva)
{
	return cursor_at(pe_bytes(&area->bytes), rva - area->rva);
}

// Returns the offset of the record in `records`. Few prologues differ, so most functions share one that is there
// already.
static uint32_t intern_record(struct buffer *records, uint32_t *recent, const uint8_t *record, size_t size)
{
	uint32_t *slot = &recent[XXH3_64bits(record, size) % RECENT_RECORDS];
	if (*slot + size > records->size || memcmp(records->data + *slot, record, size) != 0) {
		if (records->size > MAX_RECORDS_SIZE)
			return NO_RECORD;
		*slot = records->size;
		buffer_put(records, record, size);
	}
	return *slot;
}

static void keep_x64_records(struct r2r_image *image, const struct record_area *area)
{
	uint32_t recent[RECENT_RECORDS] = { 0 };
	uint8_t cold_record[UNWIND_INFO_MAX_SIZE];
	for (size_t i = 0; i < image->function_count; i++) {
		struct runtime_function *function = &image->functions[i];
		struct cursor record = record_at(area, function->unwind_info);
		struct runtime_function parent;
		bool is_cold = unwind_info_parent(record, &parent);
		if (is_cold) {
			image->has_cold_code = true;
			record = record_at(area, parent.unwind_info);
			unwind_info_copy_without_prologue(record, cold_record);
		}
		size_t size = unwind_info_size(record);
		function->unwind_info =
			size ? intern_record(&image->records, recent, is_cold ? cold_record : record.pos, size)
			     : NO_RECORD;
	}
}

// A record also holds its function's length and the places of its epilogues, so few are equal.
static void keep_arm64_records(struct r2r_image *image, const struct record_area *area)
{
	CLEANUP(buffer_free) struct buffer unpacked = { 0 };
	for (size_t i = 0; i < image->function_count; i++) {
		struct runtime_function *function = &image->functions[i];
		struct cursor bytes = record_at(area, function->unwind_info);
		if (arm64_record_is_packed(function->unwind_info)) {
			unpacked.size = 0;
			arm64_record_unpack(function->unwind_info, &unpacked);
			bytes = pe_bytes(&unpacked);
		}
		struct arm64_record record = { 0 };
		bool is_kept = arm64_record_parse(bytes, &record) && image->records.size <= MAX_RECORDS_SIZE;
		function->end = function->begin + record.length * ARM64_INSTRUCTION_SIZE;
		function->unwind_info = is_kept ? image->records.size : NO_RECORD;
		if (is_kept)
			buffer_put(&image->records, bytes.pos, record.size);
	}
}

// False if the table of functions is malformed, or for a system other than Linux on x86-64 or arm64.
static bool read_functions(struct r2r_image *image, const struct pe_file *pe)
{
	struct pe_range table = image->directory.functions;
	bool is_x64 = pe->machine == MACHINE_LINUX_X64;
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	image->is_arm64 = pe->machine == MACHINE_LINUX_ARM64;
	if ((!is_x64 && !image->is_arm64) || !pe_file_read(pe, table, &bytes))
		return false;
	struct cursor c = pe_bytes(&bytes);
	image->function_count = table.size / (is_x64 ? X64_FUNCTION_SIZE : ARM64_FUNCTION_SIZE);
	image->functions = xcalloc(image->function_count, sizeof(*image->functions));
	for (size_t i = 0; i < image->function_count; i++) {
		image->functions[i].begin = cursor_u32(&c);
		image->functions[i].end = is_x64 ? cursor_u32(&c) : 0;
		image->functions[i].unwind_info = cursor_u32(&c);
	}
	CLEANUP(record_area_free) struct record_area area = { 0 };
	if (!record_area_read(&area, pe, image))
		return false;
	if (is_x64)
		keep_x64_records(image, &area);
	else
		keep_arm64_records(image, &area);
	const struct runtime_function *functions = image->functions;
	for (size_t i = 0; i < image->function_count; i++)
		if (functions[i].end < functions[i].begin || (i && functions[i].begin < functions[i - 1].end))
			return false;
	return true;
}

void r2r_image_destroy(struct r2r_image *image)
{
	if (!image)
		return;
	free(image->functions);
	buffer_free(&image->records);
	buffer_free(&image->debug_info);
	free(image);
}

DEFINE_CLEANUP(struct r2r_image, r2r_image_destroy)

int r2r_image_create(const struct pe_file *pe, struct r2r_image **ret, struct error *err)
{
	CLEANUP(r2r_image_destroyp) struct r2r_image *image = xcalloc(1, sizeof(*image));
	image->layout = pe->layout;
	if (!r2r_directory_read(pe, &image->directory))
		return error_say(err, ERROR_INPUT, -ENOEXEC, "no ReadyToRun code at offset %" PRIu64,
				 pe->code.file_offset);
	if (!read_functions(image, pe))
		return error_say(err, ERROR_INPUT, -EBADMSG,
				 "the ReadyToRun image is damaged, too large, or for another system");
	// A composite image's maps can exceed even the full share.
	if (!memory_share_is_cut(MEMORY_IL_MAPS) ||
	    memory_share_holds(MEMORY_IL_MAPS, 2 * (size_t)image->directory.debug_info.size))
		pe_file_read(pe, image->directory.debug_info, &image->debug_info);
	*ret = TAKE(image);
	return 0;
}

const struct runtime_function *r2r_image_function_at(const struct r2r_image *image, uint32_t rva)
{
	const struct runtime_function *function =
		runtime_function_at_or_below(image->functions, image->function_count, rva);
	return function && rva < function->end ? function : NULL;
}
