// The recording thread's side of the module. watcher.c is the other thread's.
#include "dotnet/dotnet.h"

#include "dotnet/backup_filter.h"
#include "dotnet/span_filter.h"
#include "dotnet/user_events_decoder.h"
#include "dotnet/watcher.h"
#include "linux/clock.h"
#include "nettrace-format/schema.h"

#define MAX_NOTED_EVENTS (1 << 18)
#define FORGET_DELAY_NS (5 * NS_PER_S) // For the last records of a process to leave the kernel's rings.

struct exited_writer {
	pid_t pid;
	uint64_t forget_ns;
};

struct dotnet {
	struct dotnet_settings settings;
	struct provider_list providers, sides[SIDE_COUNT]; // What the settings point to.
	struct dotnet_queue *queue;
	struct runtime_watcher *watcher; // NULL until it is started.

	struct user_events *user_events;
	struct user_events_decoder *decoder;
	struct error no_user_events; // Why user_events is not used although it was wanted; or an empty cause.
	struct exited_writer *exited_writers;
	size_t exited_count;
	size_t exited_capacity;
	struct map lacking_metadata;	 // The pids that the watcher was told of since the last poll.
	uint64_t lost[LOSS_PLACE_COUNT]; // By user_events, and not yet reported.

	struct backup_filter *backup; // NULL if no stream runs beside user_events.
	uint64_t decoded_ns;
	bool has_learnt_metadata; // In this poll, so samples that wait for it have not been decoded yet.
	uint64_t recovered_count; // From the backup although they fit user_events, and not yet set against its losses.
	uint64_t backed_up_count;
	uint64_t stop_ns;

	struct seen_providers seen;
	bool has_reported_gaps;
};

static int create_tracepoints(struct dotnet *dotnet, struct error *err)
{
	const struct dotnet_settings *settings = &dotnet->settings;
	int rc = settings->transport == TRANSPORT_AUTO ? user_events_check_safe(err) : 0;
	if (rc < 0 || (rc = user_events_create(settings->providers, &dotnet->user_events, err)) < 0)
		return rc;
	size_t count;
	const uint32_t *ids = user_events_ids(dotnet->user_events, &count);
	dotnet->decoder = user_events_decoder_create(settings->providers, ids, settings->types);
	if (settings->transport == TRANSPORT_AUTO)
		dotnet->backup = backup_filter_create(MAX_NOTED_EVENTS);
	return 0;
}

DEFINE_CLEANUP(struct dotnet, dotnet_destroy)

int dotnet_create(const struct dotnet_settings *settings, struct dotnet **ret, struct error *err)
{
	CLEANUP(dotnet_destroyp) struct dotnet *dotnet = xcalloc(1, sizeof(*dotnet));
	dotnet->providers = provider_list_copy(settings->providers);
	dotnet->seen.span_sources = &dotnet->providers.span_sources;
	dotnet->settings = *settings;
	dotnet->settings.providers = &dotnet->providers;
	for (size_t i = 0; settings->sides && i < SIDE_COUNT; i++)
		dotnet->sides[i] = provider_list_copy(&settings->sides[i]);
	dotnet->settings.sides = dotnet->sides;
	dotnet->settings.types = event_types_ref(settings->types);
	dotnet->queue = queue_create();
	if (settings->providers->count && settings->transport != TRANSPORT_STREAM) {
		bool demanded = settings->transport == TRANSPORT_USER_EVENTS;
		int rc = create_tracepoints(dotnet, demanded ? err : &dotnet->no_user_events);
		if (rc < 0 && demanded)
			return rc;
	}
	*ret = TAKE(dotnet);
	return 0;
}

