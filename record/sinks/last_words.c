#include "record/sinks/last_words.h"

#include "base/text.h"
#include "events/gap_event.h"
#include "events/own_events.h"
#include "record/sinks/trace_file.h"

#define ENDING_SIZE 1024 // Block headers, and the closing events with their schemas.

struct last_words {
	struct nettrace_writer *writer;
	struct nettrace_row row;
	const struct event_schema *schema; // That of the row.
	struct buffer payload;
};

static void put_row(struct last_words *words, const struct event_schema *schema)
{
	if (schema != words->schema)
		words->row.metadata_id = nettrace_writer_add_metadata(words->writer, schema);
	words->schema = schema;
	words->row.payload = words->payload.data;
	words->row.payload_size = words->payload.size;
	nettrace_writer_add_row(words->writer, &words->row);
	words->payload.size = 0;
}

static void put_gap_row(void *context, const struct buffer *payload)
{
	struct last_words *words = context;
	if (nettrace_writer_pending_size(words->writer) + payload->size + ENDING_SIZE > TRACE_FILE_RESERVE)
		return;
	buffer_put(&words->payload, payload->data, payload->size);
	put_row(words, &own_gap);
}

struct buffer last_words_make(const struct trace_state *held, const struct source_counts sources[SOURCE_COUNT],
			      const struct gap *failure, const struct gaps *gaps, uint64_t start_ns, uint64_t end_ns)
{
	struct last_words words = { .writer = nettrace_writer_resume(&held->position) };
	words.row = (struct nettrace_row){ .time_ns = held->position.time_ns,
					   .cpu = NETTRACE_NO_CPU,
					   .thread_id = nettrace_writer_add_thread(words.writer, 0, 0, NULL) };
	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		for (enum loss_place place = 0; place < LOSS_PLACE_COUNT; place++) {
			uint64_t count = sources[source].lost[place] - held->sources[source].lost[place];
			if (!count)
				continue;
			nettrace_writer_add_lost(words.writer, count);
			buffer_u64(&words.payload, count);
			text_to_utf16z(&words.payload, source_name(source));
			text_to_utf16z(&words.payload, loss_place_name(place));
			put_row(&words, &own_lost);
		}
	}
	gap_event_put(&words.payload, failure, failure->number, start_ns);
	put_row(&words, &own_gap);
	gap_events_for_each(gaps, held->gap_revision, start_ns, end_ns, put_gap_row, &words);

	buffer_u64(&words.payload, held->stack_count);
	buffer_u64(&words.payload, held->approximate_count);
	put_row(&words, &own_stack_counts);
	text_to_utf16z(&words.payload, STOP_OUTPUT_FAILED);
	put_row(&words, &own_recording_ended);

	struct buffer blocks = { 0 };
	nettrace_writer_take(words.writer, &blocks);
	nettrace_writer_destroy(words.writer);
	buffer_free(&words.payload);
	return blocks;
}
