#include "trace/file_set.h"

#include <sys/stat.h>

#include "base/text.h"
#include "events/series_keys.h"
#include "trace/file_list.h"
#include "trace/metric_feed.h"
#include "trace/model.h"

#define HEADER_PIECE_SIZE 2048
#define MAX_NAMED_PROBLEMS 3
#define SAME_BOOT_NS (5 * NS_PER_S) // Without an id, a boot is told by its time.
#define CLOCK_STEP_NS NS_PER_S	    // Less of a change in the time of a boot is taken for the headers' imprecision.
#define WRITING_SKEW_NS (60 * NS_PER_S)
#define LATEST_NS (UINT64_C(1) << 62)

struct candidate_host {
	struct model_host *model; // Once one of its files is chosen.
	struct trace_host host;
	const char *boot_id, *pid_namespace; // Or NULL.
	int64_t boot_ns;
	struct candidate_host *earlier; // With the same machine.
	uint32_t number;		// Among those.
};

// Until it is chosen, its times are instants on the clock.
struct file_candidate {
	struct model_file file; // Its end is the latest that it can have.
	struct candidate_host *host;
	const char *machine, *boot_id, *pid_namespace;
	uint32_t cpu_count;
	bool has_header, has_recording_id, is_snapshot, is_end_exact, is_chosen;
};

struct file_choice {
	struct trace *trace;
	const struct trace_selection *selection;
	struct file_candidate *items;
	size_t count, capacity;
	struct candidate_host **hosts;
	size_t host_count, host_capacity;
	size_t problem_count;
	struct error *err;
};

static void file_choice_free(struct file_choice *choice)
{
	for (size_t i = 0; i < choice->count; i++)
		if (!choice->items[i].is_chosen || !choice->trace->files)
			trace_input_close(&choice->items[i].file.input);
	for (size_t i = 0; i < choice->host_count; i++)
		free(choice->hosts[i]);
	free(choice->items);
	free(choice->hosts);
}

const char *file_header_value(const struct nettrace_file_header *header, const char *key)
{
	for (size_t i = 0; i < header->key_count; i++)
		if (strcmp(header->keys[i].key, key) == 0)
			return header->keys[i].value;
	return NULL;
}

static const char *kept_value(struct trace *trace, const struct nettrace_file_header *header, const char *key)
{
	const char *value = file_header_value(header, key);
	return value && *value ? trace_keep_text(trace, value) : NULL;
}

static uint64_t number_value(const struct nettrace_file_header *header, const char *key)
{
	return strtoull(file_header_value(header, key) ?: "", NULL, 10);
}

static const char *file_stem(struct trace *trace, const char *path)
{
	const char *name = path_file_name(path), *extension = strcasestr(name, ".nettrace");
	return intern_bytes(&trace->interned, name, extension > name ? (size_t)(extension - name) : strlen(name));
}

// Only rec-trace is known to state its true period. Its samples' values are whole milliseconds, and so less exact.
static void take_header(struct trace *trace, struct model_file *file, const struct nettrace_file_header *header)
{
	file->start_ticks = header->start_ticks;
	file->file.ticks_per_second = header->ticks_per_second;
	file->recorder = kept_value(trace, header, "Recorder");
	file->file.period_ns =
		file->recorder ? MIN(number_value(header, "ExpectedCPUSamplingRate"), METRIC_MAX_WEIGHT) : 0;
	file->recording = kept_value(trace, header, KEY_RECORDING_ID) ?: kept_value(trace, header, "CommandLine");
}

static struct model_host *add_model_host(struct trace *trace, struct trace_host host, struct model_file *files)
{
	struct model_host *added = xcalloc(1, sizeof(*added));
	added->host = host;
	added->host.index = trace->contents.host_count;
	added->files = files;
	*ARRAY_PUSH(trace->hosts, trace->contents.host_count, trace->host_capacity) = added;
	trace->contents.hosts = (const struct trace_host *const *)trace->hosts;
	return added;
}

