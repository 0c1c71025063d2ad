#include "record/tracepoints/layout.h"

#include <event-parse.h>
#include <xxhash.h>

#include "base/text.h"
#include "record/tracepoints/catalog.h"

#define MAX_RECORD_SIZE UINT16_MAX
#define MAX_FIELDS 1024
#define LOCATION_SIZE 4 // A length in the high half, and an offset in the low one.
#define GUID_VERSION_BYTE 7

// Where a field's bytes are.
enum field_storage {
	STORED_IN_PLACE,
	STORED_TO_END, // An array without a length, as the last field.
	STORED_AT_OFFSET,
	STORED_AT_RELATIVE_OFFSET,
};

struct layout_column {
	char *name;
	struct tracepoint_field location;
	enum field_storage storage;
	bool is_text;
	uint8_t element_size;
};

struct tracepoint_layout {
	char *names; // The system's name and the event's, in one allocation.
	struct event_schema schema;
	struct field *fields;
	size_t field_capacity;
	struct layout_column *columns;
	size_t count, capacity;
	struct buffer text; // A copy of a text field, with the final zero that a record may lack.
};

struct event_schema kernel_event_schema(const char *system, const char *name, uint32_t id)
{
	// Without an opcode, readers rename events that end in "start" or "stop".
	struct event_schema schema = { .provider = system,
				       .name = name,
				       .id = id,
				       .level = EVENT_LEVEL_INFORMATIONAL,
				       .has_opcode = true,
				       .has_guid = true };
	XXH128_canonical_t hash;
	XXH128_canonicalFromHash(&hash, XXH3_128bits(system, strlen(system)));
	memcpy(schema.guid, hash.digest, GUID_SIZE);
	// Version 8 is for private schemes. Readers take version 5 for an EventSource, and give its events CPU time.
	schema.guid[GUID_VERSION_BYTE] = 0x80 | (schema.guid[GUID_VERSION_BYTE] & 0x0f);
	return schema;
}

static uint8_t number_type(size_t size, bool is_signed)
{
	switch (size) {
	case 1:
		return is_signed ? FIELD_I8 : FIELD_U8;
	case 2:
		return is_signed ? FIELD_I16 : FIELD_U16;
	case 4:
		return is_signed ? FIELD_I32 : FIELD_U32;
	case 8:
		return is_signed ? FIELD_I64 : FIELD_U64;
	default:
		return 0;
	}
}

static void add_node(struct tracepoint_layout *layout, const char *name, uint8_t type, uint16_t count)
{
	*ARRAY_PUSH(layout->fields, layout->schema.field_count, layout->field_capacity) =
		(struct field){ name, type, count };
}

// A system call's arguments are all declared as unsigned words, whose upper halves may hold anything.
static void narrow_argument(const char *type, struct layout_column *column, bool *is_signed)
{
	static const struct {
		const char *type;
		bool is_signed;
	} narrow[] = { { "int", true },	     { "pid_t", true },		{ "clockid_t", true }, { "key_t", true },
		       { "mqd_t", true },    { "unsigned int", false }, { "unsigned", false }, { "u32", false },
		       { "umode_t", false }, { "uid_t", false },	{ "gid_t", false } };
	if (text_starts_with(type, "const "))
		type += strlen("const ");
	for (size_t i = 0; column->location.size == sizeof(uint64_t) && i < ARRAY_SIZE(narrow); i++) {
		if (strcmp(type, narrow[i].type) == 0) {
			column->location.size = sizeof(uint32_t);
			*is_signed = narrow[i].is_signed;
		}
	}
}

static enum field_storage storage_of(const struct tep_format_field *field)
{
	if (field->size == LOCATION_SIZE && text_starts_with(field->type, "__rel_loc")) // Old libraries set no flag.
		return STORED_AT_RELATIVE_OFFSET;
	if (field->size == LOCATION_SIZE && field->flags & TEP_FIELD_IS_DYNAMIC)
		return STORED_AT_OFFSET;
	return field->size ? STORED_IN_PLACE : STORED_TO_END;
}

