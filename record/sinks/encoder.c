#include "record/sinks/encoder.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/text.h"
#include "nettrace-writer/universal.h"
#include "record/events/own_events.h"
#include "record/kernel/cpus.h"
#include "record/proc/cgroup.h"
#include "record/proc/clock.h"
#include "record/sinks/idle_marks.h"

struct encoder {
	struct nettrace_writer *writer;
	uint64_t start_ns, period_ns;
	bool sampler_events;
	struct idle_marks idle_marks;
	uint64_t stack_count, approximate_count;
	uint32_t *last_mark;
	uint32_t mark, epoch_mark; // For what lasts the whole trace, and for what lasts an epoch.
	struct map metadata_ids;   // By the schema's address.
	struct written no_thread, off_cpu_stack;
	uint32_t last_id; // Of mappings and symbols.

	struct nettrace_row row; // The time, thread and CPU of the event at hand.
	struct buffer payload;
	uint64_t addresses[STACK_MAX_FRAMES];
};

static uint32_t metadata_id(struct encoder *encoder, const struct event_schema *schema)
{
	uintptr_t id = (uintptr_t)map_get(&encoder->metadata_ids, (uintptr_t)schema);
	if (!id) {
		id = nettrace_writer_add_metadata(encoder->writer, schema);
		map_put(&encoder->metadata_ids, (uintptr_t)schema, (void *)id);
	}
	return id;
}

// Writes a row with the payload that has been built up.
static void put_row(struct encoder *encoder, const struct event_schema *schema, uint32_t stack_id)
{
	struct nettrace_row row = encoder->row;
	row.metadata_id = metadata_id(encoder, schema);
	row.stack_id = stack_id;
	row.payload = encoder->payload.data;
	row.payload_size = encoder->payload.size;
	nettrace_writer_add_row(encoder->writer, &row);
	encoder->payload.size = 0;
}

// Whether the object has yet to be written. From now on it counts as written.
static bool is_new(struct written *written, uint32_t mark)
{
	bool fresh = written->output != mark;
	written->output = mark;
	return fresh;
}

static void begin_row(struct encoder *encoder, uint64_t time_ns, struct thread *thread, unsigned cpu)
{
	if (nettrace_writer_epoch_is_full(encoder->writer)) {
		nettrace_writer_begin_epoch(encoder->writer);
		encoder->epoch_mark = ++*encoder->last_mark;
	}
	struct written *row = thread ? &thread->row : &encoder->no_thread;
	if (is_new(row, encoder->epoch_mark))
		row->id = thread ? nettrace_writer_add_thread(encoder->writer, thread->process->pid, thread->tid,
							      *thread->name ? thread->name : NULL)
				 : nettrace_writer_add_thread(encoder->writer, 0, 0, NULL);
	encoder->row = (struct nettrace_row){ .time_ns = time_ns, .thread_id = row->id, .cpu = cpu };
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
	encoder->writer = nettrace_writer_create(&(struct nettrace_header){
		settings->start_ns, clock_to_unix_ns(settings->start_ns), keys, settings->key_count + 3 });
	encoder->start_ns = settings->start_ns;
	encoder->period_ns = encoder->idle_marks.period_ns = settings->period_ns;
	encoder->sampler_events = settings->sampler_events;
	encoder->last_mark = settings->last_mark;
	encoder->mark = encoder->epoch_mark = ++*settings->last_mark;

	begin_row(encoder, settings->start_ns, NULL, 0);
	put_row(encoder, &own_recording_began, 0);
	if (settings->period_ns != NS_PER_MS) {
		borrowed_put_sample_period(&encoder->payload, settings->period_ns);
		put_row(encoder, &borrowed_sample_period, 0);
	}
	return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
	if (!encoder)
		return;
	nettrace_writer_destroy(encoder->writer);
	idle_marks_free(&encoder->idle_marks);
	map_free(&encoder->metadata_ids);
	buffer_free(&encoder->payload);
	free(encoder);
}

struct nettrace_writer *encoder_writer(struct encoder *encoder)
{
	return encoder->writer;
}

static void put_process(struct encoder *encoder, const struct process *process, bool created)
{
	universal_put_process(&encoder->payload, process->inner_pid ?: process->pid, process->program ?: "[unknown]");
	put_row(encoder, created ? &universal_process_create : &universal_existing_process, 0);
	if (created) {
		borrowed_put_thread_start(&encoder->payload, process->pid, process->pid);
		put_row(encoder, &borrowed_thread_start, 0);
	}
}

