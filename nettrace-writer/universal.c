#include "nettrace-writer/universal.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "nettrace-writer/encode.h"

// Limits in bytes of UTF-8. A payload has at most one long UTF-8 text, or three UTF-16 texts, which take twice the
// size.
#define MAX_TEXT_SIZE 60000
#define MAX_WIDE_TEXT_SIZE 10000
#define MAX_BUILD_ID_DIGITS 256
#define MAX_IL_MAP_ENTRIES (MAX_TEXT_SIZE / IL_MAP_ENTRY_SIZE)

// TraceEvent finds the cpu event by its name. With this id, its thread-time computers do not make a frame of it too.
#define MANIFEST_EVENT_ID 0xfffe
#define ALLOCATION_TICK_ID 10
#define SAMPLED_ALLOCATION_HIGH_ID 20
#define SAMPLED_ALLOCATION_LOW_ID 32
#define CONTEXT_SWITCH_UNUSED_SIZE 16
#define METHOD_FLAG_JITTED 8
#define PERIOD_UNIT_NS 100
#define THREAD_UNUSED_SIZE 64

// clang-format off
#define FIELD(field_name, field_type) { .name = (field_name), .type = (field_type) }
#define TEXT_FIELD(field_name) FIELD(field_name, FIELD_ARRAY), FIELD("", FIELD_UTF8_UNIT)
#define FIELDS(array) .fields = (array), .field_count = ARRAY_SIZE(array)

// Readers know the Windows kernel's events by these GUIDs and their ids, not by name.
#define PROVIDER_ETW_THREAD \
	.provider = "Windows.Kernel.Thread", .has_guid = true, \
	.guid = { 0xd1, 0xa8, 0x6f, 0x3d, 0x05, 0xfe, 0xd0, 0x11, 0x9d, 0xda, 0x00, 0xc0, 0x4f, 0xd7, 0xba, 0x7c }
#define PROVIDER_ETW_PERF_INFO \
	.provider = "Windows.Kernel.PerfInfo", .has_guid = true, \
	.guid = { 0xb4, 0xbf, 0x1d, 0xce, 0x7e, 0x13, 0xa6, 0x4d, 0x87, 0xb0, 0x3f, 0x59, 0xaa, 0x10, 0x2c, 0xbc }
// clang-format on

static void put_text(struct buffer *out, const char *text)
{
	size_t opened_at = encode_open_sized(out);
	text_put_valid(out, text, MAX_TEXT_SIZE);
	encode_close_sized(out, opened_at);
}

static void put_wide_text(struct buffer *out, const char *text)
{
	CLEANUP(buffer_free) struct buffer valid = { 0 };
	text_put_valid(&valid, text, MAX_WIDE_TEXT_SIZE);
	text_to_utf16z(out, buffer_string(&valid));
}

static void put_zeros(struct buffer *out, size_t size)
{
	memset(buffer_extend(out, size), 0, size);
}

static const struct field value_fields[] = { FIELD("Value", FIELD_VARUINT) };
const struct event_schema universal_cpu = {
	.provider = PROVIDER_EVENTS,
	.name = "cpu",
	.id = MANIFEST_EVENT_ID,
	FIELDS(value_fields),
};
static const struct field exact_cpu_fields[] = { FIELD("Value", FIELD_VARUINT), FIELD("Offset", FIELD_VARUINT) };
const struct event_schema universal_exact_cpu = {
	.provider = PROVIDER_EVENTS,
	.name = "cpu",
	.id = MANIFEST_EVENT_ID,
	FIELDS(exact_cpu_fields),
};
const struct event_schema universal_cswitch = {
	.provider = PROVIDER_EVENTS,
	.name = "cswitch",
	.id = 2,
	FIELDS(value_fields),
};