// libtraceevent calls arrays of u8 strings too, but those hold addresses and the like.
static bool is_text(const struct tep_format_field *field)
{
	return field->flags & TEP_FIELD_IS_ARRAY && strstr(field->type, "char") && !strstr(field->type, "unsigned") &&
	       !strchr(field->type, '*');
}

// Where a format gives no length, only the type's name tells the size, and libtraceevent 1.7 knows few names.
static uint8_t element_size(const struct tep_format_field *field, bool in_place)
{
	static const struct {
		const char *word;
		uint8_t size;
	} sizes[] = { { "*", sizeof(void *) },
		      { "64", 8 },
		      { "32", 4 },
		      { "16", 2 },
		      { "8", 1 },
		      { "long", sizeof(long) },
		      { "size_t", sizeof(size_t) },
		      { "short", 2 },
		      { " int", 4 },
		      { "pid_t", 4 } };
	if (in_place)
		return number_type(field->elementsize, false) && field->size % field->elementsize == 0
			       ? field->elementsize
			       : 1;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		if (strstr(field->type, sizes[i].word))
			return sizes[i].size;
	return 1;
}

static void add_field(struct tracepoint_layout *layout, const struct tep_format_field *field)
{
	struct layout_column *column = ARRAY_PUSH(layout->columns, layout->count, layout->capacity);
	*column = (struct layout_column){
		xstrdup(field->name), { field->offset, field->size }, storage_of(field), is_text(field), 1
	};
	bool is_signed = field->flags & TEP_FIELD_IS_SIGNED, in_place = column->storage == STORED_IN_PLACE;
	bool is_array = field->flags & TEP_FIELD_IS_ARRAY;
	if (column->is_text) {
		add_node(layout, column->name, FIELD_UTF16Z, 0);
	} else if (in_place && !is_array && number_type(field->size, is_signed)) {
		narrow_argument(field->type, column, &is_signed);
		add_node(layout, column->name, number_type(column->location.size, is_signed), 0);
	} else {
		// Whatever is not made of numbers, such as a struct, is an array of bytes.
		column->element_size = is_array ? element_size(field, in_place) : 1;
		add_node(layout, column->name, in_place ? FIELD_FIXED_ARRAY : FIELD_ARRAY,
			 in_place ? field->size / column->element_size : 0);
		add_node(layout, "", number_type(column->element_size, is_signed), 0);
	}
}

static bool add_fields(struct tracepoint_layout *layout, const struct tep_event *event)
{
	for (const struct tep_format_field *field = event->format.fields; field; field = field->next) {
		if (field->offset < 0 || field->size < 0 || field->size > MAX_RECORD_SIZE - field->offset ||
		    layout->count == MAX_FIELDS)
			return false;
		add_field(layout, field);
	}
	return true;
}

static void tep_freep(struct tep_handle **parser)
{
	tep_free(*parser);
}

int layout_create(const char *full_name, const char *format, struct tracepoint_layout **ret, struct error *err)
{
	CLEANUP(layout_destroyp) struct tracepoint_layout *layout = xcalloc(1, sizeof(*layout));
	char *name = layout->names = xstrdup(full_name);
	const char *system = strsep(&name, ":");

	// Drop the print format: it is not needed, and libtraceevent often cannot parse it.
	const char *print = strstr(format, "\nprint fmt:");
	CLEANUP(freep)
	char *text =
		xasprintf("%.*s\nprint fmt: \"\"\n", (int)(print ? (size_t)(print - format) : strlen(format)), format);
	CLEANUP(tep_freep) struct tep_handle *parser = tep_alloc();
	struct tep_event *event = NULL;
	if (parser)
		tep_set_long_size(parser, sizeof(long));
	if (!parser || !name || tep_parse_format(parser, &event, text, strlen(text), system) != 0 || !event ||
	    event->flags & TEP_EVENT_FL_FAILED || !add_fields(layout, event)) {
		error_say(err, ERROR_MACHINE, -EBADMSG, "cannot understand the format of %s", full_name);
		error_advise(err, "Leave it out, or record with a newer libtraceevent.");
		return -EBADMSG;
	}
	size_t field_count = layout->schema.field_count;
	layout->schema = kernel_event_schema(system, name, event->id);
	layout->schema.fields = layout->fields;
	layout->schema.field_count = field_count;
	*ret = TAKE(layout);
	return 0;
}