int file_set_choose_one(struct trace *trace, const struct trace_selection *selection, struct error *err)
{
	trace->files = xcalloc(1, sizeof(*trace->files));
	trace->contents.file_count = 1;
	trace->files->file.host = &add_model_host(trace, (struct trace_host){ .file_count = 1 }, trace->files)->host;
	return (selection->is_only_regular ? trace_input_open_regular : trace_input_open)(&trace->files->input,
											  selection->operands[0], err);
}

void file_set_learn_header(struct trace *trace, const struct nettrace_file_header *header)
{
	struct trace_host *host = &trace->hosts[0]->host;
	take_header(trace, trace->files, header);
	host->name = host->machine =
		kept_value(trace, header, KEY_MACHINE_NAME) ?: file_stem(trace, trace->files->input.name);
	host->cpu_count = header->cpu_count;
	trace->contents.start_unix_ns = header->start_unix_ns;
}

static void leave_out(struct file_choice *choice, const char *sentence)
{
	if (++choice->problem_count <= MAX_NAMED_PROBLEMS)
		model_notice(choice->trace, "Left out: %s.", sentence);
}

// Of the candidate that is being added, which lies just beyond the count.
static void peek_at_header(void *context, const struct nettrace_file_header *header)
{
	struct file_choice *choice = context;
	struct trace *trace = choice->trace;
	struct file_candidate *candidate = &choice->items[choice->count];
	struct model_file *file = &candidate->file;
	take_header(trace, file, header);
	candidate->has_header = true;
	candidate->machine = kept_value(trace, header, KEY_MACHINE_NAME);
	candidate->boot_id = kept_value(trace, header, KEY_BOOT_ID);
	candidate->pid_namespace = kept_value(trace, header, KEY_PID_NAMESPACE);
	candidate->cpu_count = header->cpu_count;
	candidate->has_recording_id = file_header_value(header, KEY_RECORDING_ID);
	candidate->is_snapshot = text_starts_with(file_header_value(header, "CommandLine") ?: "", "rec-trace heap ");
	// Without a machine's name, only copies of one file are known to be of one host.
	if (!candidate->machine) {
		CLEANUP(freep)
		char *identity = xasprintf("%ju %ju %u", (uintmax_t)header->start_unix_ns,
					   (uintmax_t)header->start_ticks, header->pid);
		candidate->boot_id = trace_keep_text(trace, identity);
	}
	uint64_t stated_start_ns = number_value(header, KEY_START_UNIX_NS),
		 stated_end_ns = number_value(header, KEY_END_UNIX_NS);
	file->file.start_ns = MIN(header->start_unix_ns, LATEST_NS);
	candidate->is_end_exact = stated_start_ns && stated_end_ns >= stated_start_ns;
	file->file.end_ns = candidate->is_end_exact ? MIN(stated_end_ns - stated_start_ns, LATEST_NS) : 0;
}

// Reads no further than the header, unless it is a pipe.
static int peek(struct file_choice *choice, struct file_candidate *candidate, struct error *err)
{
	static const struct nettrace_handlers handlers = { .header = peek_at_header };
	struct trace_input *input = &candidate->file.input;
	struct input_feed feed = { input, nettrace_reader_create(&handlers, choice),
				   .piece_size = input->copy_fd < 0 ? HEADER_PIECE_SIZE : 0 };
	int rc;
	while ((rc = input_feed_next(&feed, err)) > 0 && (!candidate->has_header || input->copy_fd >= 0))
		;
	if (rc >= 0 && !candidate->has_header) {
		struct error ending;
		rc = nettrace_reader_finish(feed.reader, &ending);
		error_say(err, ERROR_INPUT, rc, "%s: %s", input->name, ending.cause);
		error_advise(err, "%s", ending.remedy);
	}
	nettrace_reader_destroy(feed.reader);
	return MIN(rc, 0);
}