static const struct field process_fields[] = {
	FIELD("NamespaceId", FIELD_VARUINT),
	TEXT_FIELD("Name"),
	TEXT_FIELD("NamespaceName"),
};
const struct event_schema universal_existing_process = {
	.provider = PROVIDER_SYSTEM,
	.name = "ExistingProcess",
	.id = 0,
	FIELDS(process_fields),
};
const struct event_schema universal_process_create = {
	.provider = PROVIDER_SYSTEM,
	.name = "ProcessCreate",
	.id = 1,
	FIELDS(process_fields),
};
const struct event_schema universal_process_exit = { .provider = PROVIDER_SYSTEM, .name = "ProcessExit", .id = 2 };

void universal_put_process(struct buffer *out, uint32_t inner_pid, const char *name)
{
	buffer_varint(out, inner_pid);
	put_text(out, name);
	put_text(out, "");
}

static const struct field mapping_metadata_fields[] = {
	FIELD("Id", FIELD_VARUINT),
	TEXT_FIELD("SymbolMetadata"),
	TEXT_FIELD("VersionMetadata"),
};
const struct event_schema universal_mapping_metadata = {
	.provider = PROVIDER_SYSTEM,
	.name = "ProcessMappingMetadata",
	.id = 5,
	FIELDS(mapping_metadata_fields),
};

void universal_put_elf_metadata(struct buffer *out, uint64_t id, const char *build_id_hex, uint64_t segment_vaddr,
				uint64_t segment_offset)
{
	int digits = 0; // Only hexadecimal digits are copied, so the JSON needs no escapes.
	while (digits < MAX_BUILD_ID_DIGITS && isxdigit((unsigned char)build_id_hex[digits]))
		digits++;
	buffer_varint(out, id);
	size_t opened_at = encode_open_sized(out);
	buffer_printf(out,
		      "{\"type\":\"ELF\",\"build_id\":\"%.*s\",\"p_vaddr\":\"0x%" PRIx64 "\",\"p_offset\":\"0x%" PRIx64
		      "\",\"debug_link\":\"\"}",
		      digits, build_id_hex, segment_vaddr, segment_offset);
	encode_close_sized(out, opened_at);
	put_text(out, "");
}

static const struct field mapping_fields[] = {
	FIELD("Id", FIELD_VARUINT),
	FIELD("StartAddress", FIELD_VARUINT),
	FIELD("EndAddress", FIELD_VARUINT),
	FIELD("FileOffset", FIELD_VARUINT),
	TEXT_FIELD("FileName"),
	FIELD("MetadataId", FIELD_VARUINT),
};
const struct event_schema universal_mapping = {
	.provider = PROVIDER_SYSTEM,
	.name = "ProcessMapping",
	.id = 3,
	FIELDS(mapping_fields),
};

void universal_put_mapping(struct buffer *out, uint64_t id, uint64_t start, uint64_t end, uint64_t file_offset,
			   const char *path, uint64_t metadata_id)
{
	buffer_varint(out, id);
	buffer_varint(out, start);
	buffer_varint(out, end);
	buffer_varint(out, file_offset);
	put_text(out, path);
	buffer_varint(out, metadata_id);
}

static const struct field symbol_fields[] = {
	FIELD("Id", FIELD_VARUINT),
	FIELD("MappingId", FIELD_VARUINT),
	FIELD("StartAddress", FIELD_VARUINT),
	FIELD("EndAddress", FIELD_VARUINT),
	TEXT_FIELD("Name"),
};
const struct event_schema universal_symbol = {
	.provider = PROVIDER_SYSTEM,
	.name = "ProcessSymbol",
	.id = 4,
	FIELDS(symbol_fields),
};

void universal_put_symbol(struct buffer *out, uint64_t id, uint64_t mapping_id, uint64_t start, uint64_t end,
			  const char *name)
{
	buffer_varint(out, id);
	buffer_varint(out, mapping_id);
	buffer_varint(out, start);
	buffer_varint(out, end > start ? end - 1 : start); // Unlike a mapping's, it is inclusive.
	put_text(out, name);
}

