// Two raw tracepoints see every call. The named ones would take hundreds of descriptors on each CPU, and the kernel
// needs many seconds to close them. A call's user stack is the same at both ends, so only its exit carries one.
#include "record/tracepoints/system_calls.h"

#include <seccomp.h>

#include "base/text.h"
#include "events/own_events.h"
#include "record/tracepoints/layout.h"
#include "record/tracepoints/selection.h"

#define ARGUMENT_COUNT 6
#define MAX_NAMED_NUMBER 1024
#define MAX_THREADS 65536 // Threads that have ended stay in the table until it is this full.

static const struct field fields[] = {
	{ "Name", FIELD_UTF16Z, 0 }, { "Number", FIELD_I32, 0 }, { "Arguments", FIELD_FIXED_ARRAY, ARGUMENT_COUNT },
	{ "", FIELD_U64, 0 },	     { "Result", FIELD_I64, 0 }, { "DurationNs", FIELD_U64, 0 },
};
static const struct event_schema schema = { OWN_EVENT(OWN_SYSTEM_CALL, "SystemCall"), FIELDS(fields) };

struct call {
	uint64_t entered_ns; // 0 while the thread is in none.
	uint64_t gaps;
	int32_t number;
	uint64_t arguments[ARGUMENT_COUNT];
};

struct system_calls {
	struct sample_taker taker;
	const struct source_context *context;
	const struct event_type *type;
	struct place number, arguments, result;
	struct map calls; // By tid.
	uint64_t gaps;	  // An entry from before a loss may belong to another call than the next exit.
	char *names[MAX_NAMED_NUMBER];
	struct buffer payload;
};

static void forget_calls(struct system_calls *calls)
{
	struct call *call;
	MAP_FOR_EACH(call, &calls->calls)
		free(call);
	map_free(&calls->calls);
}

static void enter(struct system_calls *calls, const struct event_sample *sample)
{
	struct call *call = map_get(&calls->calls, sample->fields.tid);
	if (!call) {
		if (calls->calls.count >= MAX_THREADS)
			forget_calls(calls);
		map_put(&calls->calls, sample->fields.tid, call = xmalloc(sizeof(*call)));
	}
	*call = (struct call){ .entered_ns = sample->record->time_ns,
			       .gaps = calls->gaps,
			       .number = place_number(calls->number, sample->fields.raw) };
	struct cursor arguments = place_bytes(calls->arguments, sample->fields.raw);
	memcpy(call->arguments, arguments.pos, MIN(arguments.left, sizeof(call->arguments)));
}

static const char *name_of(struct system_calls *calls, int32_t number)
{
	if (number < 0 || number >= MAX_NAMED_NUMBER)
		return "unknown";
	if (!calls->names[number])
		calls->names[number] =
			seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number) ?: xasprintf("syscall_%d", number);
	return calls->names[number];
}

static void leave(struct system_calls *calls, const struct event_sample *sample, struct thread *thread)
{
	struct call *entry = map_get(&calls->calls, sample->fields.tid);
	struct call call = { .entered_ns = sample->record->time_ns,
			     .number = place_number(calls->number, sample->fields.raw) };
	// rt_sigreturn has replaced the registers by now, and its number with -1.
	if (entry && entry->entered_ns && entry->gaps == calls->gaps &&
	    (entry->number == call.number || call.number < 0))
		call = *entry;
	if (entry)
		entry->entered_ns = 0;

	struct buffer *payload = &calls->payload;
	payload->size = 0;
	text_to_utf16z(payload, name_of(calls, call.number));
	buffer_u32(payload, call.number);
	buffer_put(payload, call.arguments, sizeof(call.arguments));
	buffer_u64(payload, place_number(calls->result, sample->fields.raw));
	buffer_u64(payload, sample->record->time_ns - MIN(call.entered_ns, sample->record->time_ns));
	event_sample_add(calls->context, sample, thread, calls->type, payload);
}

static void take(struct sample_taker *taker, const struct event_sample *sample)
{
	struct system_calls *calls = (struct system_calls *)taker;
	struct thread *thread = event_sample_thread(calls->context, sample);
	if (thread && sample->sample_type & PERF_SAMPLE_CALLCHAIN)
		leave(calls, sample, thread);
	else if (thread)
		enter(calls, sample);
}

static void note_gap(struct sample_taker *taker)
{
	((struct system_calls *)taker)->gaps++;
}

static void destroy(struct sample_taker *taker)
{
	struct system_calls *calls = (struct system_calls *)taker;
	forget_calls(calls);
	for (size_t i = 0; i < MAX_NAMED_NUMBER; i++)
		free(calls->names[i]);
	buffer_free(&calls->payload);
	free(calls);
}

int system_calls_open(struct event_set *set, const struct source_context *context, struct error *err)
{
	CLEANUP(layout_destroyp) struct layout *entries = NULL;
	CLEANUP(layout_destroyp) struct layout *exits = NULL;
	int rc = layout_read("raw_syscalls:sys_enter", &entries, err);
	if (rc < 0 || (rc = layout_read("raw_syscalls:sys_exit", &exits, err)) < 0)
		return rc;
	struct system_calls *calls = xmalloc(sizeof(*calls));
	*calls = (struct system_calls){ .taker = { take, destroy, note_gap },
					.context = context,
					.type = event_types_add(context->types, &schema),
					.number = layout_find(entries, "id"), // In the same place in both.
					.arguments = layout_find(entries, "args"),
					.result = layout_find(exits, "ret") };
	event_set_adopt(set, &calls->taker);

	struct event_wish wish = { .name = "the tracepoints of system calls",
				   .type = PERF_TYPE_TRACEPOINT,
				   .config = layout_schema(entries)->id,
				   .user_stack_only = true,
				   .in_time_order = true,
				   .taker = &calls->taker };
	if ((rc = event_set_open(set, &wish, err)) < 0)
		return rc;
	wish.config = layout_schema(exits)->id;
	wish.stack_window = DEFAULT_STACK_WINDOW;
	return event_set_open(set, &wish, err);
}