void dotnet_destroy(struct dotnet *dotnet)
{
	if (!dotnet)
		return;
	bool is_abandoned = !watcher_destroy(dotnet->watcher);
	user_events_decoder_destroy(dotnet->decoder);
	backup_filter_destroy(dotnet->backup);
	free(dotnet->exited_writers);
	map_free(&dotnet->lacking_metadata);
	seen_providers_free(&dotnet->seen);
	if (is_abandoned) { // Its thread may yet use the rest.
		user_events_unregister(dotnet->user_events);
		return;
	}
	user_events_destroy(dotnet->user_events);
	queue_destroy(dotnet->queue);
	event_types_destroy(dotnet->settings.types);
	provider_list_free(&dotnet->providers);
	for (size_t i = 0; i < SIDE_COUNT; i++)
		provider_list_free(&dotnet->sides[i]);
	free(dotnet);
}

const uint32_t *dotnet_tracepoints(const struct dotnet *dotnet, size_t *count)
{
	*count = 0;
	return dotnet->user_events ? user_events_ids(dotnet->user_events, count) : NULL;
}

int dotnet_start(struct dotnet *dotnet, bool use_tracepoints, struct error *err)
{
	if (dotnet->user_events && !use_tracepoints) {
		bool demanded = dotnet->settings.transport == TRANSPORT_USER_EVENTS;
		int rc = error_say(demanded ? err : &dotnet->no_user_events, ERROR_MACHINE, -ENOTSUP,
				   "the user_events tracepoints cannot be opened");
		if (demanded) {
			error_advise(err, "Use --dotnet-transport stream.");
			return rc;
		}
	}
	return watcher_create(&dotnet->settings, use_tracepoints ? dotnet->user_events : NULL, dotnet->queue,
			      &dotnet->watcher, err);
}

void dotnet_hint(struct dotnet *dotnet, pid_t pid, enum dotnet_hint hint)
{
	if (dotnet->watcher && pid > 0)
		watcher_hint(dotnet->watcher, pid, hint);
}

void dotnet_hint_start(struct dotnet *dotnet, pid_t pid, const char *name, uint64_t time_ns)
{
	if (dotnet->watcher && pid > 0)
		watcher_hint_start(dotnet->watcher, pid, name, time_ns);
}

static struct watcher_status status_of(struct dotnet *dotnet)
{
	return dotnet->watcher ? watcher_status(dotnet->watcher)
			       : (struct watcher_status){ .settled = true, .stopped = true };
}

bool dotnet_is_settled(struct dotnet *dotnet)
{
	return status_of(dotnet).settled;
}

bool dotnet_has_stopped(struct dotnet *dotnet)
{
	return status_of(dotnet).stopped;
}

static void set_mode(struct dotnet *dotnet, enum watch_mode mode)
{
	if (dotnet->watcher)
		watcher_set_mode(dotnet->watcher, mode);
}

void dotnet_pause(struct dotnet *dotnet)
{
	set_mode(dotnet, WATCH_SUSPENDED);
}

void dotnet_resume(struct dotnet *dotnet)
{
	set_mode(dotnet, WATCH_RUNNING);
}

void dotnet_stop(struct dotnet *dotnet)
{
	dotnet->stop_ns = clock_now_ns();
	set_mode(dotnet, WATCH_STOPPING);
}

int dotnet_decode(struct dotnet *dotnet, const struct dotnet_origin *origin, struct cursor raw, bool last_try,
		  struct dotnet_event *ret)
{
	if (!dotnet->decoder)
		return -EBADMSG;
	int rc = user_events_decode(dotnet->decoder, origin->pid, raw.pos, raw.left, last_try, ret);
	if (rc == 0 && dotnet->backup && !backup_filter_note(dotnet->backup, origin, ret))
		return -EALREADY;
	if (rc == 0)
		seen_providers_add(&dotnet->seen, ret);
	else if (rc == -ENODATA && dotnet->watcher && !map_put(&dotnet->lacking_metadata, origin->pid, dotnet))
		watcher_recover_metadata(dotnet->watcher, origin->pid);
	return rc;
}

void dotnet_add_lost(struct dotnet *dotnet, enum loss_place place, uint64_t count)
{
	dotnet->lost[place] += count;
}

