// Threads wait for the JIT. A warm-up ends by itself; a line that makes the same code again and again does not.
#include "analysis/diagnosis/rule.h"
#include "analysis/jit_stats.h"
#include "base/time_units.h"

#define FEWEST_REPEATS 20
#define REPEATS_HIGH_PERCENT 5
#define WARM_UP_PERCENT 10
#define LEAST_WARM_UP_NS (100 * NS_PER_MS)

static void add_totals(struct finding *finding, const struct jit_sum *sum)
{
	finding_add_evidence(finding,
			     SENTENCE("In all, threads waited {} for {} methods. Another {} were compiled in the "
				      "background, in {}.",
				      VALUE_TIME(sum->time_ns - sum->background_ns),
				      VALUE_COUNT(sum->count - sum->background_count),
				      VALUE_COUNT(sum->background_count), VALUE_TIME(sum->background_ns)));
	finding_set_next(finding, "jit", NULL);
}

// Frameworks also make many methods of one kind as they start, such as an accessor for each property. But they do so in
// a burst, and amid far more code that runs for the first time.
static bool is_no_warm_up(const struct jit_repeats *repeats, uint64_t foreground_ns, uint64_t duration_ns)
{
	uint64_t span_ns = repeats->last_ns - repeats->first_ns;
	if (repeats->time_ns >= foreground_ns / 2)
		return span_ns >= MIN(duration_ns / 5, NS_PER_S / 2);
	return repeats->time_ns >= foreground_ns / 5 && span_ns >= MIN(duration_ns / 2, 5 * NS_PER_S);
}

static void add_repeats(struct diagnosis *diagnosis, const struct jit_repeats *repeats, const struct jit_sum *sum,
			const struct process_work *work)
{
	const struct trace_frame *example = trace_function_at(diagnosis_scan(diagnosis)->trace, repeats->file,
							      repeats->process, repeats->address, repeats->first_ns);
	const char *what = strstr(example->function, "Regex")		? "a Regex"
			   : strstr(example->function, "lambda_method") ? "an expression"
									: "a dynamic method";
	struct finding *finding = diagnosis_add(diagnosis, work->key, repeats->time_ns,
						SENTENCE("The process compiles {} again and again, and threads wait "
							 "for the JIT. Compile it once and keep it.",
							 VALUE_TEXT(what)));
	finding->is_high = repeats->time_ns >= work->duration_ns / 100 * REPEATS_HIGH_PERCENT;
	finding->place = repeats->place;
	finding_add_evidence(finding,
			     SENTENCE("{} compilations within {} repeated an earlier one, and took {}.",
				      VALUE_COUNT(repeats->count), VALUE_TIME(repeats->last_ns - repeats->first_ns),
				      VALUE_TIME(repeats->time_ns)));
	CLEANUP(buffer_free) struct buffer name = { 0 };
	buffer_put(&name, example->function, strcspn(example->function, "("));
	finding_add_evidence(finding, SENTENCE("One of them is {}.", VALUE_TEXT(buffer_string(&name))));
	add_totals(finding, sum);
}

static void add_warm_up(struct diagnosis *diagnosis, const struct place_sum *caller, const struct jit_sum *sum,
			const struct process_work *work)
{
	struct finding *finding = diagnosis_add(diagnosis, work->key, sum->time_ns - sum->background_ns,
						VALUE_TEXT("Threads wait for the JIT as they run code for the first "
							   "time. That is normal after a start, and "
							   "ReadyToRun shortens it."));
	finding->place = caller ? caller->place : NULL;
	add_totals(finding, sum);
	if (caller)
		finding_add_evidence(finding,
				     SENTENCE("This line waited longest: {} for {} method{s}.",
					      VALUE_TIME(caller->sum.weight), VALUE_COUNT(caller->sum.samples)));
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct jit_stats *stats = inputs[0]->state;
	const struct trace_scan *scan = diagnosis_scan(diagnosis);
	const struct trace_contents *contents = trace_contents(scan->trace);
	// Each process's costliest.
	CLEANUP(freep) struct jit_repeats *repeats = xcalloc(contents->process_count + 1, sizeof(*repeats));
	const struct jit_repeats *found;
	MAP_FOR_EACH(found, &stats->repeats)
		if (found->count >= FEWEST_REPEATS && found->time_ns > repeats[found->process->index].time_ns)
			repeats[found->process->index] = *found;
	CLEANUP(place_sums_free) struct place_sums callers = place_sums_create(&stats->callers, false);
	for (size_t i = 0; i < contents->process_count; i++) {
		const struct jit_sum *sum = &stats->processes[i];
		struct process_work work = diagnosis_work(diagnosis, contents->processes[i]->key);
		uint64_t foreground_ns = sum->time_ns - sum->background_ns;
		if (repeats[i].count && repeats[i].time_ns >= work.usual_busy_ns / 100 &&
		    is_no_warm_up(&repeats[i], foreground_ns, work.duration_ns))
			add_repeats(diagnosis, &repeats[i], sum, &work);
		else if (foreground_ns >= MAX(LEAST_WARM_UP_NS, work.usual_busy_ns / 100 * WARM_UP_PERCENT))
			add_warm_up(diagnosis, place_sums_find(&callers, contents->processes[i]), sum, &work);
	}
}

const struct diagnosis_rule jit_rule = { FINDING_JIT, { { .analysis = &jit_stats_analysis } }, check };
