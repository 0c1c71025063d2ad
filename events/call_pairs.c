#include "events/call_pairs.h"

#include <xxhash.h>

#include "base/text.h"

#define MAX_DEPTH 16384
#define MAX_THREADS 16384      // Each that ends with a call open stays.
#define MAX_SEARCHED_DEPTH 128 // A runtime gives 100 frames of an exception's stack.

struct thread_calls {
	struct paired_call *items; // The outermost first.
	size_t count, capacity;
};

uint64_t call_name_key(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

const char *call_short_name(struct buffer *text, const struct call_payload *payload)
{
	text->size = 0;
	text_from_utf16(text, payload->function);
	const char *mark = strchr(buffer_string(text), '!');
	return mark ? mark + 1 : buffer_string(text);
}

// The stack grows down, so the calls below a stack pointer are over.
static void end_below(struct call_pairs *pairs, struct thread_calls *calls, uint64_t stack_pointer)
{
	while (calls->count && calls->items[calls->count - 1].stack_pointer < stack_pointer)
		pairs->ended(pairs->context, &calls->items[--calls->count]);
}

bool call_pairs_enter(struct call_pairs *pairs, uint64_t thread_key, const struct paired_call *call)
{
	if (pairs->threads.count >= MAX_THREADS)
		call_pairs_finish(pairs);
	struct thread_calls *calls = map_find_or_add(&pairs->threads, thread_key, sizeof(*calls));
	end_below(pairs, calls, call->stack_pointer + 1);
	if (calls->count == MAX_DEPTH)
		pairs->ended(pairs->context, &calls->items[--calls->count]);
	bool is_open = false;
	for (size_t i = calls->count; !is_open && i && calls->count - i < MAX_SEARCHED_DEPTH; i--)
		is_open = calls->items[i - 1].name_key == call->name_key;
	struct paired_call *added = ARRAY_PUSH(calls->items, calls->count, calls->capacity);
	*added = *call;
	added->outcome = CALL_UNTIMED;
	return is_open;
}

void call_pairs_exit(struct call_pairs *pairs, uint64_t thread_key, uint64_t time_ns, const struct call_payload *exit)
{
	struct thread_calls *calls = map_get(&pairs->threads, thread_key);
	struct paired_call call = { .start_ns = time_ns - MIN(time_ns, exit->duration_ns) };
	if (calls) {
		end_below(pairs, calls, exit->stack_pointer);
		if (calls->count && calls->items[calls->count - 1].stack_pointer == exit->stack_pointer)
			call = calls->items[--calls->count];
	}
	call.outcome = CALL_RETURNED;
	call.duration_ns = exit->duration_ns;
	call.cpu_ns = exit->cpu_ns;
	pairs->ended(pairs->context, &call);
	if (calls && !calls->count) {
		free(calls->items);
		free(map_remove(&pairs->threads, thread_key));
	}
}

bool call_pairs_has_open(const struct call_pairs *pairs, uint64_t thread_key)
{
	return map_get(&pairs->threads, thread_key);
}

// Each frame stands for one call, from the innermost on. An outer one may have been left by an earlier exception.
const struct paired_call *call_pairs_throw(struct call_pairs *pairs, uint64_t thread_key, uint64_t time_ns,
					   uint64_t *frames, size_t frame_count)
{
	struct thread_calls *calls = map_get(&pairs->threads, thread_key);
	struct paired_call *outermost = NULL;
	for (size_t i = calls ? calls->count : 0; i && calls->count - i < MAX_SEARCHED_DEPTH; i--) {
		struct paired_call *call = &calls->items[i - 1];
		size_t frame = 0;
		while (frame < frame_count && frames[frame] != call->name_key)
			frame++;
		if (frame == frame_count || time_ns < call->start_ns)
			continue;
		frames[frame] = 0;
		call->outcome = CALL_THREW;
		call->duration_ns = time_ns - call->start_ns;
		outermost = call;
	}
	return outermost;
}

void call_pairs_finish(struct call_pairs *pairs)
{
	struct thread_calls *calls;
	MAP_FOR_EACH(calls, &pairs->threads) {
		while (calls->count)
			pairs->ended(pairs->context, &calls->items[--calls->count]);
		free(calls->items);
	}
	map_free_with_values(&pairs->threads);
}