static enum backup_verdict judge_backup(void *owner, const struct dotnet_origin *origin,
					const struct dotnet_event *event)
{
	struct dotnet *dotnet = owner;
	if (dotnet->has_learnt_metadata || origin->time_ns > dotnet->decoded_ns)
		return BACKUP_NOT_YET;
	if (!backup_filter_pick(dotnet->backup, origin, event))
		return BACKUP_DUPLICATE;
	dotnet->recovered_count += event->fingerprint.fits_user_events;
	// At the end the backup outlasts user_events for a moment, and brings events that were never dropped.
	dotnet->backed_up_count += !dotnet->stop_ns || origin->time_ns < dotnet->stop_ns;
	return BACKUP_WANTED;
}

// user_events sends metadata only with an event's first instance, which it may have dropped.
static void learn_from_backup(void *owner, pid_t pid, const struct event_schema *schema)
{
	struct dotnet *dotnet = owner;
	bool is_new = user_events_decoder_learn(dotnet->decoder, pid, schema);
	dotnet->has_learnt_metadata |= is_new && !dotnet_has_stopped(dotnet);
}

// The kernel does not say whose events it lost, so what the backup streams made up for is known only in total.
static void report_user_events_losses(struct dotnet *dotnet, const struct dotnet_handlers *handlers, void *context)
{
	for (enum loss_place place = 0; place < LOSS_PLACE_COUNT; place++) {
		uint64_t recovered = MIN(dotnet->lost[place], dotnet->recovered_count);
		dotnet->recovered_count -= recovered;
		if (dotnet->lost[place] > recovered) {
			dotnet->seen.has_missed_events = true;
			handlers->lost(context, SOURCE_USER_EVENTS, place, dotnet->lost[place] - recovered);
		}
		dotnet->lost[place] = 0;
	}
}

// Forgets the exited processes whose delay is over. reused_pid belongs to a new runtime, so it only leaves the list.
static void forget_exited_writers(struct dotnet *dotnet, uint64_t now_ns, pid_t reused_pid)
{
	size_t kept = 0;
	for (size_t i = 0; i < dotnet->exited_count; i++) {
		struct exited_writer writer = dotnet->exited_writers[i];
		if (writer.pid == reused_pid)
			continue;
		if (writer.forget_ns <= now_ns)
			user_events_decoder_forget(dotnet->decoder, writer.pid);
		else
			dotnet->exited_writers[kept++] = writer;
	}
	dotnet->exited_count = kept;
}

static void apply_writer_changes(struct dotnet *dotnet)
{
	uint64_t now_ns = clock_now_ns();
	CLEANUP(buffer_free) struct buffer changes = watcher_take_writer_changes(dotnet->watcher);
	for (size_t at = 0; at < changes.size; at += sizeof(struct writer_change)) {
		const struct writer_change *change = (const void *)(changes.data + at);
		if (change->inner_pid) {
			forget_exited_writers(dotnet, now_ns, change->pid);
			user_events_decoder_set_inner_pid(dotnet->decoder, change->pid, change->inner_pid);
			user_events_decoder_set_lock_owners(dotnet->decoder, change->pid,
							    !change->has_managed_lock_owners);
		} else {
			*ARRAY_PUSH(dotnet->exited_writers, dotnet->exited_count, dotnet->exited_capacity) =
				(struct exited_writer){ change->pid, now_ns + FORGET_DELAY_NS };
		}
	}
	forget_exited_writers(dotnet, now_ns, 0);
	map_free(&dotnet->lacking_metadata);
}

static void report_span_gaps(const struct dotnet *dotnet, struct watcher_status status,
			     const struct dotnet_handlers *handlers, void *context)
{
	uint64_t bit = 1;
	const char *source;
	BUFFER_FOR_EACH_STRING(source, &dotnet->providers.span_sources) {
		enum gap_kind kind = dotnet->seen.given_sources & bit			? GAP_MADE_SPANS
				     : status.recorded_count == status.sourceless_count ? GAP_SPANS_NOT_REACHED
				     : span_source_is_prefix(source)			? GAP_SPANS_OF_PREFIX_SILENT
											: GAP_SPANS_SILENT;
		if (!(dotnet->seen.taken_sources & bit))
			handlers->gap(context, &(struct gap){ .kind = kind, .subject = source });
		else if (strcmp(source, "*") == 0)
			handlers->gap(context, &(struct gap){ .kind = GAP_MADE_SPANS_OF_ALL });
		bit <<= 1;
	}
}