static const struct field thread_fields[] = {
	FIELD("ProcessID", FIELD_I32),
	FIELD("ThreadID", FIELD_I32),
	{ .name = "Unused", .type = FIELD_FIXED_ARRAY, .count = THREAD_UNUSED_SIZE },
	FIELD("", FIELD_U8),
	FIELD("ThreadName", FIELD_UTF16Z),
};
const struct event_schema etw_thread_start = {
	PROVIDER_ETW_THREAD, .name = "ThreadStart", .id = 1, .version = 3, FIELDS(thread_fields),
};
const struct event_schema etw_thread_rundown = {
	PROVIDER_ETW_THREAD, .name = "ThreadDCStart", .id = 3, .version = 3, FIELDS(thread_fields),
};
const struct event_schema etw_thread_end = {
	PROVIDER_ETW_THREAD, .name = "ThreadEnd", .id = 2, .version = 3, FIELDS(thread_fields),
};

void etw_put_thread(struct buffer *out, uint32_t pid, uint32_t tid)
{
	buffer_u32(out, pid);
	buffer_u32(out, tid);
	put_zeros(out, THREAD_UNUSED_SIZE);
	text_to_utf16z(out, "");
}

static const struct field context_switch_fields[] = {
	FIELD("NewThreadID", FIELD_I32),
	FIELD("OldThreadID", FIELD_I32),
	{ .name = "Unused", .type = FIELD_FIXED_ARRAY, .count = CONTEXT_SWITCH_UNUSED_SIZE },
	FIELD("", FIELD_U8),
};
const struct event_schema etw_context_switch = {
	PROVIDER_ETW_THREAD, .name = "CSwitch", .id = 36, .version = 2, FIELDS(context_switch_fields),
};

void etw_put_context_switch(struct buffer *out, uint32_t old_tid, uint32_t new_tid)
{
	buffer_u32(out, new_tid);
	buffer_u32(out, old_tid);
	put_zeros(out, CONTEXT_SWITCH_UNUSED_SIZE);
}

static const struct field thread_name_fields[] = {
	FIELD("ProcessID", FIELD_I32),
	FIELD("ThreadID", FIELD_I32),
	FIELD("ThreadName", FIELD_UTF16Z),
};
const struct event_schema etw_thread_name = {
	PROVIDER_ETW_THREAD, .name = "ThreadSetName", .id = 72, .version = 2, FIELDS(thread_name_fields),
};

void etw_put_thread_name(struct buffer *out, uint32_t pid, uint32_t tid, const char *name)
{
	buffer_u32(out, pid);
	buffer_u32(out, tid);
	put_wide_text(out, name);
}

static const struct field sample_period_fields[] = {
	FIELD("SampleSource", FIELD_I32),
	FIELD("NewInterval", FIELD_I32),
	FIELD("OldInterval", FIELD_I32),
};
const struct event_schema etw_sample_period = {
	PROVIDER_ETW_PERF_INFO, .name = "SampleInterval", .id = 73, .version = 2, FIELDS(sample_period_fields),
};

void etw_put_sample_period(struct buffer *out, uint64_t period_ns)
{
	uint32_t units = MIN((period_ns + PERIOD_UNIT_NS / 2) / PERIOD_UNIT_NS, INT32_MAX);
	buffer_u32(out, 0); // The timer.
	buffer_u32(out, units);
	buffer_u32(out, units);
}

static const struct field module_fields[] = {
	FIELD("ModuleID", FIELD_U64),
	FIELD("AssemblyID", FIELD_U64),
	FIELD("ModuleFlags", FIELD_U32),
	FIELD("Reserved1", FIELD_U32),
	FIELD("ModuleILPath", FIELD_UTF16Z),
	FIELD("ModuleNativePath", FIELD_UTF16Z),
	FIELD("ClrInstanceID", FIELD_U16),
	FIELD("ManagedPdbSignature", FIELD_GUID),
	FIELD("ManagedPdbAge", FIELD_U32),
	FIELD("ManagedPdbBuildPath", FIELD_UTF16Z),
	FIELD("NativePdbSignature", FIELD_GUID),
	FIELD("NativePdbAge", FIELD_U32),
	FIELD("NativePdbBuildPath", FIELD_UTF16Z),
};
const struct event_schema rundown_module_schema = {
	.provider = PROVIDER_RUNDOWN,
	.name = "ModuleDCEnd",
	.id = 154,
	.version = 2,
	FIELDS(module_fields),
};

