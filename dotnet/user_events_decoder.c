#include "dotnet/user_events_decoder.h"

#include "base/map.h"
#include "dotnet/backup_filter.h"
#include "dotnet/known_events.h"
#include "linux/proc.h"
#include "nettrace-reader/metadata.h"

#define RECORD_VERSION 1
#define COMMON_FIELDS_SIZE 8 // Every tracepoint record begins with its id, flags, a preempt count and a tid.
#define MAX_PROCESSES 16384
#define MAX_LAYOUTS_PER_PROCESS 4096
#define MAX_CACHED_LAYOUTS (1 << 20)

enum extension_label {
	EXTENSION_METADATA = 1,
	EXTENSION_ACTIVITY_ID = 2,
	EXTENSION_RELATED_ACTIVITY_ID = 3,
};

struct user_events_record {
	uint16_t tracepoint_id;
	uint16_t event_id;
	struct cursor metadata; // Empty if there is none.
	struct undecoded_event event;
};

struct writer_process {
	pid_t inner_pid;    // 0 until it is needed or given.
	struct map layouts; // By layout_key.
	bool has_tids_as_lock_owners;
};

struct user_events_decoder {
	struct event_layouts *layouts;
	struct map providers; // Tracepoint id -> name.
	struct map processes;
	struct map built_in; // By layout_key: what any process last declared for the runtime's own providers.
	size_t cached_layouts;
	uint8_t contention[CONTENTION_START_SIZE];
};

struct user_events_decoder *user_events_decoder_create(const struct provider_list *providers,
						       const uint32_t *tracepoint_ids, struct event_types *types)
{
	struct user_events_decoder *decoder = xcalloc(1, sizeof(*decoder));
	decoder->layouts = event_layouts_create(types);
	for (size_t i = 0; i < providers->count; i++)
		free(map_put(&decoder->providers, tracepoint_ids[i], xstrdup(providers->items[i].name)));
	return decoder;
}

static void destroy_process(struct writer_process *process)
{
	map_free(&process->layouts);
	free(process);
}

void user_events_decoder_destroy(struct user_events_decoder *decoder)
{
	if (!decoder)
		return;
	struct writer_process *process;
	MAP_FOR_EACH(process, &decoder->processes)
		destroy_process(process);
	char *name;
	MAP_FOR_EACH(name, &decoder->providers)
		free(name);
	map_free(&decoder->processes);
	map_free(&decoder->providers);
	map_free(&decoder->built_in);
	event_layouts_destroy(decoder->layouts);
	free(decoder);
}

// NULL if there are too many.
static struct writer_process *get_process(struct user_events_decoder *decoder, pid_t pid)
{
	struct writer_process *process = map_get(&decoder->processes, pid);
	if (!process && decoder->processes.count < MAX_PROCESSES) {
		process = xcalloc(1, sizeof(*process));
		map_put(&decoder->processes, pid, process);
	}
	return process;
}

void user_events_decoder_set_inner_pid(struct user_events_decoder *decoder, pid_t pid, pid_t inner_pid)
{
	struct writer_process *process = get_process(decoder, pid);
	if (process)
		process->inner_pid = inner_pid;
}

void user_events_decoder_set_lock_owners(struct user_events_decoder *decoder, pid_t pid, bool are_tids)
{
	struct writer_process *process = get_process(decoder, pid);
	if (process)
		process->has_tids_as_lock_owners = are_tids;
}

void user_events_decoder_forget(struct user_events_decoder *decoder, pid_t pid)
{
	struct writer_process *process = map_remove(&decoder->processes, pid);
	if (!process)
		return;
	decoder->cached_layouts -= process->layouts.count;
	destroy_process(process);
}

// A __rel_loc field: an offset from its own end, and a size.
static struct cursor take_located(struct cursor *c)
{
	uint16_t offset = cursor_u16(c);
	uint16_t size = cursor_u16(c);
	struct cursor rest = cursor_at(*c, offset);
	return cursor_split(&rest, size);
}

static int parse_extension(struct cursor c, struct user_events_record *record)
{
	while (c.left && !c.overrun) {
		switch (cursor_u8(&c)) {
		case EXTENSION_METADATA:
			record->metadata = cursor_split(&c, cursor_u32(&c));
			break;
		case EXTENSION_ACTIVITY_ID:
			record->event.activity_id = cursor_take(&c, 1, GUID_SIZE);
			break;
		case EXTENSION_RELATED_ACTIVITY_ID:
			record->event.related_activity_id = cursor_take(&c, 1, GUID_SIZE);
			break;
		default: // An item of a later runtime. It gives no size to skip, and the payload is good without it.
			return 0;
		}
	}
	return c.overrun ? -EBADMSG : 0;
}

