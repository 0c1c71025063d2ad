// One line of the app spends much of a process's time on files.
#include "analysis/diagnosis/disk_waits.h"
#include "analysis/diagnosis/rule.h"
#include "analysis/io.h"
#include "analysis/place_sums.h"
#include "trace/functions.h"

#define MAX_FINDINGS_OF_A_PROCESS 2
#define MAX_CANDIDATES 256
// Of the scope's time.
#define NOTABLE_PERCENT 3
#define HIGH_PERCENT 15
#define DISK_BOUND_PERCENT 50
// Of the time of the work that does the I/O.
#define HIGH_SHARE_PERCENT 25

// What a line lost. The two measures overlap, so the larger one counts.
struct disk_line {
	const struct trace_process *process;
	const struct trace_frame *frame;
	const struct io_target *heaviest_file; // NULL if it only has waits.
	uint64_t io_ns, request_ns, route_bits, file_count;
	uint64_t operation_ns[OPERATION_COUNT];
	struct operation_sum file_sums[OPERATION_COUNT]; // Of its files, from any line.
	struct sample_sum blocked;
	bool is_part; // Of the trouble of a heavier line.
};

struct disk_lines {
	struct disk_line items[MAX_CANDIDATES];
	size_t count;
};

static uint64_t lost_by(const struct disk_line *line)
{
	return MAX(line->io_ns, line->blocked.weight);
}

// The heaviest come first, so those that find no room do not matter.
static struct disk_line *line_for(struct disk_lines *lines, const struct trace_process *process,
				  const struct trace_frame *frame, size_t room)
{
	for (size_t i = 0; i < lines->count; i++)
		if (lines->items[i].process == process && lines->items[i].frame == frame)
			return &lines->items[i];
	if (lines->count >= room)
		return NULL;
	lines->items[lines->count] = (struct disk_line){ .process = process, .frame = frame };
	return &lines->items[lines->count++];
}

static void collect_lines(struct disk_lines *lines, const struct io_sums *io, const struct disk_waits *waits)
{
	for (size_t i = 0; io && i < io->place_count; i++) {
		const struct io_place *place = io->places[i];
		struct disk_line *line = place->target->kind == TARGET_FILE ? line_for(lines, place->target->process,
										       place->frame, MAX_CANDIDATES / 2)
									    : NULL;
		if (!line)
			continue;
		line->heaviest_file = line->heaviest_file ?: place->target;
		line->io_ns += place->weight_ns;
		line->request_ns += place->request_ns;
		line->route_bits |= place->route_bits;
		line->file_count++;
		for (enum target_operation j = 0; j < OPERATION_COUNT; j++) {
			line->operation_ns[j] += place->operation_ns[j];
			operation_sum_add(&line->file_sums[j], place->target->operations[j]);
		}
	}
	CLEANUP(place_sums_free)
	struct place_sums blocked = waits ? place_sums_create(&waits->sums, false) : (struct place_sums){ 0 };
	for (size_t i = 0; i < blocked.count; i++) {
		struct disk_line *line =
			line_for(lines, blocked.rows[i].process, blocked.rows[i].place, MAX_CANDIDATES);
		if (line)
			line->blocked = blocked.rows[i].sum;
	}
}

static int compare_lines(const void *left, const void *right)
{
	return (lost_by(left) < lost_by(right)) - (lost_by(left) > lost_by(right));
}

static struct finding *add_for_files(struct diagnosis *diagnosis, const struct disk_line *line)
{
	static const char *const doings[OPERATION_COUNT] = {
		[OPERATION_OPEN] = "opening",	       [OPERATION_READ] = "reading",	[OPERATION_WRITE] = "writing",
		[OPERATION_SYNC] = "flushing (fsync)", [OPERATION_RESIZE] = "resizing",
	};
	enum target_operation worst = 0;
	for (enum target_operation i = 0; i < OPERATION_COUNT; i++)
		worst = line->operation_ns[i] > line->operation_ns[worst] ? i : worst;
	const struct operation_sum *sum = &line->file_sums[worst];
	bool has_several = line->file_count > 1;
	struct finding *finding = diagnosis_add(
		diagnosis, line->process->key, lost_by(line),
		SENTENCE("Threads spend {} {} {}{}.", VALUE_TIME(line->io_ns), VALUE_TEXT(doings[worst] ?: "using"),
			 VALUE_TEXT(line->heaviest_file->name), VALUE_TEXT(has_several ? " and other files" : "")));
	if (sum->count)
		finding_add_evidence(finding,
				     SENTENCE("{} had {} {} operation{s}, of {} on average and {} at most.",
					      has_several ? SENTENCE("{} files", VALUE_COUNT(line->file_count))
							  : VALUE_TEXT("The file"),
					      VALUE_COUNT(sum->count), VALUE_TEXT(target_operation_names[worst]),
					      VALUE_TIME(sum->total_ns / sum->count), VALUE_TIME(sum->max_ns)));
	uint64_t bytes = line->file_sums[worst == OPERATION_READ ? OPERATION_READ : OPERATION_WRITE].bytes;
	if (bytes && worst != OPERATION_OPEN && worst != OPERATION_RESIZE)
		finding_add_evidence(finding, SENTENCE("{} were {}.", VALUE_BYTES(bytes),
						       VALUE_TEXT(worst == OPERATION_READ ? "read" : "written")));
	finding_set_next(finding, "io", NULL);
	return finding;
}

