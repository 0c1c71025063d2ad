#include "record/flight/flight.h"

#include "base/memory_budget.h"
#include "base/text.h"
#include "events/own_events.h"
#include "events/series_keys.h"
#include "linux/clock.h"
#include "record/continuous/file_series.h"
#include "record/flight/dump.h"
#include "record/flight/hold_off.h"
#include "record/flight/watch.h"
#include "record/restate/restatement.h"

#define MAX_RING_BYTES ((size_t)512 << 20) // The limit for a ring that is given as a time.
#define MAX_FIRINGS_PER_DUMP 16
// How long a trigger must rest to end an incident, if the ring is given as a size. Else it is the ring's length.
#define SIZED_RING_QUIET_NS (30 * NS_PER_S)
#define RECENT_NS (2 * NS_PER_S)

struct dump_request {
	char *reason; // NULL if no such dump is due.
	uint64_t due_ns;
};

struct trigger_stats {
	struct hold_off hold_off;
	uint64_t held_off_count;
	bool is_marked; // The history has a firing from after the last dump.
};

struct flight {
	struct output output;
	const struct flight_settings *settings;
	struct summary *summary;
	struct file_series *series; // Or NULL.
	const struct event_type *trigger_type;
	unsigned full_cpu_count;
	struct encoder_settings encoder;
	struct watch *watch;
	struct history history;
	struct restatement restatement;
	uint64_t from_ns, to_ns; // The history is complete between these.

	// These are separate, so that SIGUSR2 neither waits for --after nor cuts it short.
	struct dump_request triggered, manual;
	unsigned firing_count; // How many firings the due dump has.
	struct trigger_stats *stats;
	uint64_t triggered_end_ns; // The end of the last dump that a trigger caused.
	struct dump dump;
	unsigned dump_count;
	int failure;
	struct error failure_error;
};

static bool has_dumps_left(const struct flight *flight)
{
	return !flight->settings->max_dumps || flight->dump_count < flight->settings->max_dumps;
}

static void request_dump(struct dump_request *request, uint64_t due_ns, char *reason)
{
	if (request->reason)
		free(reason);
	else
		*request = (struct dump_request){ reason, due_ns };
}

// Returns the request that is due first, or NULL.
static struct dump_request *next_request(struct flight *flight)
{
	struct dump_request *triggered = &flight->triggered, *manual = &flight->manual;
	struct dump_request *first =
		triggered->reason && (!manual->reason || triggered->due_ns <= manual->due_ns) ? triggered : manual;
	return first->reason && has_dumps_left(flight) ? first : NULL;
}

static void add_trigger_event(struct flight *flight, const struct firing *firing)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	buffer_extend(&bytes, offsetof(struct event, data));
	text_to_utf16z(&bytes, firing->trigger->text);
	text_to_utf16z(&bytes, firing->detail);
	size_t payload_size = bytes.size - offsetof(struct event, data);
	memset(buffer_reserve(&bytes, sizeof(struct event)), 0, sizeof(struct event));
	*(struct event *)bytes.data = (struct event){ .time_ns = MAX(firing->time_ns, flight->to_ns),
						      .type = flight->trigger_type,
						      .thread = firing->thread,
						      .cpu = CPU_UNKNOWN,
						      .payload_size = payload_size,
						      .kind = EVENT_DATA,
						      .source = SOURCE_RECORDER };
	history_add(&flight->history, (struct event *)bytes.data);
}

// A firing while a dump is due joins that dump. Firings that are held off leave one Trigger event, which a later dump
// shows.
static void fire(void *context, const struct firing *firing)
{
	struct flight *flight = context;
	const struct flight_settings *settings = flight->settings;
	struct trigger_stats *stats = &flight->stats[firing->trigger - settings->triggers];
	uint64_t time_ns = MAX(firing->time_ns, flight->to_ns);
	bool admitted = hold_off_admit(&stats->hold_off, firing->trigger->kind, time_ns,
				       settings->ring_ns ?: SIZED_RING_QUIET_NS, flight->triggered_end_ns);
	bool held_off = !admitted && !flight->triggered.reason;
	stats->held_off_count += held_off;
	if ((!held_off && flight->firing_count++ < MAX_FIRINGS_PER_DUMP) || admitted || !stats->is_marked)
		add_trigger_event(flight, firing);
	stats->is_marked = true;
	if (held_off || flight->triggered.reason)
		return;
	const struct process *process = firing->thread ? firing->thread->process : NULL;
	CLEANUP(freep)
	char *who = process ? xasprintf(" in %s (%d)", process_title(process), process->pid) : xstrdup("");
	request_dump(&flight->triggered, time_ns + settings->after_ns,
		     xasprintf("%s fired%s: %s", firing->trigger->text, who, firing->detail));
}