static int add_candidate(void *context, const char *path, bool is_named, const char *problem)
{
	struct file_choice *choice = context;
	if (problem) {
		CLEANUP(freep) char *sentence = xasprintf("%s: %s", path, problem);
		leave_out(choice, sentence);
		return 0;
	}
	choice->items = array_reserve(choice->items, &choice->capacity, choice->count + 1, sizeof(*choice->items));
	struct file_candidate *candidate = memset(&choice->items[choice->count], 0, sizeof(*candidate));
	struct trace_input *input = &candidate->file.input;
	struct stat status;
	bool is_stream = is_named && !choice->selection->is_only_regular &&
			 (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)));
	int rc = (is_stream ? trace_input_open : trace_input_open_regular)(input, path, choice->err);
	bool is_missing = rc == -ENOENT;
	if (rc == 0)
		rc = peek(choice, candidate, choice->err);
	if (rc == 0) {
		choice->count++;
		if (!is_stream)
			trace_input_let_go(input);
		return 0;
	}
	trace_input_close(input);
	if (is_missing && is_named)
		return rc;
	leave_out(choice, choice->err->cause);
	return 0;
}

// The larger of two files that start together is the one with more events or more names.
static int compare_starts(const void *left, const void *right)
{
	const struct model_file *a = left, *b = right;
	return (a->file.start_ns > b->file.start_ns) - (a->file.start_ns < b->file.start_ns)
		       ?: (a->input.size < b->input.size) - (a->input.size > b->input.size)
		       ?: strcmp(a->input.name, b->input.name);
}

static int compare_hosts(const void *left, const void *right)
{
	const struct candidate_host *a = ((const struct file_candidate *)left)->host,
				    *b = ((const struct file_candidate *)right)->host;
	return strverscmp(a->host.machine, b->host.machine) ?: (int)a->number - (int)b->number ?: compare_starts(left, right);
}

// Within a recording the ticks decide, since the clock may have been set back.
static int compare_ticks(const void *left, const void *right)
{
	const struct file_candidate *a = left, *b = right;
	if (a->host != b->host || a->file.start_ticks == b->file.start_ticks)
		return compare_hosts(left, right);
	return a->file.start_ticks < b->file.start_ticks ? -1 : 1;
}

static uint64_t uptime_ns(const struct model_file *file)
{
	return MIN(recorded_file_ticks_to_ns(&file->file, file->start_ticks), LATEST_NS);
}

static int64_t boot_ns_of(const struct model_file *file)
{
	return (int64_t)file->file.start_ns - (int64_t)uptime_ns(file);
}

static uint64_t distance(int64_t a, int64_t b)
{
	return a > b ? (uint64_t)a - b : (uint64_t)b - a;
}

static bool is_of_host(const struct file_candidate *candidate, const struct candidate_host *host)
{
	if (candidate->pid_namespace && host->pid_namespace && candidate->pid_namespace != host->pid_namespace)
		return false;
	return candidate->boot_id && host->boot_id
		       ? candidate->boot_id == host->boot_id
		       : distance(boot_ns_of(&candidate->file), host->boot_ns) < SAME_BOOT_NS;
}

// All files count here, also those outside the selection, so that a host keeps its name from one command to the next.
static void find_hosts(struct file_choice *choice)
{
	struct trace *trace = choice->trace;
	CLEANUP(map_free) struct map latest = { 0 }; // By the machine, and the unnamed ones by their identity too.
	for (struct file_candidate *candidate = choice->items; candidate < choice->items + choice->count; candidate++) {
		struct candidate_host *host = map_get(&latest, (uintptr_t)(candidate->machine ?: candidate->boot_id));
		while (host && !is_of_host(candidate, host))
			host = host->earlier;
		candidate->host = host;
		if (host)
			continue;
		const char *machine = candidate->machine ?: file_stem(trace, candidate->file.input.name);
		candidate->host = host = xmalloc(sizeof(*host));
		struct candidate_host *earlier = map_put(&latest, (uintptr_t)machine, host);
		*host = (struct candidate_host){ .host = { .cpu_count = candidate->cpu_count, machine, machine },
						 candidate->boot_id,
						 candidate->pid_namespace,
						 boot_ns_of(&candidate->file),
						 earlier,
						 earlier ? earlier->number + 1 : 1 };
		if (!candidate->machine)
			map_put(&latest, (uintptr_t)candidate->boot_id, host);
		if (earlier) {
			CLEANUP(freep) char *name = xasprintf("%s#%u", machine, host->number);
			host->host.name = trace_keep_text(trace, name);
		}
		*ARRAY_PUSH(choice->hosts, choice->host_count, choice->host_capacity) = host;
	}
	for (size_t i = 0; choice->host_count > 1 && i < choice->host_count; i++)
		choice->hosts[i]->host.label = choice->hosts[i]->host.name;
}

