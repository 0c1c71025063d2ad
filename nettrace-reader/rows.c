// Blocks of event rows. In version 4, metadata travels in such rows too.
#include "nettrace-reader/rows.h"

#include "nettrace-reader/metadata.h"
#include "nettrace-reader/state.h"

// In an uncompressed row's metadata id. The runtime and TraceEvent agree on this sense; the specification inverts it.
#define ROW_UNSORTED_BIT (1u << 31)
#define V4_ROW_ALIGNMENT 4

// NULL for the GUID of zeros, which means none.
static const uint8_t *take_guid(struct cursor *c)
{
	static const uint8_t none[GUID_SIZE];
	const uint8_t *guid = cursor_take(c, 1, GUID_SIZE);
	return guid && memcmp(guid, none, GUID_SIZE) != 0 ? guid : NULL;
}

// row holds the previous row, or zeros.
static void read_compressed(struct cursor *c, bool v4, struct row *row)
{
	uint8_t flags = cursor_u8(c);
	if (flags & ROW_METADATA_ID)
		row->metadata_id = cursor_varint(c);
	if (flags & ROW_SEQUENCE) {
		row->sequence += cursor_varint(c) + 1;
		row->capture_thread = cursor_varint(c);
		row->cpu = cursor_varint(c);
	} else if (row->metadata_id) {
		row->sequence++;
	}
	if (flags & ROW_THREAD)
		row->thread = cursor_varint(c);
	if (flags & ROW_STACK_ID)
		row->stack_id = cursor_varint(c);
	row->ticks += cursor_varint(c);
	if (!v4 && (flags & ROW_LABEL_LIST))
		row->labels_id = cursor_varint(c);
	if (v4 && (flags & ROW_ACTIVITY_ID))
		row->activity_id = take_guid(c);
	if (v4 && (flags & ROW_RELATED_ACTIVITY_ID))
		row->related_activity_id = take_guid(c);
	row->sorted = flags & ROW_SORTED;
	if (flags & ROW_PAYLOAD_SIZE)
		row->payload_size = cursor_varint(c);
	row->payload = cursor_take(c, row->payload_size, 1);
}

static void read_uncompressed(struct cursor *block, bool v4, struct row *row)
{
	size_t size = cursor_u32(block);
	struct cursor c = cursor_split(block, size);
	uint32_t id = cursor_u32(&c);
	row->metadata_id = id & ~ROW_UNSORTED_BIT;
	row->sorted = !(id & ROW_UNSORTED_BIT);
	row->sequence = cursor_u32(&c);
	row->thread = cursor_u64(&c);
	row->capture_thread = cursor_u64(&c);
	row->cpu = cursor_u32(&c);
	row->stack_id = cursor_u32(&c);
	row->ticks = cursor_u64(&c);
	if (v4) {
		row->activity_id = take_guid(&c);
		row->related_activity_id = take_guid(&c);
		cursor_skip(block, MIN(ALIGN_UP(size, V4_ROW_ALIGNMENT) - size, block->left));
	} else {
		row->labels_id = cursor_u32(&c);
	}
	row->payload_size = cursor_u32(&c);
	row->payload = cursor_take(&c, row->payload_size, 1);
	block->overrun |= c.overrun;
}

struct row_cursor row_cursor_over(struct cursor body, uint32_t version)
{
	struct cursor header = body;
	uint16_t header_size = cursor_u16(&header);
	bool compressed = cursor_u16(&header) & EVENT_BLOCK_COMPRESSED;
	cursor_skip(&body, header_size);
	body.overrun |= header_size < EVENT_BLOCK_HEADER_SIZE;
	return (struct row_cursor){ .bytes = body, .v4 = version == 4, .compressed = compressed };
}

bool row_cursor_next(struct row_cursor *rows)
{
	if (!rows->bytes.left)
		return false;
	if (rows->compressed)
		read_compressed(&rows->bytes, rows->v4, &rows->row);
	else
		read_uncompressed(&rows->bytes, rows->v4, &rows->row);
	return !rows->bytes.overrun;
}