void rundown_put_module(struct buffer *out, const struct rundown_module *module)
{
	buffer_u64(out, module->id);
	buffer_u64(out, module->id); // An assembly has one module.
	buffer_u32(out, 0);
	buffer_u32(out, 0);
	put_wide_text(out, module->path);
	text_to_utf16z(out, "");
	buffer_u16(out, 0);
	buffer_put(out, module->pdb_signature, GUID_SIZE);
	buffer_u32(out, module->pdb_age);
	put_wide_text(out, module->pdb_path ? module->pdb_path : "");
	put_zeros(out, GUID_SIZE + sizeof(uint32_t)); // No native PDB.
	text_to_utf16z(out, "");
}

static const struct field method_fields[] = {
	FIELD("MethodID", FIELD_U64),		FIELD("ModuleID", FIELD_U64),
	FIELD("MethodStartAddress", FIELD_U64), FIELD("MethodSize", FIELD_U32),
	FIELD("MethodToken", FIELD_U32),	FIELD("MethodFlags", FIELD_U32),
	FIELD("MethodNamespace", FIELD_UTF16Z), FIELD("MethodName", FIELD_UTF16Z),
	FIELD("MethodSignature", FIELD_UTF16Z), FIELD("ClrInstanceID", FIELD_U16),
};
const struct event_schema rundown_method_schema = {
	.provider = PROVIDER_RUNDOWN,
	.name = "MethodDCStartVerbose",
	.id = 143,
	.version = 1,
	FIELDS(method_fields),
};

const struct event_schema rundown_method_end_schema = {
	.provider = PROVIDER_RUNDOWN,
	.name = "MethodDCEndVerbose",
	.id = 144,
	.version = 1,
	FIELDS(method_fields),
};

void rundown_put_method(struct buffer *out, const struct rundown_method *method)
{
	buffer_u64(out, method->id);
	buffer_u64(out, method->module_id);
	buffer_u64(out, method->start);
	buffer_u32(out, method->size);
	buffer_u32(out, method->token);
	buffer_u32(out, method->flags | METHOD_FLAG_JITTED);
	put_wide_text(out, method->type);
	put_wide_text(out, method->name);
	put_wide_text(out, method->signature);
	buffer_u16(out, 0);
}

// Readers know its layout, which fields cannot describe: one count serves two arrays.
const struct event_schema rundown_il_map_schema = {
	.provider = PROVIDER_RUNDOWN,
	.name = "MethodDCEndILToNativeMap",
	.id = 150,
};

void rundown_put_il_map(struct buffer *out, uint64_t method_id, const uint8_t *offsets, uint16_t count)
{
	size_t kept = MIN(count, MAX_IL_MAP_ENTRIES), offset_size = IL_MAP_ENTRY_SIZE / 2;
	buffer_u64(out, method_id);
	buffer_u64(out, 0); // The version of the code.
	buffer_u8(out, 0);  // The method's main body.
	buffer_u16(out, kept);
	buffer_put(out, offsets, kept * offset_size);
	buffer_put(out, offsets + count * offset_size, kept * offset_size);
	buffer_u16(out, 0);
}

const struct event_schema thread_sample_schema = { .provider = PROVIDER_SAMPLER, .name = "", .id = 0 };

bool schema_moves_thread(const struct event_schema *schema)
{
	if (strcmp(schema->provider, PROVIDER_RUNTIME) == 0)
		return schema->id == ALLOCATION_TICK_ID || schema->id == SAMPLED_ALLOCATION_HIGH_ID ||
		       schema->id == SAMPLED_ALLOCATION_LOW_ID;
	// An EventSource's GUID is a hash of its name, which is marked by a 5 at this place.
	bool is_event_source = schema->has_guid ? schema->guid[7] >> 4 == 5 : !provider_is_built_in(schema->provider);
	return is_event_source && schema->id != MANIFEST_EVENT_ID;
}