static void put_process_info(struct encoder *encoder, struct process *process)
{
	const char *cgroup = process->cgroup ?: "";
	CLEANUP(freep) char *container = xstrndup(cgroup_find_container(cgroup) ?: "", CONTAINER_ID_LENGTH);
	process->written.id = process->cgroup_version;
	buffer_u32(&encoder->payload, process->parent_pid);
	buffer_u32(&encoder->payload, process->inner_pid);
	text_to_utf16z(&encoder->payload, cgroup);
	text_to_utf16z(&encoder->payload, container);
	put_row(encoder, &own_process_info, 0);
}

static void put_process_end(struct encoder *encoder, const struct process *process)
{
	int status = process->wait_status;
	if (status != STATUS_UNKNOWN) {
		buffer_u32(&encoder->payload, WIFSIGNALED(status) ? -1 : WEXITSTATUS(status));
		buffer_u32(&encoder->payload, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
		put_row(encoder, &own_process_status, 0);
	}
	put_row(encoder, &universal_process_exit, 0);
}

static void put_region(struct encoder *encoder, struct region *region)
{
	region->written.id = ++encoder->last_id;
	if (region->build_id) {
		universal_put_elf_metadata(&encoder->payload, region->written.id, region->build_id,
					   region->segment.vaddr, region->segment.offset);
		put_row(encoder, &universal_mapping_metadata, 0);
	}
	universal_put_mapping(&encoder->payload, region->written.id, region->range.start + region->shift,
			      region->range.end + region->shift, region->file_offset, region->path,
			      region->build_id ? region->written.id : 0);
	put_row(encoder, &universal_mapping, 0);
}

static void put_method(struct encoder *encoder, const struct symbol *symbol)
{
	struct assembly *assembly = symbol->assembly;
	if (is_new(&assembly->written, encoder->mark)) {
		struct rundown_module module = { .id = assembly->id,
						 .path = symbol_module_path(symbol),
						 .pdb_age = assembly->pdb_age,
						 .pdb_path = assembly->pdb_path };
		memcpy(module.pdb_signature, assembly->pdb_signature, GUID_SIZE);
		rundown_put_module(&encoder->payload, &module);
		put_row(encoder, &rundown_module_schema, 0);
	}
	uint64_t start = symbol->range.start + symbol->shift;
	rundown_put_method(&encoder->payload, &(struct rundown_method){ .id = symbol->method_id ?: start,
									.module_id = assembly->id,
									.start = start,
									.size = symbol->range.end - symbol->range.start,
									.token = symbol->token,
									.flags = symbol->flags,
									.type = symbol->type,
									.name = symbol->name,
									.signature = symbol->signature });
	put_row(encoder, &rundown_method_schema, 0);
}

static void put_symbol(struct encoder *encoder, const struct symbol *symbol)
{
	if (symbol->assembly) {
		put_method(encoder, symbol);
		return;
	}
	if (is_new(&symbol->region->written, encoder->mark))
		put_region(encoder, symbol->region);
	if (!symbol->name)
		return;
	universal_put_symbol(&encoder->payload, ++encoder->last_id, symbol->region->written.id,
			     symbol->range.start + symbol->shift, symbol->range.end + symbol->shift, symbol->name);
	put_row(encoder, &universal_symbol, 0);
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
		struct symbol *symbol = stack->symbols[i];
		if (is_new(&symbol->written, encoder->mark))
			put_symbol(encoder, symbol);
		encoder->addresses[i] = stack->addresses[i] + symbol->shift;
	}
	return stack->written.id = nettrace_writer_add_stack(encoder->writer, encoder->addresses, stack->count);
}

// Readers sum the values as milliseconds, so at other rates each thread carries the remainder to its next sample.
static void put_cpu_sample(struct encoder *encoder, const struct event *event)
{
	uint32_t stack = stack_id(encoder, event->stack);
	struct thread *thread = event->thread;
	thread->unwritten_cpu_ns += encoder->period_ns;
	buffer_varint(&encoder->payload, thread->unwritten_cpu_ns / NS_PER_MS);
	thread->unwritten_cpu_ns %= NS_PER_MS;
	put_row(encoder, &universal_cpu, stack);
	if (!encoder->sampler_events)
		return;
	// In this order, or dotnet-trace gives the sample's time to the event above.
	buffer_u32(&encoder->payload, THREAD_SAMPLE_RUNNING);
	put_row(encoder, &thread_sample_schema, stack);
	idle_marks_add_sample(&encoder->idle_marks, thread, event->time_ns, event->cpu);
}

