// The blocks that define, and void, what events refer to.
#include "base/alloc.h"
#include "nettrace-format/format.h"
#include "nettrace-reader/metadata.h"
#include "nettrace-reader/state.h"

#define TRACE_ID_SIZE 16

int block_parse_metadata(struct reader_state *state, struct cursor body)
{
	cursor_skip(&body, cursor_u16(&body));
	int rc = body.overrun ? reader_state_malformed(state, "a metadata block is incomplete") : 0;
	while (rc == 0 && body.left) {
		struct cursor row = cursor_split(&body, cursor_u16(&body));
		uint64_t id = cursor_varint(&row);
		rc = reader_state_define_metadata(state, id, metadata_parse_row(row));
	}
	return rc;
}

int block_parse_sequence_point(struct reader_state *state, struct cursor body)
{
	bool v4 = state->header.version == 4;
	uint64_t ticks = cursor_u64(&body);
	uint32_t flags = v4 ? 0 : cursor_u32(&body);
	for (uint32_t left = cursor_u32(&body); left && !body.overrun; left--) {
		uint64_t thread = v4 ? cursor_u64(&body) : cursor_varint(&body);
		uint32_t sequence = v4 ? cursor_u32(&body) : cursor_varint(&body);
		int rc = body.overrun ? 0 : reader_state_advance_sequence(state, thread, sequence, 0, ticks);
		if (rc < 0)
			return rc;
	}
	if (body.overrun)
		return reader_state_malformed(state, "a sequence point is incomplete");
	reader_table_clear(&state->stacks);
	reader_state_forget_labels(state);
	if (flags & SEQUENCE_POINT_FORGET_THREADS)
		reader_table_clear(&state->threads);
	if (flags & SEQUENCE_POINT_FORGET_METADATA)
		reader_state_forget_metadata(state);
	return 0;
}

static struct reader_stack *stack_create(struct cursor addresses, size_t pointer_size)
{
	size_t count = addresses.left / pointer_size;
	struct reader_stack *stack = xmalloc(sizeof(*stack) + count * sizeof(uint64_t));
	*stack = (struct reader_stack){ .count = count };
	if (pointer_size == sizeof(uint64_t))
		memcpy(stack->frames, addresses.pos, count * sizeof(uint64_t));
	else
		for (size_t i = 0; i < count; i++)
			stack->frames[i] = cursor_u32(&addresses);
	return stack;
}

int block_parse_stacks(struct reader_state *state, struct cursor body)
{
	uint32_t id = cursor_u32(&body);
	for (uint32_t left = cursor_u32(&body); left && !body.overrun; left--, id++) {
		struct cursor addresses = cursor_split(&body, cursor_u32(&body));
		int rc = reader_state_define(state, &state->stacks, id,
					     stack_create(addresses, state->header.pointer_size));
		if (rc < 0)
			return rc;
	}
	return body.overrun ? reader_state_malformed(state, "a block of stacks is incomplete") : 0;
}

// NULL if the row is malformed.
static struct reader_thread *thread_create(struct cursor row, uint32_t default_pid)
{
	struct cursor name = cursor_over(NULL, 0);
	uint32_t pid = default_pid;
	uint64_t tid = 0;
	while (row.left && !row.overrun) {
		switch (cursor_u8(&row)) {
		case THREAD_ITEM_NAME:
			name = cursor_counted_text(&row);
			break;
		case THREAD_ITEM_PID:
			pid = cursor_varint(&row);
			break;
		case THREAD_ITEM_TID:
			tid = cursor_varint(&row);
			break;
		case THREAD_ITEM_KEY_VALUE:
			cursor_counted_text(&row);
			cursor_counted_text(&row);
			break;
		default: // It gives no size, so it hides the rest of the row.
			cursor_skip(&row, row.left);
		}
	}
	if (row.overrun)
		return NULL;
	struct reader_thread *thread = xcalloc(1, sizeof(*thread) + name.left + 1);
	thread->pid = pid;
	thread->tid = tid;
	memcpy(thread->name, name.pos, name.left);
	return thread;
}

int block_parse_threads(struct reader_state *state, struct cursor body)
{
	int rc = 0;
	while (rc == 0 && body.left) {
		struct cursor row = cursor_split(&body, cursor_u16(&body));
		uint64_t index = cursor_varint(&row);
		struct reader_thread *thread = thread_create(row, state->header.pid);
		if (!thread)
			return reader_state_malformed(state, "the description of a thread is incomplete");
		const struct reader_thread *earlier = reader_table_get(&state->threads, index);
		thread->sequence = earlier ? earlier->sequence : 0;
		rc = reader_state_define(state, &state->threads, index, thread);
	}
	return rc;
}

int block_parse_removed_threads(struct reader_state *state, struct cursor body)
{
	int rc = 0;
	while (rc == 0 && body.left) {
		uint64_t index = cursor_varint(&body);
		uint32_t sequence = cursor_varint(&body);
		if (body.overrun)
			return reader_state_malformed(state, "a block of ended threads is incomplete");
		rc = reader_state_advance_sequence(state, index, sequence, 0, state->last_ticks);
		reader_table_remove(&state->threads, index);
	}
	return rc;
}

static void read_guid(uint8_t *guid, struct cursor *c)
{
	struct cursor bytes = cursor_split(c, GUID_SIZE);
	memcpy(guid, bytes.pos, bytes.left);
}

// False if the kind is unknown.
static bool read_label(struct reader_labels *labels, uint8_t kind, struct cursor *c)
{
	switch (kind) {
	case LABEL_ACTIVITY_ID:
		read_guid(labels->activity_id, c);
		break;
	case LABEL_RELATED_ACTIVITY_ID:
		read_guid(labels->related_activity_id, c);
		break;
	case LABEL_TRACE_ID:
		cursor_skip(c, TRACE_ID_SIZE);
		break;
	case LABEL_SPAN_ID:
		cursor_u64(c);
		break;
	case LABEL_STRING:
		cursor_counted_text(c);
		cursor_counted_text(c);
		break;
	case LABEL_NUMBER: {
		struct cursor key = cursor_counted_text(c);
		uint64_t zigzag = cursor_varint(c);
		if (key.left == strlen(LATE_LABEL) && memcmp(key.pos, LATE_LABEL, key.left) == 0)
			labels->late_ticks = zigzag >> 1;
		break;
	}
	case LABEL_OPCODE:
		labels->opcode = cursor_u8(c);
		break;
	case LABEL_KEYWORDS:
		labels->keywords = cursor_u64(c);
		break;
	case LABEL_LEVEL:
		labels->level = cursor_u8(c);
		break;
	case LABEL_VERSION:
		labels->version = cursor_u8(c);
		break;
	default:
		return false;
	}
	labels->present |= 1 << kind;
	return true;
}

int block_parse_labels(struct reader_state *state, struct cursor body)
{
	uint32_t id = cursor_u32(&body);
	for (uint32_t left = cursor_u32(&body); left && !body.overrun; left--, id++) {
		struct reader_labels labels = { 0 };
		for (uint8_t kind = 0; !(kind & LABEL_LAST) && !body.overrun;) {
			kind = cursor_u8(&body);
			if (!body.overrun && !read_label(&labels, kind & ~LABEL_LAST, &body))
				return reader_state_malformed(state, "a label is of an unknown kind");
		}
		int rc = reader_state_define_labels(state, id, &labels);
		if (rc < 0)
			return rc;
	}
	return body.overrun ? reader_state_malformed(state, "a block of labels is incomplete") : 0;
}
