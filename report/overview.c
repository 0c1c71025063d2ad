#include "report/overview.h"

#include "nettrace-reader/event_text.h"
#include "report/gc_edges.h"
#include "report/metric.h"

#define MAX_LISTED 64 // Triggers, and kinds of loss.

// A pause may end on another thread than it began on, and threads are not in time order, so its ends are paired last.
struct pause_mark {
	uint64_t time_ns;
	uint32_t process;
	bool begins;
};

struct survey {
	struct overview *overview;
	struct trace_view *view;
	bool has_cpu_samples;
	bool *in_other_suspension; // For gc_edge_of.
	struct pause_mark *marks;
	size_t mark_count, mark_capacity;
	uint64_t *stack_uses; // By index.
	size_t stack_count, stack_capacity;
	struct buffer text;
};

void overview_free(struct overview *overview)
{
	free(overview->processes);
	free(overview->event_counts);
	free(overview->modules);
	free(overview->losses);
	free(overview->triggers);
}

static uint64_t number_field(const struct view_event *event, const char *name)
{
	return event_field_number(event->schema, event->payload, name, 0);
}

static const char *text_field(struct survey *survey, const struct view_event *event, const char *name)
{
	return trace_view_keep_text(survey->view, event_field_text(&survey->text, event->schema, event->payload, name));
}

static void note_loss(struct survey *survey, const struct view_event *event)
{
	struct overview *overview = survey->overview;
	struct loss_overview loss = { text_field(survey, event, "Source"), text_field(survey, event, "Where"),
				      number_field(event, "Count") };
	for (size_t i = 0; i < overview->loss_count; i++) {
		if (overview->losses[i].source == loss.source && overview->losses[i].where == loss.where) {
			overview->losses[i].count += loss.count;
			return;
		}
	}
	if (overview->loss_count < MAX_LISTED)
		*ARRAY_PUSH(overview->losses, overview->loss_count, overview->loss_capacity) = loss;
}

static void note_recorder_event(struct survey *survey, struct process_overview *process, const struct view_event *event)
{
	struct overview *overview = survey->overview;
	const char *name = event->type->name;
	if (strcmp(name, "Lost") == 0) {
		note_loss(survey, event);
	} else if (strcmp(name, "ProcessStatus") == 0) {
		process->has_status = true;
		process->exit_code = number_field(event, "ExitCode");
		process->signal = number_field(event, "Signal");
	} else if (strcmp(name, "ShortWaits") == 0) {
		overview->short_waits += number_field(event, "Count");
		overview->short_wait_ns += number_field(event, "TotalNs");
	} else if (strcmp(name, "StackCounts") == 0) {
		overview->unwound_stacks = number_field(event, "Stacks");
		overview->approximate_stacks = number_field(event, "Approximate");
	} else if (strcmp(name, "RecordingEnded") == 0) {
		const char *reason = text_field(survey, event, "Reason");
		overview->end_reason = *reason ? reason : NULL;
	} else if (strcmp(name, "Trigger") == 0 && overview->trigger_count < MAX_LISTED) {
		*ARRAY_PUSH(overview->triggers, overview->trigger_count, overview->trigger_capacity) =
			(struct trigger_overview){ event->time_ns, text_field(survey, event, "Trigger"),
						   text_field(survey, event, "Detail") };
	}
}

static void note_stack(struct survey *survey, const struct view_event *event)
{
	if (event->type->role == ROLE_THREAD_SAMPLE && survey->has_cpu_samples)
		return;
	const struct view_stack *stack = trace_view_stack(survey->view, event);
	if (!stack)
		return;
	while (survey->stack_count <= stack->index)
		*ARRAY_PUSH(survey->stack_uses, survey->stack_count, survey->stack_capacity) = 0;
	survey->stack_uses[stack->index]++;
}

static int note_event(void *context, const struct view_event *event)
{
	struct survey *survey = context;
	struct process_overview *process = &survey->overview->processes[event->thread->process->index];
	enum event_role role = event->type->role;
	survey->overview->event_counts[event->type->index]++;
	note_stack(survey, event);
	if (role == ROLE_OTHER && strcmp(event->type->provider, PROVIDER_OWN) == 0) {
		note_recorder_event(survey, process, event);
		return 0;
	}
	process->event_count += !event->type->is_bookkeeping;
	enum gc_edge edge = gc_edge_of(survey->in_other_suspension, event);
	if (edge != GC_EDGE_NONE) {
		*ARRAY_PUSH(survey->marks, survey->mark_count, survey->mark_capacity) =
			(struct pause_mark){ event->time_ns, event->thread->process->index, edge == GC_PAUSE_BEGINS };
	} else if (role == ROLE_GC_START) {
		uint64_t generation = number_field(event, "Depth");
		process->gc_count++;
		process->gcs_by_generation[MIN(generation, GC_GENERATIONS - 1)]++;
	}
	return 0;
}

