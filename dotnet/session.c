#include "dotnet/session.h"

#include <poll.h>
#include <sys/socket.h>

#include "dotnet/event_layouts.h"
#include "dotnet/object_follower.h"
#include "events/method_events.h"
#include "events/request_events.h"
#include "nettrace-format/runtime_events.h"

#define KEYWORD_GC 0x1
#define KEYWORD_LOADER 0x8
#define KEYWORD_JIT 0x10
#define KEYWORD_IL_MAPS 0x20000
#define KEYWORD_SURVIVAL 0x400000
#define KEYWORDS_NAMES (KEYWORD_LOADER | KEYWORD_JIT | KEYWORD_IL_MAPS)
#define KEYWORDS_EVENT_SOURCE UINT64_C(0xF00000000000)
#define NAMES_BUFFER_MB 32
#define RUNDOWN_BUFFER_MB 256
#define READ_SIZE (64 << 10)
#define READS_PER_TURN 8 // So that no flood keeps other runtimes waiting.

static struct provider hosting = { .name = PROVIDER_HOSTING, .level = 1, .arguments = "EventCounterIntervalSec=1" };
const struct provider_list session_totals = { .items = &hosting, .count = 1 };

static bool is_runtime_provider(const struct provider *provider)
{
	return strcmp(provider->name, PROVIDER_RUNTIME) == 0;
}

bool session_would_gain_method_loads(const struct provider_list *providers)
{
	for (size_t i = 0; i < providers->count; i++)
		if (is_runtime_provider(&providers->items[i]))
			return providers->items[i].level && providers->items[i].level < EVENT_LEVEL_VERBOSE;
	return false;
}

// EventSource marks every event with four reserved keywords. The runtime's filter ignores them, but the WriteEvent that
// takes objects drops an event without keywords of its own unless they are enabled.
static uint64_t keywords_to_request(const struct provider *provider)
{
	return provider->keywords | (provider_is_built_in(provider->name) ? 0 : KEYWORDS_EVENT_SOURCE);
}

static int encode_events(struct buffer *out, const struct session_options *options)
{
	static const uint32_t hidden_ids[] = { EVENT_METHOD_LOAD, TRIAGE_HIDDEN_IDS };
	const struct provider_list *wanted = options->settings->providers;
	size_t first_hidden = options->hide_method_loads ? 0 : 1;
	size_t hidden_end = side_sessions_hide_details(wanted) ? ARRAY_SIZE(hidden_ids) : 1;
	CLEANUP(freep) struct ipc_provider *providers = xcalloc(wanted->count, sizeof(*providers));
	for (size_t i = 0; i < wanted->count; i++) {
		const struct provider *provider = &wanted->items[i];
		providers[i] = (struct ipc_provider){
			.name = provider->name,
			.keywords = keywords_to_request(provider),
			.level = provider->level,
			.arguments = provider == options->counters ? NULL : provider->arguments,
			.event_ids = hidden_ids + first_hidden,
			.event_id_count = is_runtime_provider(provider) ? hidden_end - first_hidden : 0,
			.tracepoint = options->user_events ? user_events_name(options->user_events, i) : NULL,
		};
		// While any session takes AllocationSampled, none gets AllocationTick.
		if (is_runtime_provider(provider) && provider->keywords & KEYWORD_GC &&
		    (!provider->level || provider->level == EVENT_LEVEL_VERBOSE) &&
		    provider_list_has_profile(wanted, "leaks"))
			providers[i].keywords |= KEYWORD_ALLOCATION_SAMPLING;
		if (options->span_arguments && strcmp(provider->name, PROVIDER_DIAGNOSTIC_SOURCE) == 0)
			providers[i].arguments = options->span_arguments;
	}
	struct ipc_session session = {
		.user_events = options->user_events != NULL,
		.buffer_mb = options->buffer_mb,
		.stacks = true,
		.providers = providers,
		.provider_count = wanted->count,
	};
	return ipc_encode_collect(out, options->command, &session);
}

static int encode_side(struct buffer *out, const struct session_options *options)
{
	size_t side = options->kind - SESSION_FIRST_SIDE;
	const struct provider_list *wanted = &options->settings->sides[side];
	const uint32_t *ids = side_profiles[side].event_ids;
	CLEANUP(freep) struct ipc_provider *providers = xcalloc(wanted->count, sizeof(*providers));
	for (size_t i = 0; i < wanted->count; i++)
		providers[i] = (struct ipc_provider){
			.name = wanted->items[i].name,
			.keywords = keywords_to_request(&wanted->items[i]),
			.level = wanted->items[i].level,
			.arguments = wanted->items[i].arguments,
			.only_listed = ids[0],
			.event_ids = ids,
			.event_id_count = !!ids[0] + !!ids[1],
		};
	struct ipc_session session = {
		.buffer_mb = options->buffer_mb,
		.stacks = !options->lacks_stacks,
		.providers = providers,
		.provider_count = wanted->count,
	};
	return ipc_encode_collect(out, options->command, &session);
}

// Where there is AllocationSampled, the verbose level would only add work.
static int encode_objects(struct buffer *out, const struct session_options *options)
{
	static const uint32_t ids[] = { FOLLOWED_EVENT_IDS };
	struct ipc_provider provider = {
		.name = PROVIDER_RUNTIME,
		.keywords = KEYWORD_GC | KEYWORD_SURVIVAL | KEYWORD_ALLOCATION_SAMPLING,
		.level = options->command == IPC_COLLECT_5 ? EVENT_LEVEL_INFORMATIONAL : EVENT_LEVEL_VERBOSE,
		.only_listed = true,
		.event_ids = ids,
		.event_id_count = ARRAY_SIZE(ids),
	};
	struct ipc_session session = {
		.buffer_mb = options->buffer_mb, .stacks = true, .providers = &provider, .provider_count = 1
	};
	return ipc_encode_collect(out, options->command, &session);
}

