#include "record/sinks/encoder.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/text.h"
#include "events/method_events.h"
#include "events/own_events.h"
#include "linux/cgroup.h"
#include "linux/clock.h"
#include "linux/cpus.h"
#include "nettrace-writer/universal.h"
#include "record/sinks/app_rows.h"
#include "record/sinks/thread_time.h"

#define MOST_FIELD_SIZE 10 // In a schema, without its name.

struct written_process {
	uint32_t generation;
	uint32_t cgroup_version;
	uint32_t app_version;
	bool has_runtime;
};

struct written_thread {
	uint32_t generation;
	bool has_name;
	uint32_t rename_count; // At that name.
};

struct encoder {
	struct rows rows;
	struct thread_time *times;
	uint64_t start_ns;
	bool continues;
	uint64_t stack_count, approximate_count;

	// What the trace has been told.
	struct slot_table processes, threads;
	struct stack_rows stacks;
};

struct encoder *encoder_create(const struct encoder_settings *settings)
{
	char cpus[16], page_size[16], period[24];
	snprintf(cpus, sizeof(cpus), "%u", cpu_number_limit());
	snprintf(page_size, sizeof(page_size), "%d", getpagesize());
	snprintf(period, sizeof(period), "%" PRIu64, settings->time.period_ns);
	CLEANUP(freep) struct nettrace_key_value *keys = xcalloc(settings->key_count + 3, sizeof(*keys));
	keys[0] = (struct nettrace_key_value){ "HardwareThreadCount", cpus };
	keys[1] = (struct nettrace_key_value){ "SystemPageSize", page_size };
	keys[2] = (struct nettrace_key_value){ "ExpectedCPUSamplingRate", period };
	for (size_t i = 0; i < settings->key_count; i++)
		keys[3 + i] = settings->keys[i];

	struct encoder *encoder = xcalloc(1, sizeof(*encoder));
	struct nettrace_header header = { settings->start_ns, clock_to_unix_ns(settings->start_ns), keys,
					  settings->key_count + 3 };
	rows_init(&encoder->rows, nettrace_writer_create(&header));
	stack_rows_init(&encoder->stacks);
	encoder->times = thread_time_create(&settings->time, &encoder->rows, &encoder->stacks);
	encoder->start_ns = settings->start_ns;
	encoder->continues = settings->continues;
	encoder->processes = SLOT_TABLE(struct written_process, NULL);
	encoder->threads = SLOT_TABLE(struct written_thread, NULL);