static void apply_labels(const struct reader_labels *labels, struct nettrace_event *event)
{
	if (labels->present & 1 << LABEL_ACTIVITY_ID)
		event->activity_id = labels->activity_id;
	if (labels->present & 1 << LABEL_RELATED_ACTIVITY_ID)
		event->related_activity_id = labels->related_activity_id;
	if (labels->present & 1 << LABEL_OPCODE)
		event->opcode = labels->opcode;
	if (labels->present & 1 << LABEL_KEYWORDS)
		event->keywords = labels->keywords;
	if (labels->present & 1 << LABEL_LEVEL)
		event->level = labels->level;
	if (labels->present & 1 << LABEL_VERSION)
		event->version = labels->version;
	event->is_late = labels->late_ticks;
	event->ticks -= MIN(labels->late_ticks, event->ticks);
}

static int resolve_v6(struct reader_state *state, const struct row *row, struct nettrace_event *event)
{
	const struct reader_thread *thread = reader_table_get(&state->threads, row->thread);
	if (!thread)
		return reader_state_malformed(state, "an event refers to a thread that is not defined");
	event->pid = thread->pid;
	event->tid = thread->tid;
	event->thread_name = thread->name[0] ? thread->name : NULL;
	if (!row->labels_id)
		return 0;
	const struct reader_labels *labels = reader_table_get(&state->labels, row->labels_id);
	if (!labels)
		return reader_state_malformed(state, "an event refers to labels that are not defined");
	apply_labels(labels, event);
	return 0;
}

static int deliver_event(struct reader_state *state, const struct row *row)
{
	struct nettrace_metadata *metadata = reader_table_get(&state->metadata, row->metadata_id);
	if (!metadata)
		return reader_state_malformed(state, "an event refers to metadata that is not defined");
	if (metadata->is_unwanted) {
		if (state->handlers.skipped)
			state->handlers.skipped(state->context);
		return 0;
	}
	// As in TraceEvent, a stack that is not defined is no stack.
	struct reader_stack *stack =
		state->handlers.ignores_frames ? NULL : reader_table_get(&state->stacks, row->stack_id);
	// With every member named, the compiler does not clear the struct first.
	struct nettrace_event event = {
		.metadata = metadata,
		.ticks = row->ticks,
		.pid = state->header.pid,
		.tid = row->thread,
		.cpu = row->cpu,
		.frames = stack ? stack->frames : NULL,
		.frame_count = stack ? stack->count : 0,
		.stack_note = stack ? &stack->note : NULL,
		.activity_id = row->activity_id,
		.related_activity_id = row->related_activity_id,
		.payload = row->payload,
		.payload_size = row->payload_size,
		.keywords = metadata->schema->keywords,
		.version = metadata->schema->version,
		.level = metadata->schema->level,
		.opcode = metadata->schema->opcode,
		.sorted = row->sorted,
		.thread_name = NULL,
		.is_late = false,
	};
	int rc = state->header.version == 4 ? 0 : resolve_v6(state, row, &event);
	if (rc == 0 && state->handlers.lost)
		rc = reader_state_advance_sequence(state, row->capture_thread, row->sequence, 1, row->ticks);
	if (rc < 0)
		return rc;
	state->last_ticks = row->ticks;
	if (state->handlers.event)
		state->handlers.event(state->context, &event);
	return 0;
}

static int define_v4_metadata(struct reader_state *state, const struct row *row)
{
	struct cursor payload = cursor_over(row->payload, row->payload_size);
	uint32_t id = cursor_u32(&payload);
	return reader_state_define_metadata(state, id, metadata_parse_blob(payload));
}

// Flattened, because the cursor then stays in registers.
__attribute__((flatten)) int block_parse_rows(struct reader_state *state, struct cursor body)
{
	struct row_cursor rows = row_cursor_over(body, state->header.version);
	while (row_cursor_next(&rows)) {
		bool is_metadata = rows.v4 && !rows.row.metadata_id;
		int rc = is_metadata ? define_v4_metadata(state, &rows.row) : deliver_event(state, &rows.row);
		if (rc < 0)
			return rc;
	}
	return rows.bytes.overrun ? reader_state_malformed(state, "a block ends in the middle of a row") : 0;
}
