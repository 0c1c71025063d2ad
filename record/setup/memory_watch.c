#include "record/setup/memory_watch.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "linux/clock.h"
#include "record/setup/memory_plan.h"
#include "record/sinks/trace_sink.h"

#define STOP_MEMORY_RAN_OUT "the cgroup's memory ran out"
#define STOP_MEMORY_FILLED "the trace filled its share of the cgroup's memory"
#define MB ((size_t)1 << 20)
#define MIN_INTERVAL_NS (20 * NS_PER_MS)
#define MAX_INTERVAL_NS NS_PER_S
#define BYTES_PER_NS 2 // The fastest that a group is expected to fill.
#define TRIM_INTERVAL_NS (500 * NS_PER_MS)
#define NEIGHBOUR_SIZE (16 * MB)     // Others that use this much are an application, and not only a shell.
#define OWN_MAPPING_SIZE (100 << 10) // Below a chunk of the flight recorder's ring.

struct memory_watch {
	struct memory_groups groups; // The thread's, once it runs.
	bool awaits_oom;
	size_t first_budget; // SIZE_MAX without a limit.
	size_t file_share;   // 0 if the output is on a disk.
	bool caps_output;    // It is less than --max-size.
	uint64_t reported_ns;
	size_t reported_budget; // As it was at the first shortfall, so that a gap does not become several.

	pthread_t thread;
	bool has_thread;
	sem_t ending;
	_Atomic size_t budget, kernel_size, file_size;
	atomic_bool ran_out;
	bool has_volunteered;
	uint64_t trimmed_ns;
};

// What the groups allow at one moment.
struct memory_survey {
	struct own_memory own;
	size_t budget;
	const struct memory_group *tightest; // The one that sets the budget.
	size_t least_free;
	bool is_critical;
};

static struct memory_survey take_survey(struct memory_watch *watch)
{
	struct memory_survey survey = {
		.own = { memory_resident_size(), memory_ring_size(), watch->kernel_size, watch->file_size },
		.budget = SIZE_MAX,
		.least_free = SIZE_MAX,
	};
	for (size_t i = 0; i < watch->groups.count; i++) {
		struct memory_group *group = &watch->groups.items[i];
		memory_group_update(group);
		size_t budget = memory_budget_in(group, &survey.own);
		if (budget < survey.budget) {
			survey.budget = budget;
			survey.tightest = group;
		}
		survey.least_free = MIN(survey.least_free, memory_group_free_size(group));
		survey.is_critical |= memory_is_critical(group, &survey.own);
	}
	return survey;
}

int memory_watch_create(bool awaits_oom, struct memory_watch **ret, struct error *err)
{
	struct memory_watch *watch = xmalloc(sizeof(*watch));
	*watch = (struct memory_watch){ .groups = memory_groups_find(0),
					.awaits_oom = awaits_oom,
					.first_budget = SIZE_MAX };
	sem_init(&watch->ending, 0, 0);
	struct memory_survey survey = watch->groups.count ? take_survey(watch) : (struct memory_survey){ 0 };
	if (survey.tightest && survey.budget < MIN_MEMORY_BUDGET) {
		size_t limit = survey.tightest->limit, others = memory_used_by_others(survey.tightest, &survey.own);
		error_say(err, ERROR_MACHINE, -ENOMEM,
			  "the cgroup's memory limit of %zu MB has %zu MB free, and recording needs %zu MB", limit / MB,
			  (limit - MIN(limit, others)) / MB, MIN_FREE_MEMORY / MB);
		error_advise(err,
			     "Raise the limit of %s, or record from outside it: from the host or another container.",
			     survey.tightest->folder);
		memory_watch_destroy(watch);
		return -ENOMEM;
	}
	if (survey.tightest)
		watch->first_budget = survey.budget;
	*ret = watch;
	return 0;
}

void memory_watch_destroy(struct memory_watch *watch)
{
	if (!watch)
		return;
	if (watch->has_thread) {
		sem_post(&watch->ending);
		pthread_join(watch->thread, NULL);
	}
	memory_budget_lift();
	sem_destroy(&watch->ending);
	memory_groups_free(&watch->groups);
	free(watch);
}