// A host's files keep the exact distances of their ticks, unless its clock has jumped ahead, as after a suspension. A
// file without a date starts with the earliest that has one.
static void place_files(struct file_choice *choice, uint64_t earliest_ns)
{
	for (struct file_candidate *candidate = choice->items; candidate < choice->items + choice->count; candidate++) {
		struct recorded_file *file = &candidate->file.file;
		struct candidate_host *host = candidate->host;
		file->start_ns = file->start_ns ?: earliest_ns;
		int64_t boot_ns = boot_ns_of(&candidate->file);
		bool is_first = candidate == choice->items || candidate[-1].host != host;
		bool has_jumped = distance(boot_ns, host->boot_ns) >= CLOCK_STEP_NS;
		if (is_first || (has_jumped && boot_ns > host->boot_ns))
			host->boot_ns = boot_ns;
		else if (has_jumped && distance(boot_ns, boot_ns_of(&candidate[-1].file)) >= SAME_BOOT_NS)
			model_notice(choice->trace,
				     "The clock of %s was set back. Its later files keep their distance from the "
				     "earlier ones.",
				     host->host.name);
		file->start_ns = MIN(host->boot_ns + uptime_ns(&candidate->file), LATEST_NS);
		file->end_ns = candidate->is_end_exact ? file->start_ns + file->end_ns : UINT64_MAX;
	}
}

// Where a header has no end: a file was last written at its end or later, and the next dump of a ring has all from its
// own start on.
static void bound_ends(struct file_choice *choice)
{
	for (size_t i = 0; i < choice->count; i++) {
		struct file_candidate *candidate = &choice->items[i],
				      *next = i + 1 < choice->count ? candidate + 1 : NULL;
		struct recorded_file *file = &candidate->file.file;
		struct stat status;
		if (candidate->is_end_exact)
			continue;
		if (candidate->file.input.is_reopened && stat(candidate->file.input.name, &status) == 0 &&
		    (uint64_t)status.st_mtime < LATEST_NS / NS_PER_S &&
		    (status.st_mtime + 1) * NS_PER_S > file->start_ns)
			file->end_ns = status.st_mtime * NS_PER_S + WRITING_SKEW_NS;
		if (next && next->host == candidate->host && candidate->has_recording_id &&
		    next->file.recording == candidate->file.recording && next->file.file.start_ns > file->start_ns)
			file->end_ns = MIN(file->end_ns, next->file.file.start_ns);
	}
}

static void note_time(void *context, const struct nettrace_event *raw)
{
	struct model_file *file = context;
	file->file.end_ns = MAX(file->file.end_ns, model_time_ns(file, raw->ticks));
}

static void measure_end(struct file_candidate *candidate)
{
	static const struct nettrace_handlers handlers = { .event = note_time, .ignores_frames = true };
	struct model_file *file = &candidate->file;
	if (candidate->is_end_exact)
		return;
	candidate->is_end_exact = true;
	file->file.end_ns = file->least_ns = file->file.start_ns;
	struct input_feed feed = { &file->input, .reader = nettrace_reader_create(&handlers, file) };
	struct error left_to_the_first_pass;
	if (input_feed_all(&feed, &left_to_the_first_pass) < 0)
		file->file.end_ns = UINT64_MAX;
	nettrace_reader_destroy(feed.reader);
}

