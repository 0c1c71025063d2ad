#include "record/tracepoints/plain_events.h"

#include "events/own_events.h"
#include "record/tracepoints/layout.h"

#define MANY_TRACEPOINTS 200

struct plain_event {
	struct sample_handler handler;
	const struct source_context *context;
	const struct event_type *type;
	struct tracepoint_layout *layout; // NULL unless it is a tracepoint.
	uint64_t period;		  // 0 if the payload does not tell it.
	struct buffer payload;
};

// A software event has Period, and Address if it gives one. A page fault has only Address.
static const struct field counted_fields[] = { { "Period", FIELD_U64, 0 }, { "Address", FIELD_U64, 0 } };

static void handle_sample(struct sample_handler *handler, const struct event_sample *sample)
{
	struct plain_event *event = (struct plain_event *)handler;
	struct thread *thread = event_sample_thread(event->context, sample);
	if (!thread)
		return;
	event->payload.size = 0;
	if (event->layout)
		layout_convert(event->layout, sample->fields.raw, &event->payload);
	if (event->period)
		buffer_u64(&event->payload, event->period);
	if (sample->sample_type & PERF_SAMPLE_ADDR)
		buffer_u64(&event->payload, sample->fields.address);
	event_sample_add(event->context, sample, thread, event->type, &event->payload);
}

static void destroy(struct sample_handler *handler)
{
	struct plain_event *event = (struct plain_event *)handler;
	layout_destroy(event->layout);
	buffer_free(&event->payload);
	free(event);
}

static struct plain_event *create(struct event_set *set, const struct source_context *context,
				  const struct event_schema *schema)
{
	struct plain_event *event = xmalloc(sizeof(*event));
	*event = (struct plain_event){ .handler = { .handle_sample = handle_sample, .destroy = destroy },
				       .context = context,
				       .type = event_types_add(context->types, schema) };
	event_set_add_handler(set, &event->handler);
	return event;
}

static int open_tracepoint(struct event_set *set, const struct source_context *context,
			   const struct selected_event *selected, struct error *err)
{
	struct tracepoint_layout *layout;
	int rc = layout_read(selected->entry->full_name, &layout, err);
	if (rc < 0)
		return rc;
	const struct event_schema *schema = layout_schema(layout);
	struct plain_event *event = create(set, context, schema);
	event->layout = layout;
	struct kernel_event_options options = { .name = selected->entry->full_name,
						.type = PERF_TYPE_TRACEPOINT,
						.config = schema->id,
						.filter = selected->filter,
						.stack_window = selected->stack_window,
						.user_stack_only = strstr(schema->provider, "syscalls") ||
								   strstr(schema->provider, "user_events"),
						.handler = &event->handler };
	rc = event_set_open(set, &options, err);
	if (rc < 0 && err->kind == ERROR_INPUT) {
		CLEANUP(buffer_free) struct buffer names = { 0 };
		for (size_t i = 0; i < schema->field_count; i++)
			if (*schema->fields[i].name)
				buffer_printf(&names, "%s, ", schema->fields[i].name);
		error_advise(err,
			     "Compare fields with == != < > & or ~, and join them with && or ||. It has %scommon_pid, "
			     "COMM and CPU.",
			     buffer_string(&names));
	}
	return rc;
}

static int open_software(struct event_set *set, const struct source_context *context,
			 const struct selected_event *selected, struct error *err)
{
	const struct software_event *software = selected->entry->software;
	struct event_schema schema = kernel_event_schema(SYSTEM_SOFTWARE, software->name, software->config + 1);
	schema.fields = counted_fields;
	schema.field_count = 1 + software->has_address;
	struct plain_event *event = create(set, context, &schema);
	event->period = selected->period;
	struct kernel_event_options options = { .name = software->name,
						.type = PERF_TYPE_SOFTWARE,
						.config = software->config,
						.period = selected->period,
						.stack_window = selected->stack_window,
						.has_address = software->has_address,
						.handler = &event->handler };
	return event_set_open(set, &options, err);
}

// Opens the events that one item of the list selected.
static int open_item(struct event_set *set, const struct source_context *context, const struct selected_event *events,
		     size_t count, struct error *err)
{
	size_t refused = 0;
	int rc = 0;
	for (const struct selected_event *selected = events; selected < events + count; selected++) {
		struct error failure;
		int code =
			(selected->entry->software ? open_software : open_tracepoint)(set, context, selected, &failure);
		if (code == 0)
			continue;
		*err = failure;
		rc = code;
		refused++;
		if (!selected->from_wildcard || code == -EMFILE || code == -ENFILE || code == -ENOMEM)
			return code;
	}
	if (refused == count)
		return rc;
	if (refused)
		gaps_add(&context->summary->gaps, &(struct gap){ .kind = GAP_TRACEPOINTS_REFUSED,
								 .count = refused,
								 .total = count,
								 .cause = err->cause });
	return 0;
}

int plain_events_open(struct event_set *set, const struct source_context *context,
		      const struct event_selection *selection, struct error *err)
{
	if (selection->count > MANY_TRACEPOINTS)
		gaps_add(&context->summary->gaps,
			 &(struct gap){ .kind = GAP_TRACEPOINTS_SLOW_TO_CLOSE, .count = selection->count });
	int rc = 0;
	for (size_t first = 0, end = 0; rc == 0 && first < selection->count; first = end) {
		while (end < selection->count && selection->items[end].item == selection->items[first].item)
			end++;
		rc = open_item(set, context, selection->items + first, end - first, err);
	}
	return rc;
}

int page_faults_open(struct event_set *set, const struct source_context *context, bool hard, struct error *err)
{
	struct event_schema schema = { OWN_EVENT(hard ? OWN_HARD_PAGE_FAULT : OWN_SOFT_PAGE_FAULT,
						 hard ? "HardPageFault" : "SoftPageFault"),
				       .fields = &counted_fields[1], .field_count = 1 };
	struct kernel_event_options options = { .name = "page faults",
						.type = PERF_TYPE_SOFTWARE,
						.config = hard ? PERF_COUNT_SW_PAGE_FAULTS_MAJ
							       : PERF_COUNT_SW_PAGE_FAULTS_MIN,
						.stack_window = DEFAULT_STACK_WINDOW,
						.has_address = true,
						.handler = &create(set, context, &schema)->handler };
	return event_set_open(set, &options, err);
}