static bool is_in_memory(const char *path)
{
	CLEANUP(freep) char *copy = xstrdup(strcmp(path, "-") == 0 ? "/proc/self/fd/1" : path);
	struct stat status;
	bool exists = stat(copy, &status) == 0;
	struct statfs system;
	return (!exists || S_ISREG(status.st_mode)) && statfs(exists ? copy : dirname(copy), &system) == 0 &&
	       (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

uint64_t memory_watch_add_output(struct memory_watch *watch, const char *path, uint64_t max_size)
{
	if (!watch->groups.count || !is_in_memory(path))
		return max_size;
	size_t share = memory_file_share(watch->first_budget);
	watch->caps_output = !max_size || share < max_size;
	return watch->file_share = watch->caps_output ? share : max_size;
}

size_t memory_watch_usual_kernel_share(const struct memory_watch *watch)
{
	return watch->groups.count ? memory_usual_kernel_share(watch->first_budget - watch->file_share) : SIZE_MAX;
}

size_t memory_watch_largest_kernel_share(const struct memory_watch *watch)
{
	return watch->groups.count ? memory_largest_kernel_share(watch->first_budget - watch->file_share) : SIZE_MAX;
}

void memory_watch_set_kernel_size(struct memory_watch *watch, size_t size)
{
	watch->kernel_size = size;
}

// At the limit the kernel kills the largest process, which is the application. This has it take the recorder instead.
static void volunteer_for_oom_killer(void)
{
	CLEANUP(closep) int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	if (fd >= 0)
		(void)!file_write_all(fd, "1000", 4);
}

// Returns the time until it must be called again.
static uint64_t adjust(struct memory_watch *watch)
{
	struct memory_survey survey = take_survey(watch);
	struct memory_plan plan = memory_plan_make(survey.budget, watch->file_share, &survey.own);
	memory_budget_divide(&plan);
	watch->budget = survey.budget;

	size_t held = survey.own.resident + survey.own.kernel + watch->file_share;
	uint64_t now_ns = clock_now_ns();
	if (held > survey.budget / 4 * 3 && now_ns > watch->trimmed_ns + TRIM_INTERVAL_NS) {
		watch->trimmed_ns = now_ns;
		malloc_trim(0);
	}
	// Tables cannot be given back, so a budget that others have shrunk is not held against the recorder.
	if (held / 9 > MAX(survey.budget, watch->first_budget) / 8 || (survey.is_critical && !watch->awaits_oom))
		watch->ran_out = true;
	if (!watch->has_volunteered && !watch->awaits_oom && memory_share_is_cut(MEMORY_DOTNET_QUEUE) &&
	    memory_used_by_others(survey.tightest, &survey.own) > NEIGHBOUR_SIZE) {
		watch->has_volunteered = true;
		volunteer_for_oom_killer();
	}
	return MAX(MIN_INTERVAL_NS, MIN(survey.least_free / BYTES_PER_NS, MAX_INTERVAL_NS));
}

// On a thread of its own, because reading a group's figures can wait for the kernel's locks, and a round can be long.
static void *follow_groups(void *argument)
{
	struct memory_watch *watch = argument;
	pthread_setname_np(pthread_self(), "rec-trace mem");
	for (uint64_t interval_ns = MIN_INTERVAL_NS;; interval_ns = adjust(watch)) {
		struct timespec due = clock_deadline(interval_ns);
		if (sem_timedwait(&watch->ending, &due) == 0)
			return NULL;
	}
}

int memory_watch_start(struct memory_watch *watch, struct error *err)
{
	if (!watch->groups.count)
		return 0;
	adjust(watch);
	if (memory_share_is_cut(MEMORY_DOTNET_QUEUE)) {
		// Each buffer gets a mapping of its own. It then grows without a copy, is charged only for the pages
		// that it fills, and leaves no hole in the heap.
		mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_SIZE);
		prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	}
	int rc = -pthread_create(&watch->thread, NULL, follow_groups, watch);
	watch->has_thread = rc == 0;
	return rc < 0 ? error_set(err, rc, "cannot start a thread to watch the cgroup's memory") : 0;
}

const char *memory_watch_report(struct memory_watch *watch, uint64_t output_size, uint64_t now_ns, struct gaps *gaps)
{
	static const struct {
		unsigned uses;
		enum gap_kind kind;
	} effects[] = {
		{ 1U << MEMORY_DOTNET_QUEUE | 1U << MEMORY_BACKLOG | 1U << MEMORY_DUMPING_RING,
		  GAP_MEMORY_DROPPED_EVENTS },
		{ 1U << MEMORY_MERGE, GAP_MEMORY_HURRIED_EVENTS },
		{ 1U << MEMORY_WAITING_STACKS | 1U << MEMORY_HELD_STACKS | 1U << MEMORY_MAPPINGS,
		  GAP_MEMORY_CUT_STACKS },
		{ 1U << MEMORY_STREAM, GAP_MEMORY_LACKED_FOR_STREAM },
		{ 1U << MEMORY_GENERATED_NAMES | 1U << MEMORY_IL_MAPS | 1U << MEMORY_LINES,
		  GAP_MEMORY_LACKED_FOR_NAMES },
		{ 1U << MEMORY_RING, GAP_MEMORY_SHORTENED_RING },
	};
	if (!watch->groups.count)
		return NULL;
	unsigned shortfalls = memory_take_shortfalls();
	if (shortfalls && !watch->reported_budget)
		watch->reported_budget = watch->budget;
	for (size_t i = 0; shortfalls && i < ARRAY_SIZE(effects); i++) {
		if (!(shortfalls & effects[i].uses))
			continue;
		struct gap gap = { .kind = effects[i].kind, .bytes = watch->reported_budget };
		if (strstr(gap_kinds[gap.kind].words, "{when}")) { // The others last.
			gap.from_ns = watch->reported_ns;
			gap.until_ns = now_ns;
		}
		gaps_add(gaps, &gap);
	}
	watch->reported_ns = now_ns;
	if (watch->file_share)
		watch->file_size = output_size;
	// A flight recorder still has its last dump to write.
	if (watch->file_share && memory_ring_size() && output_size > watch->file_share / 8 * 7)
		return STOP_MEMORY_FILLED;
	return watch->ran_out ? STOP_MEMORY_RAN_OUT : NULL;
}

const char *memory_watch_explain_stop(const struct memory_watch *watch, const char *reason, struct gaps *gaps)
{
	if (watch->caps_output && strcmp(reason, STOP_MAX_SIZE) == 0)
		reason = STOP_MEMORY_FILLED;
	if (strcmp(reason, STOP_MEMORY_RAN_OUT) == 0)
		gaps_add(gaps, &(struct gap){ .kind = GAP_MEMORY_RAN_OUT });
	else if (strcmp(reason, STOP_MEMORY_FILLED) == 0)
		gaps_add(gaps, &(struct gap){ .kind = GAP_MEMORY_FILLED_BY_TRACE, .bytes = watch->file_share });
	return reason;
}