static bool is_on_wanted_host(const struct file_choice *choice, const struct file_candidate *candidate)
{
	return !choice->selection->host || trace_host_is_named(&candidate->host->host, choice->selection->host);
}

static bool meets(const struct clock_range *range, const struct file_candidate *candidate, struct clock_span *ret)
{
	const struct recorded_file *file = &candidate->file.file;
	return clock_range_meets(range, file->start_ns, MIN(MAX(file->end_ns, file->start_ns + 1) - 1, LATEST_NS), ret);
}

// The last day's span that any file has. False if there is none.
static bool find_clock_span(struct file_choice *choice, struct clock_span *ret)
{
	for (;;) {
		struct file_candidate *best = NULL;
		for (struct file_candidate *candidate = choice->items; candidate < choice->items + choice->count;
		     candidate++) {
			struct clock_span span;
			if (is_on_wanted_host(choice, candidate) &&
			    meets(&choice->selection->clock, candidate, &span) &&
			    (!best || span.from_ns > ret->from_ns || span.to_ns > ret->to_ns)) {
				best = candidate;
				*ret = span;
			}
		}
		if (!best || best->is_end_exact || (ret->from_ns && best->file.file.start_ns >= ret->from_ns))
			return best;
		measure_end(best);
	}
}

int fail_to_meet_clock(const struct clock_range *range, uint64_t first_unix_ns, uint64_t last_unix_ns,
		       struct error *err)
{
	if (!first_unix_ns) {
		error_say(err, ERROR_INPUT, -ERANGE,
			  "the trace has no date, so a time on the clock means nothing in it");
		error_advise(err, "Give times from its start, as in 1.5,2.");
		return -ERANGE;
	}
	error_say(err, ERROR_INPUT, -ERANGE, "nothing was recorded at that time");
	error_advise(err, "The trace runs from %s to %s.%s", clock_text_plain(first_unix_ns, range).text,
		     clock_text_plain(last_unix_ns, range).text,
		     clock_range_has_zone(range) ? "" : " A time without a zone is local; end it in Z for UTC.");
	return -ERANGE;
}

static int fail_to_meet(struct file_choice *choice, uint64_t earliest_ns)
{
	struct file_candidate *last = NULL;
	struct nearest_name nearest = { .typed = choice->selection->host ?: "" };
	for (struct file_candidate *candidate = choice->items; candidate < choice->items + choice->count; candidate++) {
		nearest_name_offer(&nearest, candidate->host->host.name);
		if (is_on_wanted_host(choice, candidate) &&
		    (!last || candidate->file.file.start_ns > last->file.file.start_ns))
			last = candidate;
	}
	if (!last)
		return trace_fail_to_match("host", &nearest, choice->err);
	measure_end(last);
	return fail_to_meet_clock(&choice->selection->clock, earliest_ns, MIN(last->file.file.end_ns, LATEST_NS),
				  choice->err);
}

static bool is_wanted(const struct file_choice *choice, struct file_candidate *candidate, struct clock_span span)
{
	const struct recorded_file *file = &candidate->file.file;
	if (!is_on_wanted_host(choice, candidate) || file->start_ns >= span.to_ns)
		return false;
	if (file->start_ns < span.from_ns && file->end_ns > span.from_ns)
		measure_end(candidate);
	return file->start_ns >= span.from_ns || file->end_ns > span.from_ns;
}

static void move_chosen_files(struct file_choice *choice, size_t count, uint64_t origin_ns)
{
	struct trace *trace = choice->trace;
	trace->contents.start_unix_ns = origin_ns;
	trace->files = xcalloc(count, sizeof(*trace->files));
	for (struct file_candidate *candidate = choice->items; candidate < choice->items + choice->count; candidate++) {
		if (!candidate->is_chosen)
			continue;
		struct model_file *file = &trace->files[trace->contents.file_count++];
		struct candidate_host *host = candidate->host;
		host->model = host->model ?: add_model_host(trace, host->host, file);
		host->model->host.file_count++;
		*file = candidate->file;
		file->file.host = &host->model->host;
		file->file.start_ns -= origin_ns;
	}
}