static void put_idle_marks(struct encoder *encoder, uint64_t now_ns)
{
	static const uint64_t address = ADDRESS_OFF_CPU;
	for (struct idle_mark mark; idle_marks_take(&encoder->idle_marks, now_ns, &mark); thread_unref(mark.thread)) {
		begin_row(encoder, mark.time_ns, mark.thread, mark.cpu);
		if (is_new(&mark.thread->process->off_cpu_name, encoder->mark)) {
			struct symbol *symbol =
				symbol_create_alone((struct range){ address, address + 1 }, "[off-cpu]", MARKER_MODULE);
			put_symbol(encoder, symbol);
			symbol_unref(symbol);
		}
		if (is_new(&encoder->off_cpu_stack, encoder->epoch_mark))
			encoder->off_cpu_stack.id = nettrace_writer_add_stack(encoder->writer, &address, 1);
		buffer_u32(&encoder->payload, THREAD_SAMPLE_NOT_RUNNING);
		put_row(encoder, &thread_sample_schema, encoder->off_cpu_stack.id);
	}
}

static void put_data(struct encoder *encoder, const struct event *event)
{
	uint32_t stack = stack_id(encoder, event->stack);
	struct nettrace_row row = encoder->row;
	row.metadata_id = metadata_id(encoder, event->type->schema);
	row.stack_id = stack;
	row.activity_id = event_activity_id(event);
	row.related_activity_id = event_related_id(event);
	row.payload = event->data;
	row.payload_size = event->payload_size;
	nettrace_writer_add_row(encoder->writer, &row);
}

static void put_loss(struct encoder *encoder, const struct loss *loss)
{
	nettrace_writer_add_lost(encoder->writer, loss->count);
	buffer_u64(&encoder->payload, loss->count);
	text_to_utf16z(&encoder->payload, source_name(loss->source));
	text_to_utf16z(&encoder->payload, loss_place_name(loss->place));
	put_row(encoder, &own_lost, 0);
}

static bool is_worth_writing(const struct encoder *encoder, const struct event *event)
{
	if (event->kind == EVENT_PROCESS_END)
		return event->thread->process->written.output == encoder->mark;
	// Between fork and exec a child is a copy of its parent, and mostly does nothing that is recorded.
	if (event->kind == EVENT_PROCESS_START)
		return !event->thread->process->replaced || event->thread->process->active;
	return true;
}

void encoder_put(struct encoder *encoder, const struct event *event)
{
	if (!is_worth_writing(encoder, event))
		return;
	put_idle_marks(encoder, event->time_ns);
	struct thread *thread = event->thread;
	begin_row(encoder, event->time_ns, thread, event->cpu);
	struct process *process = thread ? thread->process : NULL;
	bool announce = process && is_new(&process->written, encoder->mark);
	if (announce)
		put_process(encoder, process, process->start_ns >= encoder->start_ns);
	if (announce || (process && process->written.id != process->cgroup_version))
		put_process_info(encoder, process);

	if (event->kind == EVENT_CPU_SAMPLE)
		put_cpu_sample(encoder, event);
	else if (event->kind == EVENT_DATA)
		put_data(encoder, event);
	else if (event->kind == EVENT_LOST)
		put_loss(encoder, (const struct loss *)event->data);
	else if (event->kind == EVENT_PROCESS_END)
		put_process_end(encoder, process);

	if (event->stack && *thread->name && is_new(&thread->written, encoder->mark)) {
		borrowed_put_thread_name(&encoder->payload, thread->process->pid, thread->tid, thread->name);
		put_row(encoder, &borrowed_thread_name, 0);
	}
}

void encoder_end(struct encoder *encoder, uint64_t end_ns, const char *reason)
{
	put_idle_marks(encoder, end_ns);
	begin_row(encoder, end_ns, NULL, 0);
	buffer_u64(&encoder->payload, encoder->stack_count);
	buffer_u64(&encoder->payload, encoder->approximate_count);
	put_row(encoder, &own_stack_counts, 0);
	text_to_utf16z(&encoder->payload, reason);
	put_row(encoder, &own_recording_ended, 0);
}
