// The pass that opens a trace. It goes host by host, and through each one's files in order.
#include "base/text.h"
#include "trace/await_sites.h"
#include "trace/file_set.h"
#include "trace/model.h"
#include "trace/needs.h"
#include "trace/task_clock.h"

#define MAX_SWITCHES 256

struct first_pass {
	struct trace *trace;
	struct reading_progress progress;
	uint64_t ordinal;
	uint64_t first_switches; // Of the first file.
	const struct model_file *wall_clock_file;

	// For the host:
	struct map processes_by_pid; // As of the event that is being read.
	struct repeat_search search;

	// For the file:
	struct model_file *file;
	uint64_t switches; // A hash of them.
	uint64_t roles;
	const struct trace_thread *last_thread; // That an event was learnt from; or NULL.
};

static void learn_header(void *context, const struct nettrace_file_header *header)
{
	struct trace *trace = ((struct first_pass *)context)->trace;
	if (trace->contents.header)
		return;
	struct nettrace_key *keys = xcalloc(header->key_count + 1, sizeof(*keys));
	for (size_t i = 0; i < header->key_count; i++)
		keys[i] = (struct nettrace_key){ trace_keep_text(trace, header->keys[i].key),
						 trace_keep_text(trace, header->keys[i].value) };
	trace->header = *header;
	trace->header.keys = keys;
	trace->contents.header = &trace->header;
	if (!trace->contents.is_set)
		file_set_learn_header(trace, header);
}

static void learn_switch(struct first_pass *pass, const struct trace_event *event)
{
	struct trace *trace = pass->trace;
	struct switched_on on = { trace_event_text(trace, event, "Kind"), trace_event_text(trace, event, "Name"),
				  trace_event_number(event, "Keywords"), trace_event_number(event, "Level") };
	pass->switches += hash_pair(hash_pair((uintptr_t)on.kind, (uintptr_t)on.name), on.keywords);
	pass->file->needs |= trace_needs_of_switch(&on);
	for (size_t i = 0; pass->file != trace->files && i < trace->contents.switch_count; i++) {
		const struct switched_on *known = &trace->switches[i];
		if (known->kind == on.kind && known->name == on.name && known->keywords == on.keywords &&
		    known->level == on.level)
			return;
	}
	if (trace->contents.switch_count < MAX_SWITCHES)
		*ARRAY_PUSH(trace->switches, trace->contents.switch_count, trace->switch_capacity) = on;
	trace->contents.switches = trace->switches;
}

// What a file says of itself holds although its time is a repeat, and so does all of a process that is new.
static bool skips_as_repeat(struct first_pass *pass, struct trace_event *event)
{
	struct model_file *file = pass->file;
	enum event_role role = event->type->role;
	pass->roles |= ROLE_BIT(role);
	if (pass->search.has_several_recordings)
		repeat_search_see(&pass->search, &file->repeats, file->recording, event);
	if (!is_repeat(&file->repeats, event) || role == ROLE_SWITCHED_ON || role == ROLE_GAP ||
	    role == ROLE_RECORDING_ENDED)
		return false;
	const struct task_process *known = map_get(&pass->processes_by_pid, event->raw->pid);
	if (!known || known->first_ordinal >= file->first_ordinal) {
		trace_tasks_learn(&pass->trace->tasks, &pass->processes_by_pid, event);
		pass->last_thread = event->thread;
	}
	return true;
}

static bool knows_thread(const struct first_pass *pass, const struct trace_event *event)
{
	const struct trace_thread *last = pass->last_thread;
	return (last && last->tid == event->raw->tid && last->process->pid == event->raw->pid) ||
	       trace_tasks_know(&pass->processes_by_pid, event);
}

