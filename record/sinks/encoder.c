#include "record/sinks/encoder.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/text.h"
#include "events/own_events.h"
#include "linux/cgroup.h"
#include "linux/clock.h"
#include "linux/cpus.h"
#include "nettrace-writer/universal.h"
#include "record/sinks/idle_marks.h"
#include "record/sinks/name_rows.h"

#define MOST_FIELD_SIZE 10 // In a schema, without its name.

struct encoder {
	struct rows rows;
	uint64_t start_ns, period_ns;
	bool sampler_events;
	struct idle_marks idle_marks;
	uint64_t stack_count, approximate_count;
	uint32_t *last_mark;
	uint32_t epoch_mark; // For what lasts an epoch.
	struct written no_thread, off_cpu_stack;
	uint64_t addresses[STACK_MAX_FRAMES];
};

static void begin_row(struct encoder *encoder, uint64_t time_ns, struct thread *thread, unsigned cpu)
{
	if (nettrace_writer_epoch_is_full(encoder->rows.writer)) {
		nettrace_writer_begin_epoch(encoder->rows.writer);
		encoder->epoch_mark = ++*encoder->last_mark;
	}
	struct written *row = thread ? &thread->row : &encoder->no_thread;
	if (is_new(row, encoder->epoch_mark))
		row->id = thread ? nettrace_writer_add_thread(encoder->rows.writer, thread->process->pid, thread->tid,
							      *thread->name ? thread->name : NULL)
				 : nettrace_writer_add_thread(encoder->rows.writer, 0, 0, NULL);
	encoder->rows.row = (struct nettrace_row){ .time_ns = time_ns, .thread_id = row->id, .cpu = cpu };
}

struct encoder *encoder_create(const struct encoder_settings *settings)
{
	char cpus[16], page_size[16], period[24];
	snprintf(cpus, sizeof(cpus), "%u", cpu_number_limit());
	snprintf(page_size, sizeof(page_size), "%d", getpagesize());
	snprintf(period, sizeof(period), "%" PRIu64, settings->period_ns);
	CLEANUP(freep) struct nettrace_key_value *keys = xcalloc(settings->key_count + 3, sizeof(*keys));
	keys[0] = (struct nettrace_key_value){ "HardwareThreadCount", cpus };
	keys[1] = (struct nettrace_key_value){ "SystemPageSize", page_size };
	keys[2] = (struct nettrace_key_value){ "ExpectedCPUSamplingRate", period };
	for (size_t i = 0; i < settings->key_count; i++)
		keys[3 + i] = settings->keys[i];

	struct encoder *encoder = xcalloc(1, sizeof(*encoder));
	encoder->rows.writer = nettrace_writer_create(&(struct nettrace_header){
		settings->start_ns, clock_to_unix_ns(settings->start_ns), keys, settings->key_count + 3 });
	encoder->start_ns = settings->start_ns;
	encoder->period_ns = encoder->idle_marks.period_ns = settings->period_ns;
	encoder->sampler_events = settings->sampler_events;
	encoder->last_mark = settings->last_mark;
	encoder->rows.mark = encoder->epoch_mark = ++*settings->last_mark;

	begin_row(encoder, settings->start_ns, NULL, 0);
	rows_put(&encoder->rows, &own_recording_began, 0);
	if (settings->period_ns != NS_PER_MS) {
		borrowed_put_sample_period(&encoder->rows.payload, settings->period_ns);
		rows_put(&encoder->rows, &borrowed_sample_period, 0);
	}
	return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
	if (!encoder)
		return;
	rows_free(&encoder->rows);
	idle_marks_free(&encoder->idle_marks);
	free(encoder);
}

struct nettrace_writer *encoder_writer(struct encoder *encoder)
{
	return encoder->rows.writer;
}

static void put_process(struct encoder *encoder, const struct process *process, bool created)
{
	universal_put_process(&encoder->rows.payload, process->inner_pid ?: process->pid,
			      process->program ?: "[unknown]");
	rows_put(&encoder->rows, created ? &universal_process_create : &universal_existing_process, 0);
	if (created) {
		borrowed_put_thread_start(&encoder->rows.payload, process->pid, process->pid);
		rows_put(&encoder->rows, &borrowed_thread_start, 0);
	}
}