	rows_begin(&encoder->rows, settings->start_ns, NULL, NETTRACE_NO_CPU);
	rows_put(&encoder->rows, &own_recording_began, 0);
	for (size_t i = 0; i < settings->switch_count; i++) {
		switched_on_put(&encoder->rows.payload, &settings->switches[i]);
		rows_put(&encoder->rows, &own_switched_on, 0);
	}
	if (settings->time.period_ns != NS_PER_MS) {
		etw_put_sample_period(&encoder->rows.payload, settings->time.period_ns);
		rows_put(&encoder->rows, &etw_sample_period, 0);
	}
	return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
	if (!encoder)
		return;
	rows_free(&encoder->rows);
	thread_time_destroy(encoder->times);
	slot_table_free(&encoder->processes);
	slot_table_free(&encoder->threads);
	stack_rows_free(&encoder->stacks);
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
	if (created)
		thread_time_start_process(encoder->times, process);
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
	pod_row_put(&encoder->rows, process->cgroup.pod);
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

static bool is_method_event(const struct event_schema *schema)
{
	return (schema->id == EVENT_METHOD_LOAD || schema->id == EVENT_METHOD_UNLOAD) &&
	       strcmp(schema->provider, PROVIDER_RUNTIME) == 0;
}

static void put_data(struct encoder *encoder, const struct event *event)
{
	struct rows *rows = &encoder->rows;
	if (event->thread && event->source == SOURCE_WAITS)
		thread_time_end_wait(encoder->times, event);
	if (event->thread && is_method_event(event->type->schema))
		stack_rows_see_method_event(&encoder->stacks, rows, event->thread->process, event->type->schema->id,
					    cursor_over(event->data, event->payload_size));
	struct nettrace_row row = rows->row;
	row.stack_id = event->thread ? stack_rows_put(&encoder->stacks, rows, event->thread->process, event->stack) : 0;
	row.time_ns = event->time_ns;
	row.activity_id = event_activity_id(event);
	row.related_activity_id = event_related_id(event);
	row.payload = event->data;
	row.payload_size = event->payload_size;
	rows_add(rows, event->type->schema, &row);
}

static void put_loss(struct encoder *encoder, const struct loss *loss)
{
	nettrace_writer_add_lost(encoder->rows.writer, loss->count);
	buffer_u64(&encoder->rows.payload, loss->count);
	text_to_utf16z(&encoder->rows.payload, source_name(loss->source));
	text_to_utf16z(&encoder->rows.payload, loss_place_name(loss->place));
	rows_put(&encoder->rows, &own_lost, 0);
}

// Whether a recording has had an event of the process before its end.
static bool has_appeared(const struct process *process)
{
	return process->mappings.is_active || (process->start_ns && !process->replaced);
}

static bool is_worth_writing(const struct encoder *encoder, const struct event *event)
{
	if (event->kind == EVENT_PROCESS_END)
		return slot_table_find(&encoder->processes, event->thread->process->slot) ||
		       (encoder->continues && has_appeared(event->thread->process));
	// Between fork and exec a child is a copy of its parent, and mostly does nothing that is recorded.
	if (event->kind == EVENT_PROCESS_START)
		return !event->thread->process->replaced || event->thread->process->mappings.is_active;
	return true;
}

static void put_thread_event(struct encoder *encoder, const struct event *event)
{
	struct thread *thread = event->thread;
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
	if (written->app_version != process->app.version) {
		written->app_version = process->app.version;
		app_rows_put(&encoder->rows, process->app.known);
	}
	if (!written->has_runtime && process->runtime.reached.is_reached) {
		written->has_runtime = true;
		reached_runtime_put(&encoder->rows.payload, &process->runtime.reached);
		rows_put(&encoder->rows, &own_runtime, 0);
	}

	if (event->kind == EVENT_CPU_SAMPLE)
		thread_time_put_sample(encoder->times, event);
	else if (event->kind == EVENT_DATA)
		put_data(encoder, event);
	else if (event->kind == EVENT_PROCESS_END)
		put_process_end(encoder, process);
	if (event->kind != EVENT_CPU_SAMPLE)
		thread_time_restore(encoder->times, event);
	if (!event->stack)
		return;

	encoder->stack_count++;
	encoder->approximate_count += event->stack->flags == STACK_APPROXIMATE;
	struct written_thread *named = slot_table_get(&encoder->threads, thread_slot(thread));
	if (*thread->name && (!named->has_name || named->rename_count != thread->rename_count)) {
		named->has_name = true;
		named->rename_count = thread->rename_count;
		etw_put_thread_name(&encoder->rows.payload, process->pid, thread->tid, thread->name);
		rows_put(&encoder->rows, &etw_thread_name, 0);
	}
}

void encoder_put(struct encoder *encoder, const struct event *event)
{
	if (!is_worth_writing(encoder, event))
		return;
	struct rows *rows = &encoder->rows;
	uint64_t time_ns = MAX(event->time_ns, rows->row.time_ns);
	thread_time_advance(encoder->times, time_ns);
	rows_begin(rows, time_ns, event->thread, event->cpu == CPU_UNKNOWN ? NETTRACE_NO_CPU : event->cpu);
	rows->has_moved_thread = false;
	if (event->kind == EVENT_LOST)
		put_loss(encoder, (const struct loss *)event->data);
	else if (event->thread)
		put_thread_event(encoder, event);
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
	const struct process *process = event->thread ? event->thread->process : NULL;
	size_t size = event_size(event) + stack_rows_most_size(&encoder->stacks, event->stack) +
		      thread_time_most_size(encoder->times, event);
	if (event->type && !rows_has_declared(&encoder->rows, event->type->schema))
		size += most_schema_size(event->type->schema);
	if (event->type && is_method_event(event->type->schema))
		size += 2 * event->payload_size;
	const struct written_process *written = process ? slot_table_find(&encoder->processes, process->slot) : NULL;
	if (process && (!written || written->cgroup_version != process->cgroup.version))
		size += most_text_size(process->program) + most_text_size(process->cgroup.path) +
			(process->cgroup.pod ? most_schema_size(&own_pod) + most_text_size(process->cgroup.pod) : 0);
	if (process && process->app.version != (written ? written->app_version : 0))
		size += app_rows_most_size(process->app.known);
	return size;
}

void encoder_end(struct encoder *encoder, uint64_t end_ns, const char *reason)
{
	end_ns = MAX(end_ns, encoder->rows.row.time_ns);
	thread_time_finish(encoder->times, end_ns);
	rows_begin(&encoder->rows, end_ns, NULL, NETTRACE_NO_CPU);
	buffer_u64(&encoder->rows.payload, encoder->stack_count);
	buffer_u64(&encoder->rows.payload, encoder->approximate_count);
	rows_put(&encoder->rows, &own_stack_counts, 0);
	text_to_utf16z(&encoder->rows.payload, reason);
	rows_put(&encoder->rows, &own_recording_ended, 0);
}