static int parse_record(struct cursor c, struct user_events_record *record)
{
	struct cursor common = cursor_split(&c, COMMON_FIELDS_SIZE);
	record->tracepoint_id = cursor_u16(&common);
	uint8_t version = cursor_u8(&c);
	record->event_id = cursor_u16(&c);
	struct cursor extension = take_located(&c);
	struct cursor payload = take_located(&c);
	if (payload.overrun || version != RECORD_VERSION)
		return -EBADMSG;
	record->event.payload = payload.pos;
	record->event.payload_size = payload.left;
	return parse_extension(extension, record);
}

static uint64_t layout_key(const struct user_events_record *record)
{
	return (uint64_t)record->tracepoint_id << 16 | record->event_id;
}

static int cache_layout(struct user_events_decoder *decoder, struct writer_process *process, uint64_t key,
			struct event_layout *layout)
{
	bool is_new = !map_get(&process->layouts, key);
	bool full = process->layouts.count >= MAX_LAYOUTS_PER_PROCESS || decoder->cached_layouts >= MAX_CACHED_LAYOUTS;
	if (!layout || (is_new && full))
		return -ENOSPC;
	map_put(&process->layouts, key, layout);
	decoder->cached_layouts += is_new;
	return 0;
}

static int learn_metadata(struct user_events_decoder *decoder, struct writer_process *process, const char *provider,
			  const struct user_events_record *record)
{
	CLEANUP(freep) struct event_schema *schema = metadata_parse_blob(record->metadata);
	if (!schema || strcmp(schema->provider, provider) != 0 || (uint16_t)schema->id != record->event_id)
		return -EBADMSG;
	struct event_layout *layout = event_layouts_add(decoder->layouts, schema);
	if (layout && provider_is_built_in(provider))
		map_put(&decoder->built_in, layout_key(record), layout);
	return cache_layout(decoder, process, layout_key(record), layout);
}

bool user_events_decoder_learn(struct user_events_decoder *decoder, pid_t pid, const struct event_schema *schema)
{
	struct writer_process *process = get_process(decoder, pid);
	const char *provider;
	MAP_FOR_EACH(provider, &decoder->providers) {
		struct user_events_record record = { MAP_KEY(provider, &decoder->providers), .event_id = schema->id };
		uint64_t key = layout_key(&record);
		if (process && strcmp(provider, schema->provider) == 0 && !map_get(&process->layouts, key))
			return cache_layout(decoder, process, key, event_layouts_add(decoder->layouts, schema)) == 0;
	}
	return false;
}

// Finds a layout for an event whose metadata has not come. The built-in table is right for every runtime. Another
// process may run a later runtime, so its metadata is the last resort.
static int guess_metadata(struct user_events_decoder *decoder, struct writer_process *process, const char *provider,
			  const struct user_events_record *record, bool last_try)
{
	uint64_t key = layout_key(record);
	struct event_schema known;
	if (known_event_find(provider, record->event_id, &known))
		return cache_layout(decoder, process, key, event_layouts_add(decoder->layouts, &known));
	if (!last_try)
		return -EAGAIN;
	struct event_layout *borrowed = map_get(&decoder->built_in, key);
	return borrowed ? cache_layout(decoder, process, key, borrowed) : -ENODATA;
}

int user_events_decode(struct user_events_decoder *decoder, pid_t pid, const void *raw, size_t raw_size, bool last_try,
		       struct dotnet_event *ret)
{
	struct user_events_record record = { .event.pid = pid };
	int rc = parse_record(cursor_over(raw, raw_size), &record);
	const char *provider = map_get(&decoder->providers, record.tracepoint_id);
	if (rc < 0 || !provider)
		return -EBADMSG;
	struct writer_process *process = get_process(decoder, pid);
	if (!process)
		return -ENOSPC;

	if (record.metadata.left)
		rc = learn_metadata(decoder, process, provider, &record);
	else if (!map_get(&process->layouts, layout_key(&record)))
		rc = guess_metadata(decoder, process, provider, &record, last_try);
	if (rc < 0)
		return rc;

	if (!process->inner_pid && (record.event.activity_id || record.event.related_activity_id)) {
		struct proc_status status;
		process->inner_pid = proc_read_status(pid, &status) == 0 ? status.inner_id : pid;
	}
	record.event.inner_pid = process->inner_pid;
	rc = event_layouts_apply(decoder->layouts, map_get(&process->layouts, layout_key(&record)), &record.event, ret);
	if (rc < 0)
		return rc;
	ret->fingerprint = event_fingerprint_of(&record.event);
	uint8_t *owner = process->has_tids_as_lock_owners ? NULL : event_expose_lock_owner(ret, decoder->contention);
	if (owner)
		memset(owner, 0, sizeof(uint64_t));
	return 0;
}
