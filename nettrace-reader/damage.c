#include "nettrace-reader/damage.h"

#include "base/text.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/payload.h"
#include "nettrace-reader/rows.h"

#define SECTOR_SIZE 512
#define PAGE_SIZE 4096

static const char zeroed[] = "a part of a block has been overwritten with zeros";

static bool is_own_trace(const struct nettrace_file_header *header)
{
	for (size_t i = 0; i < header->key_count; i++)
		if (strcmp(header->keys[i].key, "Recorder") == 0)
			return text_starts_with(header->keys[i].value, "rec-trace ");
	return false;
}

// The zeros that directly precede `at`, and those from `at` on.
static struct cursor zeros_around(struct cursor bytes, const uint8_t *at)
{
	const uint8_t *start = at, *end = at;
	while (start > bytes.pos && !start[-1])
		start--;
	while (end < bytes.pos + bytes.left && !*end)
		end++;
	return cursor_over(start, end - start);
}

// The start of the first run of `size` zeros, or NULL.
static const uint8_t *find_hole(struct cursor bytes, size_t size)
{
	for (size_t at = size - 1; at < bytes.left; at += size) {
		struct cursor zeros = zeros_around(bytes, bytes.pos + at);
		if (zeros.left >= size)
			return zeros.pos;
	}
	return NULL;
}

// rec-trace's closing events end in a text. Zeros end that early, so that the event seems to have bytes to spare.
static bool has_cut_text(const struct reader_state *state, const struct row *row)
{
	const struct nettrace_metadata *metadata = reader_table_get(&state->metadata, row->metadata_id);
	return metadata && strcmp(metadata->schema->provider, PROVIDER_OWN) == 0 && metadata->schema->field_count &&
	       payload_walk(metadata->schema, row->payload, row->payload_size, NULL, NULL) > 0;
}

// The runtime's own texts hold no zeros, unlike an EventSource's. So only an array explains a sector of them.
static bool has_hole_in_text(const struct reader_state *state, const struct row *row)
{
	if (!find_hole(cursor_over(row->payload, row->payload_size), SECTOR_SIZE))
		return false;
	const struct nettrace_metadata *metadata = reader_table_get(&state->metadata, row->metadata_id);
	if (!metadata || !provider_is_built_in(metadata->schema->provider))
		return false;
	struct event_schema schema = runtime_event_describe(metadata->schema);
	for (size_t i = 0; i < schema.field_count; i++)
		if (field_has_element(schema.fields[i].type))
			return false;
	return schema.field_count;
}

struct block_search {
	const struct reader_state *state;
	struct cursor body;
	enum block_sequel sequel;
	bool is_own; // rec-trace marks every row as sorted, so none begins with a zero.
};

// The start of the zeros that have replaced the row at `at`, or NULL. As a row, zeros repeat the previous event's kind
// and time, which a real one may do, but not for a whole sector.
static const uint8_t *find_zeroed_header(const struct block_search *search, struct cursor at)
{
	if (at.pos[0] || (!search->is_own && at.left > 1 && at.pos[1]))
		return NULL;
	struct cursor zeros = zeros_around(search->body, at.pos);
	bool ends_file = search->sequel != SEQUEL_BLOCK && zeros.pos + zeros.left == at.pos + at.left;
	return search->is_own || ends_file || zeros.left >= SECTOR_SIZE ? zeros.pos : NULL;
}

// Rows that end at or before *sound_end are sound.
static const char *find_row_damage(const struct block_search *search, const uint8_t **sound_end)
{
	struct row_cursor rows = row_cursor_over(search->body, search->state->header.version);
	if (rows.bytes.overrun)
		return "a block of events has an incomplete header";
	while (rows.bytes.left) {
		const uint8_t *start = rows.bytes.pos;
		const uint8_t *zeros = find_zeroed_header(search, rows.bytes);
		if (zeros) {
			*sound_end = zeros;
			return zeroed;
		}
		// Nothing tells where the rows went astray, so none of them is believed.
		if (!row_cursor_next(&rows))
			return "an event runs past the end of its block";
		bool ends_file = !rows.bytes.left && search->sequel == SEQUEL_END;
		if (has_hole_in_text(search->state, &rows.row) ||
		    (ends_file && has_cut_text(search->state, &rows.row))) {
			*sound_end = start;
			return zeroed;
		}
	}
	const uint8_t *end = rows.bytes.pos;
	*sound_end = search->sequel == SEQUEL_ZEROS ? zeros_around(search->body, end).pos : end;
	return *sound_end == end ? NULL : zeroed;
}

static size_t size_of_rows_before(struct cursor body, uint32_t version, const uint8_t *limit)
{
	size_t size = 0;
	struct row_cursor rows = row_cursor_over(body, version);
	while (row_cursor_next(&rows) && rows.bytes.pos <= limit)
		size = rows.bytes.pos - body.pos;
	return size;
}

const char *damage_find(const struct reader_state *state, unsigned kind, struct cursor *body, enum block_sequel sequel)
{
	struct block_search search = { state, *body, sequel, .is_own = is_own_trace(&state->header) };
	if (kind != BLOCK_EVENT) {
		// Other recorders of version 6 write stacks with many null frames in a row.
		size_t hole_size = search.is_own || state->header.version == 4 ? SECTOR_SIZE : PAGE_SIZE;
		bool runs_into_zeros = sequel == SEQUEL_ZEROS && body->left && !body->pos[body->left - 1];
		if (kind > BLOCK_LABEL_LIST || (!runs_into_zeros && !find_hole(*body, hole_size)))
			return NULL;
		body->left = 0;
		return zeroed;
	}
	const uint8_t *sound_end = body->pos;
	const char *problem = find_row_damage(&search, &sound_end);
	if (problem)
		body->left = size_of_rows_before(*body, state->header.version, sound_end);
	return problem;
}