static void learn_event(void *context, const struct nettrace_event *raw)
{
	struct first_pass *pass = context;
	struct trace *trace = pass->trace;
	struct model_file *file = pass->file;
	struct trace_event event =
		model_event(file, raw, trace_event_types_describe(&trace->types, raw), pass->ordinal++);
	enum event_role role = event.type->role;
	// A runtime writes its rundown once the session has stopped, which can take seconds.
	if (!event.type->is_rundown)
		file->file.end_ns = MAX(file->file.end_ns, event.time_ns);
	if (trace->contents.is_set && skips_as_repeat(pass, &event))
		return;
	// Over half of a recording's rows are only for other tools.
	if ((event.type->is_borrowed || role == ROLE_THREAD_SAMPLE) && role != ROLE_THREAD_NAME && !raw->activity_id &&
	    !raw->is_late && knows_thread(pass, &event))
		return;
	trace_tasks_learn(&trace->tasks, &pass->processes_by_pid, &event);
	pass->last_thread = event.thread;
	if (file->code)
		trace_code_learn(&trace->code, file->code, &event);
	if (!trace->postpones_witnesses)
		activity_witnesses_learn(&trace->witnesses, &event);
	trace_sampling_learn(trace, &event);
	size_t start_count = trace->request_index.start_count;
	request_index_learn(&trace->request_index, &event);
	if (trace->request_index.start_count > start_count)
		trace_sampling_count_request(trace, &event);
	if (raw->is_late)
		late_events_add(&file->late_events, event.ordinal, event.time_ns);
	if (role == ROLE_GAP)
		trace_gaps_learn(&trace->gaps, trace, &event);
	else if (role == ROLE_SWITCHED_ON)
		learn_switch(pass, &event);
	else if (role == ROLE_RECORDING_ENDED)
		file->file.has_ended = true;
	else if (role == ROLE_AWAIT_SITE)
		await_sites_learn(&trace->await_sites, trace, &event);
	else if (role == ROLE_TASK || role == ROLE_LOST)
		task_gaps_learn(&trace->task_gaps, trace, &event);
	if (role == ROLE_TASK)
		task_clocks_learn(&trace->task_clocks, &event);
}

static void learn_loss(void *context, uint64_t ticks, uint64_t count)
{
	struct first_pass *pass = context;
	const struct file_repeats *repeats = &pass->file->repeats;
	if (repeats->is_seamless || model_time_ns(pass->file, ticks) >= repeats->own_end_ns)
		pass->trace->contents.lost_count += count;
}

static void forget_metadata(void *context, struct nettrace_metadata *metadata)
{
	(void)context;
	trace_event_types_forget(metadata);
}

// A bad ending is only a warning once the header has been read.
static int read_file(struct first_pass *pass, struct error *err)
{
	static const struct nettrace_handlers handlers = {
		.header = learn_header,
		.forget = forget_metadata,
		.event = learn_event,
		.lost = learn_loss,
		.ignores_frames = true,
	};
	struct trace *trace = pass->trace;
	struct model_file *file = pass->file;
	struct input_feed feed = { &file->input, nettrace_reader_create(&handlers, pass), .progress = &pass->progress };
	int rc = input_feed_all(&feed, err);
	struct error ending;
	int ending_rc = rc ? 0 : nettrace_reader_finish(feed.reader, &ending);
	nettrace_reader_destroy(feed.reader);
	if (ending_rc < 0) {
		rc = error_say(err, ERROR_INPUT, ending_rc, "%s: %s", file->input.name, ending.cause);
		error_advise(err, "%s", ending.remedy);
	}
	if (rc < 0 && !trace->contents.is_set && (!ending_rc || !trace->contents.header))
		return rc;
	trace->contents.is_damaged |= rc < 0;
	if (rc < 0) {
		model_warn_of_file(trace, file, err->cause);
	} else if (!file->file.has_ended && file->recorder && text_starts_with(file->recorder, "rec-trace ")) {
		CLEANUP(freep)
		char *text = xasprintf("%s: the recording ended early, or is still running, so the trace is "
				       "incomplete: it lacks its last second or more",
				       file->input.name);
		model_warn_of_file(trace, file, text);
	}
	return 0;
}

static struct time_stretch *last_stretch(const struct model_host *host)
{
	return host->host.stretch_count ? (struct time_stretch *)&host->host.stretches[host->host.stretch_count - 1]
					: NULL;
}

static void begin_file(struct first_pass *pass, struct model_host *host, struct model_file *file)
{
	uint64_t start_ns = file->file.start_ns;
	struct time_stretch *last = last_stretch(host);
	if (last && last->to_ns < start_ns)
		trace_sampling_cut(pass->trace, &host->host, last->to_ns);
	else if (last)
		file[-1].cut_ns = 0;
	if (!last || last->to_ns < start_ns) {
		struct time_stretch *stretches = (struct time_stretch *)host->host.stretches;
		*ARRAY_PUSH(stretches, host->host.stretch_count, host->stretch_capacity) =
			(struct time_stretch){ start_ns, start_ns };
		host->host.stretches = stretches;
	}
	repeat_search_begin_file(&pass->search, &file->repeats, file->recording, start_ns);
	file->least_ns = file->repeats.is_seamless ? last_stretch(host)->from_ns : start_ns;
	file->file.end_ns = start_ns;
	file->file.holes_before = host->host.stretch_count - 1;
	file->first_ordinal = pass->ordinal;
	pass->file = file;
	pass->last_thread = NULL;
	pass->switches = pass->roles = 0;
}