static struct finding *add_for_waits(struct diagnosis *diagnosis, const struct disk_line *line)
{
	struct finding *finding = diagnosis_add(
		diagnosis, line->process->key, lost_by(line),
		SENTENCE("Threads wait {} for a disk. The trace does not name the file.", VALUE_TIME(lost_by(line))));
	finding_set_next(finding, "report", "-m", "off-cpu", "--lines", NULL);
	return finding;
}

// The time of the requests of the routes that ran the line; 0 unless it mostly works for requests.
static uint64_t time_of_routes(const struct trace_scan *scan, const struct disk_line *line)
{
	const struct trace_requests *requests = trace_requests(scan->trace);
	double total_ns = 0;
	for (size_t i = 0; line->request_ns > line->io_ns / 2 && i < requests->count; i++) {
		const struct trace_request *request = &requests->items[i];
		uint64_t start_ns = request->start_ns, end_ns = request->end_ns;
		if (request->route->process == line->process && line->route_bits & IO_ROUTE_BIT(request->route) &&
		    trace_scope_has_request(scan->scope, request) && trace_scope_clip(scan->scope, &start_ns, &end_ns))
			total_ns += (double)(end_ns - start_ns) * request->weight;
	}
	return (uint64_t)MIN(total_ns, 0x1p63);
}

static void judge(struct diagnosis *diagnosis, const struct disk_line *line)
{
	struct process_work work = diagnosis_work(diagnosis, line->process->key);
	uint64_t lost_ns = lost_by(line), percent_ns = work.duration_ns / 100;
	if (!lost_ns || lost_ns < NOTABLE_PERCENT * percent_ns)
		return;
	struct finding *finding = (line->io_ns >= lost_ns / 2 ? add_for_files : add_for_waits)(diagnosis, line);
	finding->place = line->frame;
	uint64_t routes_ns = time_of_routes(diagnosis_scan(diagnosis), line);
	if (routes_ns)
		finding_add_evidence(finding, SENTENCE("It is {} of the time of the routes that run it.",
						       VALUE_SHARE(MIN(line->request_ns, routes_ns), routes_ns)));
	if (line->blocked.weight && line->io_ns >= lost_ns / 2)
		finding_add_evidence(finding, SENTENCE("Threads were blocked on a disk there for {}.",
						       VALUE_TIME(line->blocked.weight)));
	bool is_disk_bound = !routes_ns && line->blocked.weight >= DISK_BOUND_PERCENT * percent_ns;
	finding->is_high = is_disk_bound || (lost_ns >= HIGH_PERCENT * percent_ns &&
					     lost_ns >= (routes_ns ?: work.busy_ns) / 100 * HIGH_SHARE_PERCENT);
}

// Opening and resizing belong to the writes of their method or file, and so do lesser waits that have no line.
static bool is_part_of(const struct disk_line *line, const struct disk_line *heavier)
{
	if (!line->frame || !heavier->frame)
		return !line->frame && line->io_ns < lost_by(line) / 2;
	return trace_frame_joined(line->frame) == trace_frame_joined(heavier->frame) ||
	       (line->heaviest_file && line->heaviest_file == heavier->heaviest_file);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct io_report *io = inputs[0] ? inputs[0]->state : NULL;
	const struct disk_waits *waits = inputs[1] ? inputs[1]->state : NULL;
	if (!io && !waits)
		diagnosis_not_checked(diagnosis,
				      VALUE_TEXT("The trace has neither operations on files nor waits. Record "
						 "with --profile triage."));
	CLEANUP(freep) struct disk_lines *lines = xcalloc(1, sizeof(*lines));
	trace_join_functions(diagnosis_scan(diagnosis)->trace);
	collect_lines(lines, io ? &io->sums : NULL, waits);
	qsort(lines->items, lines->count, sizeof(*lines->items), compare_lines);
	for (size_t i = 0; i < lines->count; i++) {
		struct disk_line *line = &lines->items[i];
		size_t earlier = 0;
		for (const struct disk_line *heavier = lines->items; heavier < line; heavier++) {
			if (heavier->process != line->process || heavier->is_part)
				continue;
			earlier++;
			line->is_part |= is_part_of(line, heavier);
		}
		if (earlier < MAX_FINDINGS_OF_A_PROCESS && !line->is_part)
			judge(diagnosis, line);
	}
}

static void ask_for_paths(struct question *question)
{
	((struct io_report *)question->state)->needs_paths = true;
}

const struct diagnosis_rule disk_rule = {
	FINDING_DISK,
	{ { &io_analysis, ask_for_paths, .is_optional = true }, { &disk_waits_analysis, .is_optional = true } },
	check,
};