static void report_meter_gaps(struct dotnet *dotnet, struct watcher_status status,
			      const struct dotnet_handlers *handlers, void *context)
{
	const struct meter_settings *meters = &dotnet->settings.meters;
	for (size_t i = 0; i < meters->count && status.sourceless_count < MAX(status.recorded_count, 1); i++)
		if (!(status.answered_meters & UINT64_C(1) << i))
			handlers->gap(context, &(struct gap){ .kind = status.recorded_count ? GAP_METERS_SILENT
											    : GAP_METERS_NOT_REACHED,
							      .subject = meters->patterns[i] });
}

static void report_gaps(struct dotnet *dotnet, struct watcher_status status, const struct dotnet_handlers *handlers,
			void *context)
{
	if (status.missed_user_events && *dotnet->no_user_events.cause)
		handlers->gap(context, &(struct gap){ .kind = GAP_USER_EVENTS_UNAVAILABLE,
						      .cause = dotnet->no_user_events.cause });
	if (status.stuck)
		handlers->gap(context, &(struct gap){ .kind = GAP_PROC_READ_STUCK });
	if (dotnet->backed_up_count)
		handlers->gap(context,
			      &(struct gap){ .kind = GAP_USER_EVENTS_BACKED_UP, .count = dotnet->backed_up_count });
	const struct provider_list *providers = dotnet->settings.providers;
	for (size_t i = 0; i < providers->count; i++) {
		if (!providers->items[i].typed || seen_providers_has(&dotnet->seen, providers->items[i].name))
			continue;
		if (status.sourceless_count && status.sourceless_count == status.recorded_count &&
		    !provider_is_built_in(providers->items[i].name))
			continue; // GAP_EVENT_SOURCES_OFF has the cause.
		struct gap gap = silent_provider_gap(&providers->items[i], status.recorded_count);
		if (dotnet->seen.has_missed_events)
			gap.kind = GAP_PROVIDER_SILENT_WITH_LOSS;
		handlers->gap(context, &gap);
	}
	report_span_gaps(dotnet, status, handlers, context);
	report_meter_gaps(dotnet, status, handlers, context);
	const struct provider *npgsql = provider_list_find(providers, PROVIDER_NPGSQL);
	if (npgsql && !npgsql->typed && !provider_list_has_profile(providers, "requests") && status.recorded_count &&
	    !seen_providers_has(&dotnet->seen, PROVIDER_NPGSQL) &&
	    !seen_providers_has(&dotnet->seen, PROVIDER_DIAGNOSTIC_SOURCE))
		handlers->gap(context, &(struct gap){ .kind = GAP_NO_DATABASE_COMMANDS });
}

int dotnet_wake_fd(const struct dotnet *dotnet)
{
	return queue_wake_fd(dotnet->queue);
}

void dotnet_poll(struct dotnet *dotnet, uint64_t decoded_ns, const struct dotnet_handlers *handlers, void *context)
{
	if (!dotnet->watcher)
		return;
	// The status is read before the queue, so that the gaps follow the last event.
	struct watcher_status status = watcher_status(dotnet->watcher);
	dotnet->decoded_ns = decoded_ns;
	dotnet->has_learnt_metadata = false;
	struct queue_consumer consumer = { handlers, context, &dotnet->seen, dotnet, judge_backup, learn_from_backup };
	bool has_ended = queue_deliver(dotnet->queue, &consumer) && status.stopped;
	if (has_ended || !dotnet->backup)
		report_user_events_losses(dotnet, handlers, context);
	if (dotnet->decoder)
		apply_writer_changes(dotnet);
	if (has_ended && !dotnet->has_reported_gaps) {
		dotnet->has_reported_gaps = true;
		report_gaps(dotnet, status, handlers, context);
	}
}
