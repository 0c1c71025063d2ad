#include "analysis/overview.h"

#define MAX_LISTED 64 // Triggers, and kinds of loss.

void overview_free(struct overview *overview)
{
	free(overview->processes);
	free(overview->types);
	free(overview->modules);
	free(overview->losses);
	free(overview->triggers);
	stack_sums_free(&overview->stacks);
	gc_pauses_free(&overview->pauses);
}

static void note_loss(struct overview *overview, const struct trace_event *event)
{
	struct loss_overview loss = { trace_event_text(overview->trace, event, "Source"),
				      trace_event_text(overview->trace, event, "Where"),
				      trace_event_number(event, "Count") };
	for (size_t i = 0; i < overview->loss_count; i++) {
		if (overview->losses[i].source == loss.source && overview->losses[i].where == loss.where) {
			overview->losses[i].count += loss.count;
			return;
		}
	}
	if (overview->loss_count < MAX_LISTED)
		*ARRAY_PUSH(overview->losses, overview->loss_count, overview->loss_capacity) = loss;
}

// Returns whether it is one of the events in which the recorder speaks of the recording.
static bool note_recorder_event(struct overview *overview, struct process_overview *process,
				const struct trace_event *event)
{
	switch (event->type->role) {
	case ROLE_LOST:
		note_loss(overview, event);
		return true;
	case ROLE_PROCESS_STATUS:
		process->has_status = true;
		process->exit_code = trace_event_number(event, "ExitCode");
		process->signal = trace_event_number(event, "Signal");
		return true;
	case ROLE_SHORT_WAITS:
		overview->short_waits += trace_event_number(event, "Count");
		overview->short_wait_ns += trace_event_number(event, "TotalNs");
		return true;
	case ROLE_STACK_COUNTS:
		overview->unwound_stacks += trace_event_number(event, "Stacks");
		overview->approximate_stacks += trace_event_number(event, "Approximate");
		return true;
	case ROLE_RECORDING_ENDED:
		overview->end_reason = trace_event_text(overview->trace, event, "Reason");
		overview->end_reason = *overview->end_reason ? overview->end_reason : NULL;
		return true;
	case ROLE_TRIGGER:
		if (overview->trigger_count < MAX_LISTED)
			*ARRAY_PUSH(overview->triggers, overview->trigger_count, overview->trigger_capacity) =
				(struct trigger_overview){ event->time_ns,
							   trace_event_text(overview->trace, event, "Trigger"),
							   trace_event_text(overview->trace, event, "Detail") };
		return true;
	case ROLE_GAP:
		return true;
	case ROLE_OTHER:
		return strcmp(event->type->provider, PROVIDER_OWN) == 0;
	default:
		return false;
	}
}

static int note_event(void *context, const struct trace_event *event)
{
	struct overview *overview = context;
	const struct trace_event_type *type = event->type;
	struct process_overview *process = &overview->processes[event->thread->process->index];
	overview->types[type->index].count++;
	if (!note_recorder_event(overview, process, event))
		process->event_count += !type->is_bookkeeping;
	bool repeats_cpu_sample = type->role == ROLE_THREAD_SAMPLE && type->is_bookkeeping;
	const struct trace_stack *stack =
		repeats_cpu_sample ? NULL : trace_thread_stack_of(overview->trace, event, STACK_OF_FUNCTIONS);
	if (stack)
		stack_sums_add(&overview->stacks, &(struct trace_sample){ .thread = event->thread, .stack = stack });
	return 0;
}

static int note_collection(void *context, const struct trace_event *event)
{
	struct overview *overview = context;
	struct process_overview *process = &overview->processes[event->thread->process->index];
	struct keyed_event keyed = trace_event_keyed(event);
	struct gc_pause pause;
	enum gc_step step = gc_pauses_feed(&overview->pauses, &keyed, &pause);
	if (step == GC_STEP_COLLECTION_BEGINS) {
		process->gc_count++;
		process->gcs_by_generation[MIN(pause.generation, GC_GENERATIONS - 1)]++;
	} else if (step == GC_STEP_PAUSE_ENDS) {
		process->gc_pause_ns += pause.duration_ns;
		process->longest_gc_pause_ns = MAX(process->longest_gc_pause_ns, pause.duration_ns);
	}
	return 0;
}

static void note_cpu_sample(void *context, const struct trace_sample *sample)
{
	struct overview *overview = context;
	sample_sum_add(&overview->processes[sample->thread->process->index].cpu, sample_sum_of(sample));
	overview->cpu_ns += sample->weight;
	uint64_t count = sample_sum_of(sample).samples;
	overview->samples += count;
	overview->named_samples += sample->stack && sample->stack->frame->named ? count : 0;
}

