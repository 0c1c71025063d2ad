#include "record/flight/dump.h"

#include "base/memory_budget.h"

#define SLICE_EVENTS 30000
#define SLICE_SIZE (2 << 20)

void dump_begin(struct dump *dump, struct trace_writer *writer, const struct interrupts *interrupts,
		const struct history *history, uint64_t end_ns, const char *reason)
{
	*dump = (struct dump){ writer, interrupts, true, history->oldest, end_ns, xstrdup(reason) };
}

static void encode_slice(struct dump *dump, const struct history *history)
{
	if (!dump->cursor.chunk) // The history was still empty when the dump began.
		dump->cursor = history->oldest;
	uint64_t end_size = trace_writer_size(dump->writer) + MIN(SLICE_SIZE, memory_share(MEMORY_DUMP_BACKLOG));
	for (int i = 0; i < SLICE_EVENTS && trace_writer_size(dump->writer) < end_size; i++) {
		const struct event *event = history_peek(history, dump->cursor);
		if (!event || event->time_ns > dump->end_ns) {
			trace_writer_end(dump->writer, dump->end_ns, dump->reason);
			dump->is_encoding = false;
			return;
		}
		trace_writer_put(dump->writer, event);
		history_advance(&dump->cursor, event);
	}
}

bool dump_continue(struct dump *dump, const struct history *history)
{
	if (dump->is_encoding &&
	    trace_file_backlog(trace_writer_file(dump->writer)) < memory_share(MEMORY_DUMP_BACKLOG))
		encode_slice(dump, history);
	return !dump->is_encoding && trace_writer_poll(dump->writer);
}

int dump_end(struct dump *dump, const struct history *history, struct dump_report *ret, struct error *err)
{
	// Once the writer has given up, it only counts the events.
	while (dump->is_encoding) {
		trace_file_wait(trace_writer_file(dump->writer), memory_share(MEMORY_DUMP_BACKLOG), dump->interrupts);
		encode_slice(dump, history);
		if (dump->is_encoding && interrupts_count(dump->interrupts) >= INTERRUPTS_TO_GIVE_UP)
			trace_writer_interrupt(dump->writer);
	}
	int rc = trace_writer_close(dump->writer, &ret->trace, err);
	ret->reason = dump->reason;
	ret->failure = rc < 0 ? xstrdup(err->cause) : NULL;
	*dump = (struct dump){ 0 };
	return rc;
}
