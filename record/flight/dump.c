#include "record/flight/dump.h"

#include "base/memory_budget.h"

#define SLICE_EVENTS 30000
#define SLICE_SIZE (2 << 20)

void dump_begin(struct dump *dump, const char *path, const struct encoder_settings *settings,
		const struct history *history, uint64_t end_ns, const char *reason)
{
	*dump = (struct dump){ encoder_create(settings), trace_file_create_later(path), history->oldest, end_ns,
			       xstrdup(reason) };
}

static void encode_slice(struct dump *dump, const struct history *history)
{
	struct nettrace_writer *writer = encoder_writer(dump->encoder);
	if (!dump->cursor.chunk) // The history was still empty when the dump began.
		dump->cursor = history->oldest;
	bool ended = false;
	size_t slice_size = MIN(SLICE_SIZE, memory_share(MEMORY_DUMP_BACKLOG));
	for (int i = 0; !ended && i < SLICE_EVENTS && nettrace_writer_pending_size(writer) < slice_size; i++) {
		const struct event *event = history_peek(history, dump->cursor);
		ended = !event || event->time_ns > dump->end_ns;
		if (ended) {
			encoder_end(dump->encoder, dump->end_ns, dump->reason);
		} else {
			encoder_put(dump->encoder, event);
			history_advance(&dump->cursor, event);
		}
	}
	CLEANUP(buffer_free) struct buffer blocks = { 0 };
	nettrace_writer_take(writer, &blocks);
	trace_file_append(dump->file, &blocks);
	if (ended) {
		encoder_destroy(TAKE(dump->encoder));
		trace_file_begin_closing(dump->file);
	}
}

void dump_continue(struct dump *dump, const struct history *history)
{
	if (dump->encoder && trace_file_backlog(dump->file) < memory_share(MEMORY_DUMP_BACKLOG))
		encode_slice(dump, history);
}

bool dump_is_done(const struct dump *dump)
{
	return trace_file_is_closed(dump->file);
}

int dump_end(struct dump *dump, const struct history *history, uint64_t *ret_size, struct error *err)
{
	while (dump->encoder && trace_file_await_backlog(dump->file, memory_share(MEMORY_DUMP_BACKLOG)))
		encode_slice(dump, history);
	int rc = trace_file_close(dump->file, ret_size, err);
	if (dump->encoder && rc == 0)
		rc = error_say(err, ERROR_FAILED, -ETIMEDOUT, "the disk stalled, so the dump lacks its end");
	encoder_destroy(dump->encoder);
	free(dump->reason);
	*dump = (struct dump){ 0 };
	return rc;
}