static void note_throw(void *context, const struct trace_sample *sample)
{
	((struct overview *)context)->throws += sample->weight;
}

void overview_listen(struct overview *overview, struct trace_scan *scan)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	overview->trace = scan->trace;
	overview->processes = xcalloc(contents->process_count + 1, sizeof(*overview->processes));
	overview->types = xcalloc(contents->type_count + 1, sizeof(*overview->types));
	overview->stacks.grouping = GROUP_BY_STACK;
	trace_scan_add(scan,
		       (struct trace_listener){ note_event, overview, .follows_root = true, .takes_file_order = true });
	trace_scan_add(scan, (struct trace_listener){ note_collection, overview, .roles = GC_PAUSE_ROLES });
	struct metric cpu;
	struct error without_samples;
	if (metric_find(scan->trace, "cpu", &cpu, &without_samples) == 0)
		metric_listen(scan, &cpu, note_cpu_sample, overview);
	metric_listen(scan, &(struct metric){ METRIC_EXCEPTIONS, .findings = &overview->exception_findings },
		      note_throw, overview);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_modules(const void *left, const void *right)
{
	const struct module_overview *a = left, *b = right;
	return compare_numbers(b->unnamed_frames, a->unnamed_frames) ?: strcmp(a->module, b->module);
}

static void count_frames(struct overview *overview)
{
	size_t frame_count = trace_frame_count(overview->trace);
	CLEANUP(freep) uint64_t *uses = xcalloc(frame_count + 1, sizeof(*uses));
	for (size_t i = 0; i < overview->stacks.count; i++) {
		const struct stack_sum *row = &overview->stacks.rows[i];
		const struct trace_stack *node = row->stack;
		for (; node->caller; node = node->caller)
			uses[node->frame->index] += row->sum.samples;
		if (strcmp(node->frame->text, MARKER_MODULE "!" MARKER_TRUNCATED) == 0)
			overview->truncated_stacks += row->sum.samples;
		else
			uses[node->frame->index] += row->sum.samples;
		overview->stack_count += row->sum.samples;
	}
	CLEANUP(map_free) struct map places = { 0 }; // In the list, plus 1, by the module's interned name.
	for (size_t i = 0; i < frame_count; i++) {
		const struct trace_frame *frame = trace_frame_at(overview->trace, i);
		overview->frame_count += uses[i];
		if (frame->named)
			overview->named_frames += uses[i];
		if (frame->named || !uses[i])
			continue;
		size_t place = (uintptr_t)map_get(&places, (uintptr_t)frame->module);
		if (!place) {
			*ARRAY_PUSH(overview->modules, overview->module_count, overview->module_capacity) =
				(struct module_overview){ frame->module, 0 };
			place = overview->module_count;
			map_put(&places, (uintptr_t)frame->module, (void *)place);
		}
		overview->modules[place - 1].unnamed_frames += uses[i];
	}
	if (overview->module_count)
		qsort(overview->modules, overview->module_count, sizeof(*overview->modules), compare_modules);
}

static int compare_processes(const void *left, const void *right)
{
	const struct process_overview *a = left, *b = right;
	return compare_numbers(b->cpu.weight, a->cpu.weight)
		       ?: compare_numbers(b->event_count, a->event_count)
		       ?: compare_numbers(a->process->index, b->process->index);
}

static int compare_types(const void *left, const void *right)
{
	const struct type_overview *a = left, *b = right;
	return strcmp(a->type->provider, b->type->provider)
		       ?: compare_numbers(b->count, a->count) ?: strcmp(a->type->name, b->type->name);
}

void overview_finish(struct overview *overview)
{
	const struct trace_contents *contents = trace_contents(overview->trace);
	stack_sums_finish(&overview->stacks);
	count_frames(overview);
	for (size_t i = 0; i < contents->process_count; i++) {
		struct process_overview process = overview->processes[i];
		process.process = contents->processes[i];
		if (process.event_count || process.cpu.samples || process.has_status)
			overview->processes[overview->process_count++] = process;
	}
	qsort(overview->processes, overview->process_count, sizeof(*overview->processes), compare_processes);
	for (size_t i = 0; i < contents->type_count; i++) {
		uint64_t count = overview->types[i].count;
		if (count)
			overview->types[overview->type_count++] = (struct type_overview){ contents->types[i], count };
		overview->event_count += count;
	}
	qsort(overview->types, overview->type_count, sizeof(*overview->types), compare_types);
}