int layout_read(const char *full_name, struct tracepoint_layout **ret, struct error *err)
{
	CLEANUP(buffer_free) struct buffer format = { 0 };
	int rc = catalog_read_format(full_name, &format, err);
	return rc < 0 ? rc : layout_create(full_name, buffer_string(&format), ret, err);
}

void layout_destroy(struct tracepoint_layout *layout)
{
	if (!layout)
		return;
	for (size_t i = 0; i < layout->count; i++)
		free(layout->columns[i].name);
	free(layout->columns);
	free(layout->fields);
	free(layout->names);
	buffer_free(&layout->text);
	free(layout);
}

const struct event_schema *layout_schema(const struct tracepoint_layout *layout)
{
	return &layout->schema;
}

bool layout_describe_extent(const struct tracepoint_layout *layout, struct relayed_tracepoint *ret)
{
	*ret = (struct relayed_tracepoint){ .id = layout->schema.id,
					    .fixed_size = COMMON_PID.offset + COMMON_PID.size };
	for (const struct layout_column *column = layout->columns; column < layout->columns + layout->count; column++) {
		// For a system call, programs get a copy of the arguments alone.
		if (column->storage != STORED_IN_PLACE && strcmp(layout->schema.provider, "syscalls") == 0)
			break;
		uint16_t end = column->location.offset + column->location.size;
		ret->fixed_size = MAX(ret->fixed_size, end);
		if (column->storage == STORED_IN_PLACE)
			continue;
		if (column->storage == STORED_TO_END || ret->dynamic_count == MAX_DYNAMIC_FIELDS)
			return false;
		ret->dynamic[ret->dynamic_count].offset = column->location.offset;
		ret->dynamic[ret->dynamic_count++].base = column->storage == STORED_AT_RELATIVE_OFFSET ? end : 0;
	}
	return true;
}

struct tracepoint_field layout_find_field(const struct tracepoint_layout *layout, const char *name)
{
	for (size_t i = 0; i < layout->count; i++)
		if (layout->columns[i].storage == STORED_IN_PLACE && strcmp(layout->columns[i].name, name) == 0)
			return layout->columns[i].location;
	return (struct tracepoint_field){ 0 };
}

static struct cursor bytes_of(const struct layout_column *column, struct cursor record)
{
	struct tracepoint_field location = column->location;
	if (column->storage == STORED_TO_END) {
		location.size = record.left - MIN(record.left, location.offset);
	} else if (column->storage != STORED_IN_PLACE) {
		uint32_t descriptor = tracepoint_field_number(location, record);
		uint32_t base = column->storage == STORED_AT_RELATIVE_OFFSET ? location.offset + LOCATION_SIZE : 0;
		location = (struct tracepoint_field){ base + (descriptor & UINT16_MAX), descriptor >> 16 };
	}
	return tracepoint_field_bytes(location, record);
}

void layout_convert(struct tracepoint_layout *layout, struct cursor record, struct buffer *out)
{
	for (size_t i = 0; i < layout->count; i++) {
		const struct layout_column *column = &layout->columns[i];
		struct cursor bytes = bytes_of(column, record);
		if (column->is_text) {
			layout->text.size = 0;
			buffer_put(&layout->text, bytes.pos, bytes.left);
			text_to_utf16z(out, buffer_string(&layout->text));
		} else if (column->storage != STORED_IN_PLACE) {
			uint16_t count = MIN(bytes.left / column->element_size, UINT16_MAX);
			buffer_u16(out, count);
			buffer_put(out, bytes.pos, (size_t)count * column->element_size);
		} else if (bytes.overrun) {
			memset(buffer_extend(out, column->location.size), 0, column->location.size);
		} else {
			buffer_put(out, bytes.pos, bytes.left);
		}
	}
}
