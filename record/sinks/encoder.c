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

// The id of a thread or a stack, which lasts an epoch.
struct epoch_id {
	uint32_t epoch;
	uint32_t id;
};

struct written_process {
	uint32_t generation;
	uint32_t cgroup_version;
	bool has_off_cpu_name;
	struct address_claims claims;
};

struct written_thread {
	uint32_t generation;
	uint32_t rename_count;
	struct epoch_id row;
	bool has_name_event;
	uint32_t unwritten_cpu_ns;
};

struct written_stack {
	uint32_t generation;
	struct epoch_id id;
};

struct encoder {
	struct rows rows;
	uint64_t start_ns, period_ns;
	bool sampler_events;
	struct idle_marks idle_marks;
	uint64_t stack_count, approximate_count;

	// What the trace has been told.
	struct slot_table processes, threads, stacks;
	struct name_rows names;
	uint32_t epoch; // From 1.
	struct epoch_id no_thread, off_cpu_stack;

	uint64_t addresses[STACK_MAX_FRAMES];
};

static void release_process(void *entry)
{
	address_claims_free(&((struct written_process *)entry)->claims);
}

// Sets the time, thread and CPU of the rows that follow. Returns the thread's entry, or NULL without a thread.
static struct written_thread *begin_row(struct encoder *encoder, uint64_t time_ns, struct thread *thread, unsigned cpu)
{
	struct nettrace_writer *writer = encoder->rows.writer;
	if (nettrace_writer_epoch_is_full(writer)) {
		nettrace_writer_begin_epoch(writer);
		encoder->epoch++;
	}
	struct written_thread *written = thread ? slot_table_get(&encoder->threads, thread_slot(thread)) : NULL;
	if (written && written->rename_count != thread->rename_count) {
		written->rename_count = thread->rename_count;
		written->row.epoch = 0;
		written->has_name_event = false;
	}
	struct epoch_id *row = written ? &written->row : &encoder->no_thread;
	if (row->epoch != encoder->epoch) {
		row->epoch = encoder->epoch;
		row->id = thread ? nettrace_writer_add_thread(writer, thread->process->pid, thread->tid,
							      *thread->name ? thread->name : NULL)
				 : nettrace_writer_add_thread(writer, 0, 0, NULL);
	}
	encoder->rows.row = (struct nettrace_row){ .time_ns = time_ns, .thread_id = row->id, .cpu = cpu };
	return written;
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
	encoder->period_ns = settings->period_ns;
	encoder->sampler_events = settings->sampler_events;
	idle_marks_init(&encoder->idle_marks, settings->period_ns);
	encoder->processes = SLOT_TABLE(struct written_process, release_process);
	encoder->threads = SLOT_TABLE(struct written_thread, NULL);
	encoder->stacks = SLOT_TABLE(struct written_stack, NULL);
	name_rows_init(&encoder->names);
	encoder->epoch = 1;

	begin_row(encoder, settings->start_ns, NULL, 0);
	rows_put(&encoder->rows, &own_recording_began, 0);
	if (settings->period_ns != NS_PER_MS) {
		etw_put_sample_period(&encoder->rows.payload, settings->period_ns);
		rows_put(&encoder->rows, &etw_sample_period, 0);
	}
	return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
	if (!encoder)
		return;
	rows_free(&encoder->rows);
	idle_marks_free(&encoder->idle_marks);
	slot_table_free(&encoder->processes);
	slot_table_free(&encoder->threads);
	slot_table_free(&encoder->stacks);
	name_rows_free(&encoder->names);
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
		etw_put_thread_start(&encoder->rows.payload, process->pid, process->pid);
		rows_put(&encoder->rows, &etw_thread_start, 0);
	}
}