static void request_manual_dump(struct output *output, uint64_t time_ns)
{
	request_dump(&((struct flight *)output)->manual, time_ns, xstrdup("SIGUSR2"));
}

// Drops what is too old or too much for a ring that ends at that time, but nothing that a dump has yet to write.
static void trim(struct flight *flight, uint64_t end_ns)
{
	const struct flight_settings *settings = flight->settings;
	struct history *history = &flight->history;
	uint64_t length_ns = settings->ring_ns ? settings->ring_ns + settings->after_ns : UINT64_MAX;
	flight->from_ns = MAX(flight->from_ns, end_ns - MIN(end_ns, length_ns));
	for (const struct event *oldest; (oldest = history_peek(history, history->oldest));) {
		bool too_much = history->bytes > MIN(settings->ring_bytes ?: MAX_RING_BYTES, memory_share(MEMORY_RING));
		if ((!too_much && oldest->time_ns >= flight->from_ns) ||
		    (flight->dump.is_encoding && history->oldest.number >= flight->dump.cursor.number))
			return;
		if (too_much && oldest->time_ns >= flight->from_ns && memory_share_holds(MEMORY_RING, history->bytes) &&
		    !settings->ring_bytes)
			gaps_add(&flight->summary->gaps, &(struct gap){ .kind = GAP_RING_SHORTENED });
		flight->from_ns = MAX(flight->from_ns, oldest->time_ns);
		restatement_pass(&flight->restatement, oldest);
		history_drop_oldest(history);
	}
}

// The dump also serves the other request, if that is due by end_ns.
static void begin_dump(struct flight *flight, const struct dump_request *request, uint64_t end_ns)
{
	trim(flight, end_ns);
	struct encoder_settings settings = flight->encoder;
	settings.start_ns = MIN(flight->from_ns, end_ns);
	const struct trace_context *context = &flight->output.context;
	struct output_naming naming = ++flight->dump_count == 1
					      ? flight->summary->naming
					      : (struct output_naming){ TRACE_EXTENSION, flight->dump_count };
	struct trace_writer *writer =
		flight->series ? file_series_begin(flight->series, SERIES_DUMPS, context, &settings, end_ns)
			       : trace_writer_create_later(context, &settings, flight->summary->path, naming, NULL);
	dump_begin(&flight->dump, writer, &context->interrupts, &flight->history, end_ns, request->reason);
	restatement_write(&flight->restatement, writer, settings.start_ns, &flight->summary->gaps);
	if (flight->manual.due_ns <= end_ns)
		free(TAKE(flight->manual.reason));
	if (flight->triggered.reason && flight->triggered.due_ns <= end_ns) {
		free(TAKE(flight->triggered.reason));
		flight->triggered_end_ns = end_ns;
		flight->firing_count = 0;
	}
	for (size_t i = 0; i < flight->settings->trigger_count; i++)
		flight->stats[i].is_marked = false;
}

// A dump that fails does not end the recording: there may be room for the next.
static void end_dump(struct flight *flight)
{
	struct summary *summary = flight->summary;
	struct dump_report report;
	struct error err;
	int rc = dump_end(&flight->dump, &flight->history, &report, &err);
	if (rc < 0) {
		flight->failure = rc;
		flight->failure_error = err;
	}
	// The later dumps are named after the first, whose name may have been taken.
	if (!flight->series && !summary->dump_count && report.trace.path && report.trace.fate == OUTPUT_UNTOUCHED) {
		free(summary->path);
		summary->path = xstrdup(report.trace.path);
	}
	summary->bytes = flight->series ? file_store_bytes(flight->series->store) : summary->bytes + report.trace.bytes;
	*ARRAY_PUSH(summary->dumps, summary->dump_count, summary->dump_capacity) = report;
	if (!has_dumps_left(flight))
		flight->output.stop_reason = "--max-dumps was reached";
}

static void advance(struct flight *flight, uint64_t time_ns)
{
	watch_advance(flight->watch, time_ns);
	flight->to_ns = MAX(flight->to_ns, time_ns);
	const struct dump_request *request = next_request(flight);
	if (request && flight->dump.writer) {
		// While a dump is being written, the next one is postponed, and covers all that happens meanwhile.
		flight->triggered.due_ns = MAX(flight->triggered.due_ns, flight->to_ns);
		flight->manual.due_ns = MAX(flight->manual.due_ns, flight->to_ns);
	} else if (request && request->due_ns < time_ns) {
		begin_dump(flight, request, request->due_ns);
	}
}