static int note_cpu_sample(void *context, const struct view_sample *sample)
{
	struct process_overview *process = &((struct overview *)context)->processes[sample->thread->process->index];
	process->cpu_ns += sample->weight;
	process->cpu_samples++;
	return 0;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_marks(const void *left, const void *right)
{
	const struct pause_mark *a = left, *b = right;
	return compare_numbers(a->process, b->process) ?: compare_numbers(a->time_ns, b->time_ns) ?: a->begins - b->begins;
}

static void sum_pauses(struct survey *survey)
{
	if (!survey->mark_count)
		return;
	qsort(survey->marks, survey->mark_count, sizeof(*survey->marks), compare_marks);
	for (size_t i = 1; i < survey->mark_count; i++) {
		const struct pause_mark *start = &survey->marks[i - 1], *end = &survey->marks[i];
		if (!start->begins || end->begins || start->process != end->process)
			continue;
		struct process_overview *process = &survey->overview->processes[end->process];
		process->gc_pause_ns += end->time_ns - start->time_ns;
		process->longest_gc_pause_ns = MAX(process->longest_gc_pause_ns, end->time_ns - start->time_ns);
	}
}

static int compare_modules(const void *left, const void *right)
{
	const struct module_overview *a = left, *b = right;
	return compare_numbers(b->unnamed_frames, a->unnamed_frames) ?: strcmp(a->module, b->module);
}

// A module has one frame for all its code without a name.
static void list_unnamed_modules(struct overview *overview, const struct trace_view *view, const uint64_t *frame_uses)
{
	for (size_t i = 0; i < trace_view_frame_count(view); i++) {
		const struct view_frame *frame = trace_view_frame_at(view, i);
		if (!frame->named && frame_uses[i])
			*ARRAY_PUSH(overview->modules, overview->module_count, overview->module_capacity) =
				(struct module_overview){ frame->module, frame_uses[i] };
	}
	if (overview->module_count)
		qsort(overview->modules, overview->module_count, sizeof(*overview->modules), compare_modules);
}

// Callees come after their callers, so going backwards hands each node's uses on to its caller in time.
static void sum_stacks(struct survey *survey)
{
	struct overview *overview = survey->overview;
	CLEANUP(freep) uint64_t *frame_uses = xcalloc(trace_view_frame_count(survey->view) + 1, sizeof(*frame_uses));
	for (size_t i = survey->stack_count; i-- > 0;) {
		const struct view_stack *node = trace_view_stack_at(survey->view, i);
		uint64_t uses = survey->stack_uses[i];
		if (node->caller)
			survey->stack_uses[node->caller->index] += uses;
		else
			overview->stack_count += uses;
		if (!node->caller && strcmp(node->frame->text, MARKER_MODULE "!" MARKER_TRUNCATED) == 0) {
			overview->truncated_stacks += uses;
			continue;
		}
		frame_uses[node->frame->index] += uses;
		overview->frame_count += uses;
		overview->named_frames += node->frame->named ? uses : 0;
	}
	list_unnamed_modules(overview, survey->view, frame_uses);
}

static int compare_processes(const void *left, const void *right)
{
	const struct process_overview *a = left, *b = right;
	return compare_numbers(b->cpu_ns, a->cpu_ns)
		       ?: compare_numbers(b->event_count, a->event_count)
		       ?: compare_numbers(a->process->index, b->process->index);
}

static void rank_processes(struct overview *overview, const struct view_contents *contents)
{
	for (size_t i = 0; i < contents->process_count; i++) {
		struct process_overview process = overview->processes[i];
		process.process = contents->processes[i];
		if (process.event_count || process.cpu_samples || process.has_status)
			overview->processes[overview->process_count++] = process;
	}
	qsort(overview->processes, overview->process_count, sizeof(*overview->processes), compare_processes);
}

int overview_build(struct overview *overview, struct trace_view *view, struct error *err)
{
	const struct view_contents *contents = trace_view_contents(view);
	overview->processes = xcalloc(contents->process_count + 1, sizeof(*overview->processes));
	overview->event_counts = xcalloc(contents->type_count + 1, sizeof(*overview->event_counts));
	struct survey survey = { .overview = overview,
				 .view = view,
				 .has_cpu_samples = trace_view_has(view, ROLE_CPU_SAMPLE),
				 .in_other_suspension = xcalloc(contents->thread_count + 1, sizeof(bool)) };
	struct metric cpu;
	struct error without_samples;
	int rc = trace_view_scan(view, note_event, &survey, err);
	if (rc == 0 && metric_find(view, "cpu", &cpu, &without_samples) == 0)
		rc = metric_scan(view, &cpu, note_cpu_sample, overview, err);
	sum_pauses(&survey);
	sum_stacks(&survey);
	rank_processes(overview, contents);
	free(survey.in_other_suspension);
	free(survey.marks);
	free(survey.stack_uses);
	buffer_free(&survey.text);
	return rc;
}