// A snapshot is a graph, which cannot be added to others.
static void leave_snapshots_out(struct file_choice *choice)
{
	for (size_t i = choice->count; i > 0 && choice->count > 1; i--) {
		struct file_candidate *candidate = &choice->items[i - 1];
		if (!candidate->is_snapshot)
			continue;
		CLEANUP(freep)
		char *sentence =
			xasprintf("%s is a snapshot of a heap; rec-trace heap reads it", candidate->file.input.name);
		leave_out(choice, sentence);
		trace_input_close(&candidate->file.input);
		*candidate = choice->items[--choice->count];
	}
}

static uint64_t earliest_start_ns(const struct file_choice *choice, bool is_of_chosen)
{
	uint64_t earliest_ns = UINT64_MAX;
	for (const struct file_candidate *candidate = choice->items; candidate < choice->items + choice->count;
	     candidate++)
		if (is_of_chosen ? candidate->is_chosen : candidate->file.file.start_ns > 0)
			earliest_ns = MIN(earliest_ns, candidate->file.file.start_ns);
	return earliest_ns == UINT64_MAX ? 0 : earliest_ns;
}

static int list_candidates(struct file_choice *choice)
{
	const struct trace_selection *selection = choice->selection;
	for (size_t i = 0; i < selection->operand_count; i++) {
		int rc = file_list_visit(selection->operands[i], add_candidate, choice, choice->err);
		if (rc < 0)
			return rc;
	}
	leave_snapshots_out(choice);
	if (choice->problem_count > MAX_NAMED_PROBLEMS)
		model_notice(choice->trace, "Left out: %zu more that cannot be read as traces.",
			     choice->problem_count - MAX_NAMED_PROBLEMS);
	if (choice->count)
		return 0;
	error_say(choice->err, ERROR_INPUT, -ENODATA, "none of the files can be read as a trace");
	error_advise(choice->err, "%s", choice->trace->notices[0]);
	return -ENODATA;
}

int file_set_choose(struct trace *trace, const struct trace_selection *selection, struct error *err)
{
	CLEANUP(file_choice_free) struct file_choice choice = { trace, selection, .err = err };
	int rc = list_candidates(&choice);
	if (rc < 0)
		return rc;
	qsort(choice.items, choice.count, sizeof(*choice.items), compare_starts);
	find_hosts(&choice);
	qsort(choice.items, choice.count, sizeof(*choice.items), compare_ticks);
	place_files(&choice, earliest_start_ns(&choice, false));
	for (size_t i = 0; i < choice.count; i++)
		choice.items[i].is_chosen = is_on_wanted_host(&choice, &choice.items[i]);
	uint64_t earliest_ns = earliest_start_ns(&choice, true);

	bool is_on_clock = clock_range_is_given(&selection->clock);
	struct clock_span span = { earliest_ns + selection->relative.from_ns,
				   selection->relative.to_ns ? earliest_ns + selection->relative.to_ns : UINT64_MAX };
	if (is_on_clock || selection->relative.from_ns)
		bound_ends(&choice);
	if (is_on_clock && (!earliest_ns || !find_clock_span(&choice, &span)))
		return fail_to_meet(&choice, earliest_ns);
	size_t count = 0;
	for (size_t i = 0; i < choice.count; i++)
		count += choice.items[i].is_chosen = is_wanted(&choice, &choice.items[i], span);
	if (!count)
		return fail_to_meet(&choice, earliest_ns);
	trace->clock_span = span;
	trace->earliest_unix_ns = earliest_ns;
	move_chosen_files(&choice, count, is_on_clock ? earliest_start_ns(&choice, true) : earliest_ns);
	return 0;
}
