// The app throws so often that it costs CPU, or its exceptions end many requests.
#include "analysis/diagnosis/thread_use.h"
#include "analysis/diagnosis/throw_sites.h"
#include "base/time_units.h"

#define MIN_THROWS 20
#define MIN_RATE 5 // A second.
// A storm has one of these rates, with so much of the process's CPU time.
#define HIGH_RATE 50
#define HIGH_PERCENT 10
#define STORM_RATE 500
#define STORM_PERCENT 2
#define HIGH_FAILED_PERCENT 5 // Of the requests.
#define USUAL_THROW_NS (10 * NS_PER_US)

static void check_process(struct diagnosis *diagnosis, const struct process_throws *throws,
			  const struct process_use *process)
{
	const struct process_work *work = &process->work;
	uint64_t duration_ns = diagnosis_work_with(diagnosis, work->key, NEED_EXCEPTIONS).duration_ns;
	uint64_t rate = duration_ns ? (double)throws->count * NS_PER_S / duration_ns : 0;
	bool fails = process->failed_request_count >= MIN_THROWS &&
		     process->failed_request_weight * 100 >= process->request_weight * HIGH_FAILED_PERCENT;
	if (throws->count < MIN_THROWS || (rate < MIN_RATE && !fails))
		return;
	uint64_t cpu_ns = work->cpu_ns ? process->service_ns[CATEGORY_EXCEPTIONS] : throws->count * USUAL_THROW_NS;
	const struct throw_origin *site = &throws->commonest[0], *second = &throws->commonest[1];
	// A request that fails was all in vain.
	struct finding *finding = diagnosis_add(
		diagnosis, work->key, cpu_ns + process->failed_request_ns,
		SENTENCE("The process throws {} exceptions a second, and {} of them are {} from one place.",
			 VALUE_COUNT(rate), VALUE_SHARE(site->count, throws->count),
			 VALUE_TEXT(site->type ?: "of an unknown type")));
	finding->place = site->place;
	finding->is_high = fails || (rate >= STORM_RATE && cpu_ns >= work->cpu_ns / 100 * STORM_PERCENT) ||
			   (rate >= HIGH_RATE && work->cpu_ns && cpu_ns >= work->cpu_ns / 100 * HIGH_PERCENT);
	finding_set_next(finding, "report", "--metric", "exceptions", "--lines", NULL);

	if (process->failed_request_count)
		finding_add_evidence(finding, SENTENCE("Exceptions ended {} of {} requests.",
						       VALUE_COUNT(process->failed_request_weight),
						       VALUE_COUNT(work->request_count)));
	if (work->cpu_ns)
		finding_add_evidence(finding, SENTENCE("Throwing and catching {} exceptions took {} of its CPU time.",
						       VALUE_COUNT(throws->count), VALUE_SHARE(cpu_ns, work->cpu_ns)));
	else
		finding_add_evidence(finding,
				     SENTENCE("Without CPU samples, each of the {} throws is taken to cost {}.",
					      VALUE_COUNT(throws->count), VALUE_TIME(USUAL_THROW_NS)));
	if (second->place && second->count >= throws->count / 10)
		finding_add_evidence(finding,
				     SENTENCE("Another {} are {} in {}.", VALUE_SHARE(second->count, throws->count),
					      VALUE_TEXT(second->type ?: "thrown"),
					      VALUE_TEXT(trace_frame_title(second->place))));
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct throw_sites *sites = inputs[0]->state;
	const struct thread_use *use = inputs[1]->state;
	const struct process_throws *process;
	MAP_FOR_EACH(process, &sites->processes)
		check_process(diagnosis, process, map_get(&use->processes, process->key));
}

const struct diagnosis_rule exceptions_rule = {
	FINDING_EXCEPTIONS, { { .analysis = &throw_sites_analysis }, { .analysis = &thread_use_analysis } }, check
};