static enum sink_result put(struct sink *sink, const struct event *event)
{
	struct flight *flight = (struct flight *)sink;
	advance(flight, event->time_ns);
	// While a slow disk keeps a dump from letting go of the old events, the ring grows to twice its size at most.
	bool has_room = event->kind == EVENT_LOST || !flight->dump.is_encoding ||
			(flight->history.bytes / 2 <= (flight->settings->ring_bytes ?: MAX_RING_BYTES) &&
			 memory_share_holds(MEMORY_DUMPING_RING, flight->history.bytes));
	if (has_room)
		history_add(&flight->history, event);
	watch_feed(flight->watch, event);
	trim(flight, event->time_ns);
	memory_set_ring_size(flight->history.bytes);
	return has_room ? SINK_TAKEN : SINK_FULL;
}

static void tick(struct sink *sink, uint64_t now_ns, uint64_t written_ns)
{
	(void)now_ns;
	struct flight *flight = (struct flight *)sink;
	advance(flight, written_ns);
	if (flight->dump.writer && dump_continue(&flight->dump, &flight->history))
		end_dump(flight);
	trim(flight, written_ns);
	memory_set_ring_size(flight->history.bytes);
}

static int start(struct output *output, const struct encoder_settings *settings, struct error *err)
{
	(void)err;
	struct flight *flight = (struct flight *)output;
	flight->encoder = *settings;
	flight->from_ns = flight->to_ns = settings->start_ns;
	flight->watch = watch_create(&(struct watch_settings){
		flight->settings->triggers, flight->settings->trigger_count, settings->time.period_ns,
		flight->full_cpu_count, fire, flight, &flight->summary->gaps });
	return 0;
}

static int finish(struct output *output, uint64_t end_ns, struct error *err)
{
	struct flight *flight = (struct flight *)output;
	end_ns = MAX(end_ns, flight->to_ns);
	// A dump that began among the last events holds nearly all that another would.
	bool just_dumped = flight->dump.writer && flight->dump.end_ns + RECENT_NS > end_ns && !next_request(flight);
	if (just_dumped && flight->dump.is_encoding)
		flight->dump.end_ns = end_ns;
	else
		request_dump(&flight->manual, end_ns, xstrdup(flight->summary->stop_reason));
	if (flight->dump.writer)
		end_dump(flight);
	if (next_request(flight)) {
		begin_dump(flight, flight->triggered.reason ? &flight->triggered : &flight->manual, end_ns);
		end_dump(flight);
	}
	for (size_t i = 0; i < flight->settings->trigger_count; i++) {
		uint64_t count = flight->stats[i].held_off_count;
		if (count)
			gaps_add(&flight->summary->gaps, &(struct gap){ .kind = GAP_TRIGGER_HELD_OFF,
									.subject = flight->settings->triggers[i].text,
									.count = count });
	}
	watch_explain_silence(flight->watch, &flight->summary->gaps);
	if (flight->failure)
		*err = flight->failure_error;
	return flight->failure;
}

static void destroy(struct output *output)
{
	struct flight *flight = (struct flight *)output;
	if (flight->dump.writer)
		end_dump(flight);
	history_free(&flight->history);
	restatement_free(&flight->restatement);
	watch_destroy(flight->watch);
	free(flight->triggered.reason);
	free(flight->manual.reason);
	free(flight->stats);
	free(flight);
}

// Checks the output at the start, because the first dump may come when nobody is watching.
static int check_output(const char *path, struct error *err)
{
	struct output_file file;
	int rc = output_file_open(&file, path, err);
	if (rc == 0 && file.is_stream) {
		rc = error_say(err, ERROR_INPUT, -EINVAL,
			       "a flight recorder writes several files, and its output is not one");
		error_advise(err, "Name a file or a folder with --output.");
	}
	output_file_close(&file);
	return rc;
}

int flight_create(const struct flight_settings *settings, struct event_types *types, struct summary *summary,
		  struct file_series *series, unsigned full_cpu_count, struct output **ret, struct error *err)
{
	int rc = series ? 0 : check_output(summary->path, err);
	if (rc < 0)
		return rc;
	struct flight *flight = xcalloc(1, sizeof(*flight));
	flight->output = (struct output){ .sink = { .put = put, .tick = tick },
					  .context.gaps = &summary->gaps,
					  .start = start,
					  .dump = request_manual_dump,
					  .finish = finish,
					  .destroy = destroy };
	flight->settings = settings;
	flight->summary = summary;
	flight->series = series;
	flight->stats = xcalloc(settings->trigger_count, sizeof(*flight->stats));
	flight->trigger_type = event_types_add(types, &own_trigger);
	flight->full_cpu_count = full_cpu_count;
	summary->is_flight = true;
	*ret = &flight->output;
	return 0;
}