static void put_process_info(struct encoder *encoder, struct process *process)
{
	const char *cgroup = process->cgroup ?: "";
	CLEANUP(freep) char *container = xstrndup(cgroup_find_container(cgroup) ?: "", CONTAINER_ID_LENGTH);
	process->written.id = process->cgroup_version;
	buffer_u32(&encoder->rows.payload, process->parent_pid);
	buffer_u32(&encoder->rows.payload, process->inner_pid);
	text_to_utf16z(&encoder->rows.payload, cgroup);
	text_to_utf16z(&encoder->rows.payload, container);
	rows_put(&encoder->rows, &own_process_info, 0);
}

static void put_process_end(struct encoder *encoder, const struct process *process)
{
	int status = process->wait_status;
	if (status != STATUS_UNKNOWN) {
		buffer_u32(&encoder->rows.payload, WIFSIGNALED(status) ? -1 : WEXITSTATUS(status));
		buffer_u32(&encoder->rows.payload, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
		rows_put(&encoder->rows, &own_process_status, 0);
	}
	rows_put(&encoder->rows, &universal_process_exit, 0);
}

static uint32_t stack_id(struct encoder *encoder, struct stack *stack)
{
	if (!stack)
		return 0;
	encoder->stack_count++;
	encoder->approximate_count += stack->flags == STACK_APPROXIMATE;
	if (!is_new(&stack->written, encoder->epoch_mark))
		return stack->written.id;
	for (size_t i = 0; i < stack->count; i++) {
		const struct stack_frame *frame = stack_frame(stack, i);
		struct symbol *symbol = frame->symbol;
		if (is_new(&symbol->written, encoder->rows.mark))
			name_rows_put(&encoder->rows, symbol);
		// Where readers can make nothing of the place within a function, its start serves, and more stacks
		// repeat.
		bool place_tells = !symbol->name || symbol->il_map;
		encoder->addresses[i] = (place_tells ? frame->address : symbol->range.start) + symbol->shift;
	}
	return stack->written.id = nettrace_writer_add_stack(encoder->rows.writer, encoder->addresses, stack->count);
}

// Readers sum the values as milliseconds, so at other rates each thread carries the remainder to its next sample.
static void put_cpu_sample(struct encoder *encoder, const struct event *event)
{
	uint32_t stack = stack_id(encoder, event->stack);
	struct thread *thread = event->thread;
	thread->unwritten_cpu_ns += encoder->period_ns;
	buffer_varint(&encoder->rows.payload, thread->unwritten_cpu_ns / NS_PER_MS);
	thread->unwritten_cpu_ns %= NS_PER_MS;
	rows_put(&encoder->rows, &universal_cpu, stack);
	if (!encoder->sampler_events)
		return;
	// In this order, or dotnet-trace gives the sample's time to the event above.
	buffer_u32(&encoder->rows.payload, THREAD_SAMPLE_RUNNING);
	rows_put(&encoder->rows, &thread_sample_schema, stack);
	idle_marks_add_sample(&encoder->idle_marks, thread, event->time_ns, event->cpu);
}

static void put_idle_marks(struct encoder *encoder, uint64_t now_ns)
{
	static const uint64_t address = ADDRESS_OFF_CPU;
	for (struct idle_mark mark; idle_marks_take(&encoder->idle_marks, now_ns, &mark); thread_unref(mark.thread)) {
		begin_row(encoder, mark.time_ns, mark.thread, mark.cpu);
		if (is_new(&mark.thread->process->off_cpu_name, encoder->rows.mark)) {
			struct symbol *symbol = symbol_create_alone((struct range){ address, address + MARKER_SIZE },
								    "[off-cpu]", MARKER_MODULE);
			name_rows_put(&encoder->rows, symbol);
			symbol_unref(symbol);
		}
		if (is_new(&encoder->off_cpu_stack, encoder->epoch_mark))
			encoder->off_cpu_stack.id = nettrace_writer_add_stack(encoder->rows.writer, &address, 1);
		buffer_u32(&encoder->rows.payload, THREAD_SAMPLE_NOT_RUNNING);
		rows_put(&encoder->rows, &thread_sample_schema, encoder->off_cpu_stack.id);
	}
}

static void put_data(struct encoder *encoder, const struct event *event)
{
	uint32_t stack = stack_id(encoder, event->stack);
	struct nettrace_row row = encoder->rows.row;
	row.metadata_id = rows_metadata_id(&encoder->rows, event->type->schema);
	row.stack_id = stack;
	row.activity_id = event_activity_id(event);
	row.related_activity_id = event_related_id(event);
	row.payload = event->data;
	row.payload_size = event->payload_size;
	nettrace_writer_add_row(encoder->rows.writer, &row);
}

static void put_loss(struct encoder *encoder, const struct loss *loss)
{
	nettrace_writer_add_lost(encoder->rows.writer, loss->count);
	buffer_u64(&encoder->rows.payload, loss->count);
	text_to_utf16z(&encoder->rows.payload, source_name(loss->source));
	text_to_utf16z(&encoder->rows.payload, loss_place_name(loss->place));
	rows_put(&encoder->rows, &own_lost, 0);
}

static bool is_worth_writing(const struct encoder *encoder, const struct event *event)
{
	if (event->kind == EVENT_PROCESS_END)
		return event->thread->process->written.output == encoder->rows.mark;
	// Between fork and exec a child is a copy of its parent, and mostly does nothing that is recorded.
	if (event->kind == EVENT_PROCESS_START)
		return !event->thread->process->replaced || event->thread->process->active;
	return true;
}

static void put_thread_event(struct encoder *encoder, const struct event *event, struct thread *thread)
{
	struct process *process = thread->process;
	bool announce = is_new(&process->written, encoder->rows.mark);
	if (announce)
		put_process(encoder, process, process->start_ns >= encoder->start_ns);
	if (announce || process->written.id != process->cgroup_version)
		put_process_info(encoder, process);

	if (event->kind == EVENT_CPU_SAMPLE)
		put_cpu_sample(encoder, event);
	else if (event->kind == EVENT_DATA)
		put_data(encoder, event);
	else if (event->kind == EVENT_PROCESS_END)
		put_process_end(encoder, process);

	if (event->stack && *thread->name && is_new(&thread->written, encoder->rows.mark)) {
		borrowed_put_thread_name(&encoder->rows.payload, process->pid, thread->tid, thread->name);
		rows_put(&encoder->rows, &borrowed_thread_name, 0);
	}
}

void encoder_put(struct encoder *encoder, const struct event *event)
{
	if (!is_worth_writing(encoder, event))
		return;
	put_idle_marks(encoder, event->time_ns);
	begin_row(encoder, event->time_ns, event->thread, event->cpu);
	if (event->kind == EVENT_LOST)
		put_loss(encoder, (const struct loss *)event->data);
	else if (event->thread)
		put_thread_event(encoder, event, event->thread);
	else if (event->kind == EVENT_DATA)
		put_data(encoder, event);
}

static size_t most_schema_size(const struct event_schema *schema)
{
	size_t size = most_text_size(schema->provider) + most_text_size(schema->name);
	for (size_t i = 0; i < schema->field_count; i++)
		size += MOST_FIELD_SIZE + most_text_size(schema->fields[i].name);
	return size;
}

size_t encoder_most_size(const struct encoder *encoder, const struct event *event)
{
	const struct rows *rows = &encoder->rows;
	const struct process *process = event->thread ? event->thread->process : NULL;
	const struct stack *stack = event->stack;
	size_t size = event_size(event);
	if (event->type && !map_get(&rows->metadata_ids, (uintptr_t)event->type->schema))
		size += most_schema_size(event->type->schema);
	if (process && (process->written.output != rows->mark || process->written.id != process->cgroup_version))
		size += most_text_size(process->program) + most_text_size(process->cgroup);
	if (stack) // A new epoch has even a known stack written again.
		size += stack->count * sizeof(uint64_t);
	if (stack && stack->written.output != encoder->epoch_mark)
		size += name_rows_most_size(rows, stack);
	return size;
}

void encoder_end(struct encoder *encoder, uint64_t end_ns, const char *reason)
{
	put_idle_marks(encoder, end_ns);
	begin_row(encoder, end_ns, NULL, 0);
	buffer_u64(&encoder->rows.payload, encoder->stack_count);
	buffer_u64(&encoder->rows.payload, encoder->approximate_count);
	rows_put(&encoder->rows, &own_stack_counts, 0);
	text_to_utf16z(&encoder->rows.payload, reason);
	rows_put(&encoder->rows, &own_recording_ended, 0);
}
