// A cause is weighed with its symptoms, and they follow all causes: a reader with two troubles must see both before the
// many consequences of the first.
#include "analysis/diagnosis/ranking.h"

#define MAX_FINDINGS 100
#define MIN_HIGH_PERCENT 1 // Of the scope's time.
// A finding explains the CPU time of its function, and a stall the collections that it draws out, up to this many times
// its own loss. Any other wait that lost more than a stall has a cause of its own.
#define MAX_LENGTHENING 4

#define KIND(name) FINDING_BIT(FINDING_##name)
#define WAITING_KINDS (KIND(LOCK) | KIND(THREAD_POOL) | KIND(AWAIT) | KIND(DISK))
#define STALLING_KINDS (KIND(CPU_THROTTLED) | KIND(CPU_STARVED) | KIND(GC) | KIND(LARGE_OBJECTS))

uint32_t usual_symptoms(enum finding_kind kind)
{
	static const uint32_t symptoms[FINDING_KIND_COUNT] = {
		[FINDING_CPU_THROTTLED] = WAITING_KINDS | KIND(CPU_STARVED) | KIND(GC) | KIND(JIT),
		// The rule `dependency` takes the other stalls off each call itself.
		[FINDING_CPU_STARVED] = WAITING_KINDS | KIND(DEPENDENCY) | KIND(GC) | KIND(JIT),
		[FINDING_GC] = WAITING_KINDS,
		[FINDING_LARGE_OBJECTS] = WAITING_KINDS | KIND(GC),
		[FINDING_DEADLOCK] = KIND(LOCK),
	};
	return symptoms[kind];
}

static bool share_function(const struct finding *a, const struct finding *b)
{
	return a->place && b->place && trace_frame_joined(a->place) == trace_frame_joined(b->place);
}

// By what the symptom's rule has seen, or by their place.
static bool surely_explains(const struct finding *cause, const struct finding *symptom)
{
	bool is_as_high = cause->is_high >= symptom->is_high;
	// Allocating, throwing, spinning and compiling all take CPU at their line, and say better what is wrong there.
	if (symptom->kind == FINDING_CPU)
		return share_function(cause, symptom) && cause->kind != FINDING_CPU_THROTTLED &&
		       cause->kind != FINDING_CPU_STARVED &&
		       cause->lost_ns >= symptom->lost_ns / (is_as_high ? MAX_LENGTHENING : 1);
	// The reply to a call that threads block on waits in the pool's queue.
	if (symptom->kind == FINDING_DEPENDENCY && cause->kind == FINDING_THREAD_POOL && share_function(cause, symptom))
		return is_as_high;
	return is_as_high && symptom->caused_by & FINDING_BIT(cause->kind);
}

static bool usually_explains(const struct finding *cause, const struct finding *symptom)
{
	bool is_stalling = FINDING_BIT(cause->kind) & STALLING_KINDS;
	bool delays_replies = is_stalling || cause->kind == FINDING_CPU;
	uint32_t kinds = cause->causes | (delays_replies && !symptom->is_high ? KIND(DEPENDENCY) : 0);
	if (!cause->is_high || !(kinds & FINDING_BIT(symptom->kind)))
		return false;
	unsigned lengthening = symptom->kind == FINDING_GC ? MAX_LENGTHENING : 1;
	return !is_stalling || (!symptom->is_beyond_stalls && symptom->lost_ns / lengthening <= cause->lost_ns);
}

static bool descends_from(const struct finding *finding, const struct finding *ancestor)
{
	while (finding && finding != ancestor)
		finding = finding->cause;
	return finding;
}

// The findings are sorted, so the largest cause gets each symptom, and of two that explain each other the larger is the
// cause.
static void find_causes(struct finding **findings, size_t count,
			bool (*explains)(const struct finding *, const struct finding *))
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < count; j++) {
			struct finding *cause = findings[i], *symptom = findings[j];
			if (!symptom->cause && cause->key == symptom->key && cause->kind != symptom->kind &&
			    explains(cause, symptom) && !descends_from(cause, symptom))
				symptom->cause = cause;
		}
	}
}

static unsigned count_causes(const struct finding *finding)
{
	unsigned count = 0;
	while ((finding = finding->cause))
		count++;
	return count;
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = *(struct finding *const *)left, *b = *(struct finding *const *)right;
	if (a->is_high != b->is_high)
		return b->is_high - a->is_high;
	if (!a->cause != !b->cause)
		return !b->cause - !a->cause;
	if (a->weight_ns != b->weight_ns)
		return a->weight_ns > b->weight_ns ? -1 : 1;
	if (a->grown_bytes != b->grown_bytes)
		return a->grown_bytes > b->grown_bytes ? -1 : 1;
	return (int)count_causes(a) - (int)count_causes(b) ?: (int)a->kind - (int)b->kind ?: (a->key > b->key) - (a->key < b->key);
}

void diagnosis_rank(struct diagnosis *diagnosis)
{
	struct finding **findings = diagnosis->findings;
	size_t count = diagnosis->finding_count;
	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		uint64_t duration_ns = diagnosis_work(diagnosis, findings[i]->key).duration_ns
					       ?: trace_scope_recorded_ns(diagnosis->scan->scope);
		findings[i]->is_high &= findings[i]->grown_bytes || findings[i]->is_failure ||
					findings[i]->lost_ns >= duration_ns / 100 * MIN_HIGH_PERCENT;
		// Beside a .NET service, other programs are meant to compute, and starve each other too.
		const struct process_use *process = map_get(&diagnosis->use->processes, findings[i]->key);
		if (diagnosis->use->has_managed_process && process && process->work.cpu_ns && !process->is_managed)
			findings[i]->is_high = false;
		findings[i]->weight_ns = findings[i]->lost_ns;
	}
	qsort(findings, count, sizeof(*findings), compare_findings);
	count = diagnosis_keep_first(diagnosis, MAX_FINDINGS);

	find_causes(findings, count, surely_explains);
	find_causes(findings, count, usually_explains);
	for (size_t i = 0; i < count; i++) {
		for (struct finding *cause = findings[i]->cause; cause; cause = cause->cause) {
			cause->weight_ns += MIN(findings[i]->lost_ns, UINT64_MAX - cause->weight_ns);
			cause->is_high |= findings[i]->is_high;
		}
	}
	qsort(findings, count, sizeof(*findings), compare_findings);
}