static void end_file(struct first_pass *pass, struct model_host *host, struct model_file *file)
{
	struct trace *trace = pass->trace;
	struct trace_contents *contents = &trace->contents;
	file->event_count = pass->ordinal - file->first_ordinal;
	file->earliest_ns = MIN(file->file.start_ns, late_events_earliest(&file->late_events));
	file->cut_ns = last_stretch(host)->to_ns = MAX(last_stretch(host)->to_ns, file->file.end_ns);
	contents->duration_ns = MAX(contents->duration_ns, file->file.end_ns);
	contents->size_bytes += file->input.size;
	repeat_search_end_file(&pass->search, file->recording, file->file.end_ns);
	trace_gaps_end_file(&trace->gaps, &file->file);
	if (!contents->is_set)
		return;
	trace_sampling_settle(trace, &host->host, file->file.end_ns);
	if (file->repeats.others)
		model_notice(trace,
			     "Two recorders ran at once on %s. What both recorded of a process is taken from the file "
			     "that began first.",
			     host->host.name);
	// A file that is cut short can end between the copy of a sample and the sample.
	if (pass->roles & ROLE_BIT(ROLE_THREAD_SAMPLE) && !(pass->roles & ROLE_BIT(ROLE_CPU_SAMPLE)) &&
	    !(file->needs & NEED_CPU))
		pass->wall_clock_file = file;
	trace->switched_needs |= file->needs;
	file->needs = pass->switches ? file->needs | trace_needs_of_roles(pass->roles) : ~0U;
	if (file == trace->files)
		pass->first_switches = pass->switches;
	if (pass->switches != pass->first_switches && file->event_count)
		model_notice(trace,
			     "The files were recorded with different options. What only some of them recorded is "
			     "missing for the others.");
}

static int learn_host(struct first_pass *pass, struct model_host *host, struct error *err)
{
	struct model_file *end = host->files + host->host.file_count;
	pass->search = (struct repeat_search){ 0 };
	for (const struct model_file *file = host->files; file < end; file++)
		pass->search.has_several_recordings |= file->recording != host->files->recording;
	int rc = 0;
	for (struct model_file *file = host->files; rc == 0 && file < end; file++) {
		begin_file(pass, host, file);
		rc = read_file(pass, err);
		end_file(pass, host, file);
	}
	for (struct model_file *file = end - 1; file > host->files; file--)
		file[-1].earliest_ns = MIN(file[-1].earliest_ns, file->earliest_ns);
	map_free(&pass->processes_by_pid);
	repeat_search_free(&pass->search);
	return rc;
}

static void complete(struct trace *trace, const struct first_pass *pass)
{
	struct trace_contents *contents = &trace->contents;
	contents->roles = trace_event_types_complete(&trace->types);
	contents->event_count = pass->ordinal;
	// Each task's first member is its public part.
	contents->processes = (const struct trace_process *const *)trace->tasks.processes;
	contents->process_count = trace->tasks.process_count;
	contents->threads = (const struct trace_thread *const *)trace->tasks.threads;
	contents->thread_count = trace->tasks.thread_count;
	contents->types = (const struct trace_event_type *const *)trace->types.items;
	contents->type_count = trace->types.count;
	if (pass->wall_clock_file && trace_has_role(trace, ROLE_CPU_SAMPLE))
		model_notice(
			trace,
			"The runtime's own samples, as in %s, count waiting threads too, so they are not added to the "
			"CPU samples of other files. Read such files apart.",
			pass->wall_clock_file->input.name);
	trace_tasks_complete(&trace->tasks);
	trace_gaps_complete(&trace->gaps, trace);
	trace_sampling_complete(trace);
	task_gaps_complete(&trace->task_gaps, trace);
	request_index_complete(&trace->request_index, trace);
	trace->request_index.requests.has_samples = trace->witnesses.sampled_processes.count;
}

int model_learn_files(struct trace *trace, struct error *err)
{
	struct first_pass pass = { trace, .progress = model_progress(trace) };
	pass.progress.is_opening = true;
	if (!trace->contents.is_set)
		trace->files->code = xcalloc(1, sizeof(struct file_code));
	int rc = 0;
	for (size_t i = 0; rc == 0 && i < trace->contents.host_count; i++)
		rc = learn_host(&pass, trace->hosts[i], err);
	reading_progress_end(&pass.progress);
	if (rc == 0 && !trace->contents.header)
		rc = error_say(err, ERROR_INPUT, -ESTALE, "%s", trace->contents.warning);
	if (rc == 0)
		complete(trace, &pass);
	return rc;
}