static int encode_names(struct buffer *out, const struct session_options *options)
{
	static const uint32_t ids[] = { EVENT_METHOD_LOAD, EVENT_METHOD_UNLOAD, EVENT_MODULE_LOAD, EVENT_IL_MAP };
	static const struct ipc_provider provider = {
		.name = PROVIDER_RUNTIME,
		.keywords = KEYWORDS_NAMES,
		.level = EVENT_LEVEL_VERBOSE,
		.only_listed = true,
		.event_ids = ids,
		.event_id_count = ARRAY_SIZE(ids),
	};
	struct ipc_session session = { .buffer_mb = options->buffer_mb, .providers = &provider, .provider_count = 1 };
	return ipc_encode_collect(out, options->command, &session);
}

static int encode_rundown(struct buffer *out, const struct session_options *options)
{
	// A session needs a provider. One that does not exist changes nothing for other sessions.
	static const struct ipc_provider provider = { .name = "RecTrace-Rundown", .level = EVENT_LEVEL_VERBOSE };
	struct ipc_session session = {
		.buffer_mb = options->buffer_mb,
		.rundown_keywords = KEYWORDS_NAMES,
		.providers = &provider,
		.provider_count = 1,
	};
	return ipc_encode_collect(out, options->command, &session);
}

static int encode_refresh(struct buffer *out, const struct session_options *options)
{
	static const struct ipc_provider provider = { .name = PROVIDER_RUNTIME, .level = EVENT_LEVEL_INFORMATIONAL };
	struct ipc_session session = { .buffer_mb = options->buffer_mb, .providers = &provider, .provider_count = 1 };
	return ipc_encode_collect(out, options->command, &session);
}

static int encode_counters(struct buffer *out, const struct session_options *options)
{
	struct ipc_provider provider = {
		.name = options->counters->name,
		.keywords = keywords_to_request(options->counters),
		.level = options->counters->level,
		.arguments = options->counters_arguments,
	};
	struct ipc_session session = { .buffer_mb = options->buffer_mb, .providers = &provider, .provider_count = 1 };
	return ipc_encode_collect(out, options->command, &session);
}

static int encode_meters(struct buffer *out, const struct session_options *options)
{
	struct ipc_provider provider = {
		.name = PROVIDER_METERS,
		.keywords = KEYWORDS_METERS | KEYWORDS_EVENT_SOURCE,
		.level = EVENT_LEVEL_INFORMATIONAL,
		.arguments = options->meters_arguments,
	};
	struct ipc_session session = { .buffer_mb = options->buffer_mb, .providers = &provider, .provider_count = 1 };
	return ipc_encode_collect(out, options->command, &session);
}

unsigned session_wanted_mb(enum session_kind kind, const struct dotnet_settings *settings, unsigned thread_count)
{
	if (kind == SESSION_EVENTS || kind == SESSION_BACKUP || kind == SESSION_OBJECTS || session_is_side(kind))
		return settings->buffer_mb ?: buffer_mb_for_threads(thread_count);
	return kind == SESSION_RUNDOWN ? RUNDOWN_BUFFER_MB : NAMES_BUFFER_MB;
}

int session_encode_start(struct buffer *out, const struct session_options *options)
{
	if (options->kind == SESSION_EVENTS || options->kind == SESSION_BACKUP)
		return encode_events(out, options);
	if (session_is_side(options->kind))
		return encode_side(out, options);
	if (options->kind == SESSION_OBJECTS)
		return encode_objects(out, options);
	if (session_is_of_meters(options->kind))
		return encode_meters(out, options);
	if (options->kind == SESSION_REFRESH)
		return encode_refresh(out, options);
	if (options->kind == SESSION_INTERVAL || options->kind == SESSION_TOTALS)
		return encode_counters(out, options);
	return options->kind == SESSION_NAMES ? encode_names(out, options) : encode_rundown(out, options);
}

void session_open(struct dotnet_session *session, uint64_t id, int fd, struct dotnet_stream *stream)
{
	*session = (struct dotnet_session){ .state = SESSION_RUNNING, .id = id, .fd = fd, .stream = stream };
}

enum session_read_result session_read(struct dotnet_session *session, uint64_t *byte_count)
{
	uint8_t bytes[READ_SIZE];
	for (size_t i = 0; session->state != SESSION_OFF && i < READS_PER_TURN; i++) {
		ssize_t got = recv(session->fd, bytes, sizeof(bytes), MSG_DONTWAIT);
		if (got < 0 && errno == EAGAIN)
			return SESSION_CONTINUES;
		if (got <= 0)
			return session->stream && stream_has_ended(session->stream) ? SESSION_ENDED : SESSION_HUNG_UP;
		*byte_count += got;
		int rc = session->stream ? stream_feed(session->stream, bytes, got) : -EBADMSG;
		if (rc < 0)
			return rc == -ENOMEM ? SESSION_OUT_OF_MEMORY : SESSION_MALFORMED;
		// A stream that ended by itself must not be stopped: its id may already belong to another tool.
		if (stream_has_ended(session->stream) && session->state == SESSION_RUNNING)
			session->state = SESSION_STOPPING;
	}
	// Nor must one whose end is still to be read.
	if (session->state == SESSION_RUNNING && poll(&(struct pollfd){ session->fd, POLLRDHUP, 0 }, 1, 0) > 0)
		session->state = SESSION_STOPPING;
	return SESSION_CONTINUES;
}

void session_close(struct dotnet_session *session)
{
	if (session->state == SESSION_OFF)
		return;
	close(session->fd);
	stream_destroy(session->stream);
	*session = (struct dotnet_session){ 0 };
}
