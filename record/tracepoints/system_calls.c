// Two raw tracepoints see every call. The named ones would take hundreds of descriptors on each CPU, and the kernel
// needs many seconds to close them. A call's user stack is the same at both ends, so only its exit carries one.
#include "record/tracepoints/system_calls.h"

#include <seccomp.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "events/own_events.h"
#include "record/tracepoints/layout.h"
#include "record/tracepoints/selection.h"

#define ENTRY_TRACEPOINT "raw_syscalls:sys_enter"
#define EXIT_TRACEPOINT "raw_syscalls:sys_exit"
#define ARGUMENT_COUNT 6
#define MAX_NAMED_NUMBER 1024
#define MAX_THREADS 65536 // Threads that have ended stay in the table until it is this full.

static const struct field fields[] = {
	{ "Name", FIELD_UTF16Z, 0 }, { "Number", FIELD_I32, 0 }, { "Arguments", FIELD_FIXED_ARRAY, ARGUMENT_COUNT },
	{ "", FIELD_U64, 0 },	     { "Result", FIELD_I64, 0 }, { "DurationNs", FIELD_U64, 0 },
};
static const struct event_schema schema = { OWN_EVENT(OWN_SYSTEM_CALL, "SystemCall"), FIELDS(fields) };

struct system_call {
	uint64_t entered_ns; // 0 while the thread is in none.
	uint64_t loss_count;
	int32_t number;
	uint64_t arguments[ARGUMENT_COUNT];
};

struct system_calls {
	struct sample_handler handler;
	const struct source_context *context;
	const struct event_type *type;
	struct tracepoint_field number, arguments, result;
	struct map calls;    // By tid.
	uint64_t loss_count; // An entry from before a loss may belong to another call than the next exit.
	char *names[MAX_NAMED_NUMBER];
	struct buffer payload;
};

// Keeps up to that many of the calls that have yet to return.
static void forget_calls(struct system_calls *calls, size_t most_kept)
{
	struct map kept = { 0 };
	struct system_call *call;
	MAP_FOR_EACH(call, &calls->calls) {
		if (call->entered_ns && call->number != SYS_exit && call->number != SYS_exit_group &&
		    kept.count < most_kept)
			map_put(&kept, MAP_KEY(call, &calls->calls), call);
		else
			free(call);
	}
	map_free(&calls->calls);
	calls->calls = kept;
}

static void handle_entry(struct system_calls *calls, const struct event_sample *sample)
{
	struct system_call *call = map_get(&calls->calls, sample->fields.tid);
	if (!call) {
		if (calls->calls.count >= MAX_THREADS)
			forget_calls(calls, MAX_THREADS / 2);
		map_put(&calls->calls, sample->fields.tid, call = xmalloc(sizeof(*call)));
	}
	*call = (struct system_call){ .entered_ns = sample->record->time_ns,
				      .loss_count = calls->loss_count,
				      .number = tracepoint_field_number(calls->number, sample->fields.raw) };
	struct cursor arguments = tracepoint_field_bytes(calls->arguments, sample->fields.raw);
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

static void handle_exit(struct system_calls *calls, const struct event_sample *sample, struct thread *thread)
{
	struct system_call *entry = map_get(&calls->calls, sample->fields.tid);
	struct system_call call = { .entered_ns = sample->record->time_ns,
				    .number = tracepoint_field_number(calls->number, sample->fields.raw) };
	// rt_sigreturn has replaced the registers by now, and its number with -1.
	if (entry && entry->entered_ns && entry->loss_count == calls->loss_count &&
	    (entry->number == call.number || call.number < 0))
		call = *entry;
	if (entry)
		entry->entered_ns = 0;

	struct buffer *payload = &calls->payload;
	payload->size = 0;
	text_to_utf16z(payload, name_of(calls, call.number));
	buffer_u32(payload, call.number);
	buffer_put(payload, call.arguments, sizeof(call.arguments));
	buffer_u64(payload, tracepoint_field_number(calls->result, sample->fields.raw));
	buffer_u64(payload, sample->record->time_ns - MIN(call.entered_ns, sample->record->time_ns));
	event_sample_add(calls->context, sample, thread, calls->type, payload);
}

static void handle_sample(struct sample_handler *handler, const struct event_sample *sample)
{
	struct system_calls *calls = (struct system_calls *)handler;
	struct thread *thread = event_sample_thread(calls->context, sample);
	if (thread && sample->sample_type & PERF_SAMPLE_CALLCHAIN)
		handle_exit(calls, sample, thread);
	else if (thread)
		handle_entry(calls, sample);
}

static void handle_loss(struct sample_handler *handler)
{
	((struct system_calls *)handler)->loss_count++;
}

static void destroy(struct sample_handler *handler)
{
	struct system_calls *calls = (struct system_calls *)handler;
	forget_calls(calls, 0);
	for (size_t i = 0; i < MAX_NAMED_NUMBER; i++)
		free(calls->names[i]);
	buffer_free(&calls->payload);
	free(calls);
}

int system_calls_open(struct event_set *set, const struct source_context *context, struct error *err)
{
	CLEANUP(layout_destroyp) struct tracepoint_layout *entries = NULL;
	CLEANUP(layout_destroyp) struct tracepoint_layout *exits = NULL;
	int rc = layout_read(ENTRY_TRACEPOINT, &entries, err);
	if (rc < 0 || (rc = layout_read(EXIT_TRACEPOINT, &exits, err)) < 0)
		return rc;
	struct system_calls *calls = xmalloc(sizeof(*calls));
	*calls = (struct system_calls){ .handler = { handle_sample, destroy, handle_loss },
					.context = context,
					.type = event_types_add(context->types, &schema),
					.number = layout_find_field(entries, "id"), // In the same place in both.
					.arguments = layout_find_field(entries, "args"),
					.result = layout_find_field(exits, "ret") };
	event_set_add_handler(set, &calls->handler);

	struct kernel_event_options options = { .name = ENTRY_TRACEPOINT,
						.type = PERF_TYPE_TRACEPOINT,
						.config = layout_schema(entries)->id,
						.user_stack_only = true,
						.in_time_order = true,
						.handler = &calls->handler };
	if ((rc = event_set_open(set, &options, err)) < 0)
		return rc;
	options.name = EXIT_TRACEPOINT;
	options.config = layout_schema(exits)->id;
	options.stack_window = DEFAULT_STACK_WINDOW;
	return event_set_open(set, &options, err);
}
