// A rule of `diagnose`: it reads the results of analyses, and gives findings of one kind. Each is one file that defines
// `const struct diagnosis_rule NAME_rule`, and one line in rules.c. A rule parses no events.
//
// All findings are ranked in one currency: the time that requests or threads lost within the scope, added up over them.
// Ten threads that each wait a second for a lock lose ten seconds.
#pragma once
#include "analysis/analysis.h"
#include "analysis/place_sums.h"
#include "trace/needs.h"

#define MAX_RULE_INPUTS 6

enum finding_kind {
	FINDING_CPU,
	FINDING_CPU_THROTTLED,
	FINDING_CPU_STARVED,
	FINDING_GC,
	FINDING_LARGE_OBJECTS,
	FINDING_EXCEPTIONS,
	FINDING_LOCK,
	FINDING_DEADLOCK,
	FINDING_THREAD_POOL,
	FINDING_AWAIT,
	FINDING_DEPENDENCY,
	FINDING_MANY_CALLS,
	FINDING_DISK,
	FINDING_JIT,
	FINDING_LEAK,
	FINDING_NATIVE_LEAK,
	FINDING_KIND_COUNT,
};

#define FINDING_BIT(kind) (1u << (kind))

// "cpu-throttled"
const char *finding_kind_name(enum finding_kind kind);

// What a rule is given, and adds to.
struct diagnosis;

struct rule_input {
	const struct analysis *analysis; // It need not be a verb.
	// Sets its parameters; may be NULL. Rules that name the same analysis and function share one question.
	void (*prepare)(struct question *question);
	// Otherwise the rule is not checked if the analysis fails with -ENODATA, whose message becomes the reason.
	bool is_optional;
};

struct diagnosis_rule {
	enum finding_kind kind;
	struct rule_input inputs[MAX_RULE_INPUTS];
	// After the scan. `inputs` has the answered question of each input, or NULL for an optional one that failed.
	void (*check)(struct diagnosis *diagnosis, const struct question *const *inputs);
};

// It ends with NULL.
extern const struct diagnosis_rule *const diagnosis_rules[];

// What a process did within the scope: the measure for a rule's thresholds.
struct process_work {
	uint64_t key; // See process_key.
	const char *name;
	uint64_t duration_ns; // Of the scope, as far as the process was recorded.
	uint64_t cpu_ns;
	uint64_t request_count;
	uint64_t request_ns; // From start to end, added up.
	// The larger of the requests' time and the time in which its threads were not idle.
	uint64_t busy_ns;
	// The same for thresholds. It has a cap, so that the queue behind one trouble does not dwarf another.
	uint64_t usual_busy_ns;
	struct trace_pod pod;
};

// It has zeros for a process of which nothing is known.
struct process_work diagnosis_work(const struct diagnosis *diagnosis, uint64_t key);
// The same, but its duration is that of the files that recorded any of `needs`.
struct process_work diagnosis_work_with(const struct diagnosis *diagnosis, uint64_t key, unsigned needs);
// The time lost when the whole process stands still for so long, as in a collection: that for each request or thread
// that was at work.
uint64_t diagnosis_stall_ns(const struct diagnosis *diagnosis, uint64_t key, uint64_t stall_ns);
const struct trace_scan *diagnosis_scan(const struct diagnosis *diagnosis);

// A rule sets the members above the place, and the others through the functions below.
struct finding {
	enum finding_kind kind;
	uint64_t key;
	uint64_t lost_ns;
	uint64_t grown_bytes; // A leak loses no time. It is measured by this, and follows the findings that lose some.
	// No healthy service shows this, however busy it is. The ranking still lowers a finding whose loss is slight.
	bool is_high;
	// The FINDING_BITs of the kinds, in the same process, that this one can cause, and that can cause it. They
	// start as is usual for the kind (ranking.c). Change them where the evidence says more.
	uint32_t causes, caused_by;
	bool is_beyond_stalls; // It would be there with CPUs to spare and no collector, as a lock whose holder sleeps.
	bool is_failure;       // Work fails, so it can be high however little time is lost.

	const struct trace_frame *place; // Or NULL.
	struct result words;		 // Its summary and its evidence.
	struct buffer next;		 // Words, each with its final zero.
	const char *next_profile;	 // In their place: the profile to record.
	struct finding *cause;		 // What the ranking takes it to be a symptom of, or NULL.
	uint64_t weight_ns;		 // Its loss and that of its symptoms.
};

// Adds a finding of the rule's kind. The summary is one or two plain sentences on what is wrong; the process, the loss
// and the place are shown beside it.
struct finding *diagnosis_add(struct diagnosis *diagnosis, uint64_t key, uint64_t lost_ns, struct result_value summary);
// A whole sentence with figures. The closing summary of a recording shows the first two.
void finding_add_evidence(struct finding *finding, struct result_value sentence);
// The verb and options that show more, as words: finding_set_next(finding, "report", "-m", "alloc", "--lines", NULL).
// The ranking adds the file, the process and the scope, and quotes the words for a shell.
__attribute__((sentinel)) void finding_set_next(struct finding *finding, const char *verb, ...);
// For what only another recording can show. The name is borrowed.
void finding_set_next_recording(struct finding *finding, const char *profile);

// Whether the scope's processes were recorded with any of these trace_needs. If not, the rule is not checked.
bool diagnosis_require(struct diagnosis *diagnosis, unsigned needs);
// Says that the rule could not tell, with the cause and the remedy in whole sentences.
void diagnosis_not_checked(struct diagnosis *diagnosis, struct result_value reason);
// The same for a rule whose events --profile triage does not record. The texts are borrowed.
void diagnosis_needs_profile(struct diagnosis *diagnosis, const char *reason, const char *profile);
