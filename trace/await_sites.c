#include "trace/await_sites.h"

#include <xxhash.h>

#include "base/text.h"

#define MAX_SITES 128 // Of a method.

static const struct {
	enum await_kind kind;
	const char *patterns;
} callees[] = {
	{ AWAIT_DELAY, "System.Threading.Tasks.Task.Delay|System.Threading.PeriodicTimer." },
	{ AWAIT_SEMAPHORE, "System.Threading.SemaphoreSlim.WaitAsync" },
	{ AWAIT_CHANNEL, "System.Threading.Channels.ChannelReader`1.ReadAsync|"
			 "System.Threading.Channels.ChannelReader`1.WaitToReadAsync" },
	{ AWAIT_FULL_CHANNEL, "System.Threading.Channels.ChannelWriter`1." },
	{ AWAIT_SIGNAL, "System.Threading.Tasks.TaskCompletionSource" },
	{ AWAIT_SOCKET, "System.Net.Sockets." },
	{ AWAIT_PIPE, "System.IO.Pipelines." },
	{ AWAIT_POOL, "System.Threading.Tasks.Task.Yield" },
};

static uint64_t type_key(const struct trace_process *process, const char *type, size_t size)
{
	return XXH3_64bits_withSeed(type, size, process->index);
}

void await_sites_learn(struct map *sites, struct trace *trace, const struct trace_event *event)
{
	const char *type = trace_event_text(trace, event, "Type"), *callee = trace_event_text(trace, event, "Callee");
	struct declared_awaits *all =
		map_find_or_add(sites, type_key(event->thread->process, type, strlen(type)), sizeof(*all));
	struct declared_await site = { trace_event_number(event, "ILOffset"), trace_event_number(event, "Line"),
				       trace_event_text(trace, event, "File"),
				       .is_task = trace_event_number(event, "IsTask"),
				       .is_disposal = strstr(callee, ".DisposeAsync") };
	// Each version of a method's code repeats its rows.
	if (all->count == MAX_SITES || (all->count && site.il_offset <= all->items[all->count - 1].il_offset))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(callees) && !site.is_disposal; i++)
		if (text_matches_any(callee, callees[i].patterns))
			site.kind = callees[i].kind;
	*ARRAY_PUSH(all->items, all->count, all->capacity) = site;
}

const struct declared_awaits *await_sites_find(const struct map *sites, const struct trace_process *process,
					       const struct trace_frame *function)
{
	static const struct declared_awaits none;
	const char *name = function->function, *end = strstr(name, ".MoveNext(");
	return (end ? map_get(sites, type_key(process, name, end - name)) : NULL) ?: &none;
}

void await_sites_free(struct map *sites)
{
	struct declared_awaits *all;
	MAP_FOR_EACH(all, sites)
		free(all->items);
	map_free_with_values(sites);
}