static void put_process_info(struct encoder *encoder, const struct process *process)
{
	const char *cgroup = process->cgroup.path ?: "";
	CLEANUP(freep) char *container = xstrndup(cgroup_find_container(cgroup) ?: "", CONTAINER_ID_LENGTH);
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

// Writes the stack, and the names of its frames, unless the trace has them. Returns its id.
static uint32_t put_stack(struct encoder *encoder, struct written_process *process, struct stack *stack)
{
	encoder->stack_count++;
	encoder->approximate_count += stack->flags == STACK_APPROXIMATE;
	struct written_stack *written = slot_table_get(&encoder->stacks, stack_slot(stack));
	if (written->id.epoch == encoder->epoch)
		return written->id.id;
	for (size_t i = 0; i < stack->count; i++) {
		const struct stack_frame *frame = stack_frame(stack, i);
		struct symbol *symbol = frame->symbol;
		const struct written_name *name = slot_table_find(&encoder->names.symbols, symbol->slot);
		uint64_t shift =
			name ? name->shift : name_rows_put(&encoder->names, &encoder->rows, &process->claims, symbol);
		// If readers can make nothing of the place within a function, its start serves, and more stacks repeat.
		bool is_exact = !symbol->name || symbol->il_map;
		encoder->addresses[i] = (is_exact ? frame->address : symbol->range.start) + shift;
	}
	written->id = (struct epoch_id){ encoder->epoch, nettrace_writer_add_stack(encoder->rows.writer,
										   encoder->addresses, stack->count) };
	return written->id.id;
}

// Readers sum the values as milliseconds, so at other rates each thread carries the remainder to its next sample.
static void put_cpu_sample(struct encoder *encoder, const struct event *event, struct written_thread *thread,
			   uint32_t stack)
{
	uint64_t cpu_ns = thread->unwritten_cpu_ns + encoder->period_ns;
	thread->unwritten_cpu_ns = cpu_ns % NS_PER_MS;
	buffer_varint(&encoder->rows.payload, cpu_ns / NS_PER_MS);
	rows_put(&encoder->rows, &universal_cpu, stack);
	if (!encoder->sampler_events)
		return;
	// In this order, or dotnet-trace gives the sample's time to the event above.
	buffer_u32(&encoder->rows.payload, THREAD_SAMPLE_RUNNING);
	rows_put(&encoder->rows, &thread_sample_schema, stack);
	idle_marks_add_sample(&encoder->idle_marks, event->thread, event->time_ns, event->cpu);
}

static void put_idle_marks(struct encoder *encoder, uint64_t now_ns)
{
	static const uint64_t address = ADDRESS_OFF_CPU;
	for (struct idle_mark mark; idle_marks_take(&encoder->idle_marks, now_ns, &mark); thread_unref(mark.thread)) {
		begin_row(encoder, mark.time_ns, mark.thread, mark.cpu);
		struct written_process *process = slot_table_find(&encoder->processes, mark.thread->process->slot);
		if (!process->has_off_cpu_name) {
			process->has_off_cpu_name = true;
			struct symbol *symbol = symbol_create_alone((struct range){ address, address + MARKER_SIZE },
								    "[off-cpu]", MARKER_MODULE);
			name_rows_put(&encoder->names, &encoder->rows, NULL, symbol);
			symbol_unref(symbol);
		}
		if (encoder->off_cpu_stack.epoch != encoder->epoch)
			encoder->off_cpu_stack =
				(struct epoch_id){ encoder->epoch,
						   nettrace_writer_add_stack(encoder->rows.writer, &address, 1) };
		buffer_u32(&encoder->rows.payload, THREAD_SAMPLE_NOT_RUNNING);
		rows_put(&encoder->rows, &thread_sample_schema, encoder->off_cpu_stack.id);
	}
}

static void put_data(struct encoder *encoder, const struct event *event, uint32_t stack)
{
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
		return slot_table_find(&encoder->processes, event->thread->process->slot);
	// Between fork and exec a child is a copy of its parent, and mostly does nothing that is recorded.
	if (event->kind == EVENT_PROCESS_START)
		return !event->thread->process->replaced || event->thread->process->mappings.is_active;
	return true;
}

static void put_thread_event(struct encoder *encoder, const struct event *event, struct written_thread *written_thread)
{
	const struct thread *thread = event->thread;
	struct process *process = thread->process;
	struct written_process *written = slot_table_find(&encoder->processes, process->slot);
	bool is_new = !written;
	if (is_new) {
		written = slot_table_add(&encoder->processes, process_slot(process));
		put_process(encoder, process, process->start_ns >= encoder->start_ns);
	}
	if (is_new || written->cgroup_version != process->cgroup.version) {
		written->cgroup_version = process->cgroup.version;
		put_process_info(encoder, process);
	}

	uint32_t stack = event->stack ? put_stack(encoder, written, event->stack) : 0;
	if (event->kind == EVENT_CPU_SAMPLE)
		put_cpu_sample(encoder, event, written_thread, stack);
	else if (event->kind == EVENT_DATA)
		put_data(encoder, event, stack);
	else if (event->kind == EVENT_PROCESS_END)
		put_process_end(encoder, process);

	if (stack && *thread->name && !written_thread->has_name_event) {
		written_thread->has_name_event = true;
		etw_put_thread_name(&encoder->rows.payload, process->pid, thread->tid, thread->name);
		rows_put(&encoder->rows, &etw_thread_name, 0);
	}
}

void encoder_put(struct encoder *encoder, const struct event *event)
{
	if (!is_worth_writing(encoder, event))
		return;
	put_idle_marks(encoder, event->time_ns);
	struct written_thread *thread = begin_row(encoder, event->time_ns, event->thread, event->cpu);
	if (event->kind == EVENT_LOST)
		put_loss(encoder, (const struct loss *)event->data);
	else if (thread)
		put_thread_event(encoder, event, thread);
	else if (event->kind == EVENT_DATA)
		put_data(encoder, event, 0);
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
	const struct written_process *written = process ? slot_table_find(&encoder->processes, process->slot) : NULL;
	if (process && (!written || written->cgroup_version != process->cgroup.version))
		size += most_text_size(process->program) + most_text_size(process->cgroup.path);
	if (stack) // A new epoch has even a known stack written again.
		size += stack->count * sizeof(uint64_t);
	if (stack && !slot_table_find(&encoder->stacks, stack->slot))
		size += name_rows_most_size(&encoder->names, stack);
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
