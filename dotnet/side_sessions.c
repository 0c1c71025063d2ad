#include "dotnet/side_sessions.h"

#include <string.h>

#include "base/time_units.h"
#include "events/method_events.h"
#include "nettrace-format/schema.h"

#define EVENT_ALLOCATION_TICK 10
#define EVENT_EXCEPTION 80
#define EVENT_JITTING_STARTED 145
#define EVENT_ALLOCATION_SAMPLED 303
// Each change to the provider's sessions repeats what these do: a collection, and a list of all methods.
#define KEYWORDS_THAT_ACT UINT64_C(0x8000c0)
#define LONGEST_PAUSE_NS (10 * NS_PER_S)
#define LONGEST_WINDOW_NS (2 * NS_PER_S)
#define SHORTEST_READING_NS (50 * NS_PER_MS)
// A runtime sends its events each 100 ms, so a window that is shorter than this ends before its rate is known.
#define JUDGING_NS (200 * NS_PER_MS)
#define FRAMES_PER_WEIGHT 16
// The runtime walks all of a stack, also where it keeps only the top. This stands for some 3,000 frames.
#define CUT_STACK_WEIGHT 200

// An exception or an allocation sample costs about 20 us, a quarter of it in the recorder. A request's three events
// cost about 90 us with stacks, and half of that without.
const struct side_profile side_profiles[SIDE_COUNT] = {
	{ .name = "requests",
	  .window_ns = 300 * NS_PER_MS,
	  .brief_ns = JUDGING_NS,
	  .burst_count = 2000,
	  .full_rate = 3000,
	  .spare_rate = 15000,
	  .kept_rate = 600,
	  .windows_lack_stacks = true,
	  .has_requests = true },
	{ .name = "exceptions",
	  // With the usual keyword, the runtime would also format the name of each method that catches.
	  .providers = PROVIDER_RUNTIME ":0x200000000:2",
	  .other_keywords = 0x8000,
	  .event_ids = { EVENT_EXCEPTION },
	  .window_ns = 200 * NS_PER_MS,
	  .brief_ns = SHORTEST_READING_NS,
	  .burst_count = 2000,
	  .full_rate = 500,
	  .kept_rate = 150 },
	{ .name = "allocations",
	  .event_ids = { EVENT_ALLOCATION_TICK, EVENT_ALLOCATION_SAMPLED },
	  .window_ns = 200 * NS_PER_MS,
	  .brief_ns = SHORTEST_READING_NS,
	  .burst_count = 1500,
	  .full_rate = 300,
	  .kept_rate = 50 },
	// An await makes about eight events, which cost about 4 us each.
	{ .name = "async",
	  .window_ns = 300 * NS_PER_MS,
	  .brief_ns = SHORTEST_READING_NS,
	  .burst_count = 100000,
	  .full_rate = 25000,
	  .spare_rate = 50000,
	  .kept_rate = 8000,
	  .weighs_stacks = true,
	  .is_own_profile = true },
	// Compiling costs far more than its events. But their level would bring allocations into the main session.
	{ .name = "jit",
	  .providers = PROVIDER_RUNTIME ":0x10:5",
	  .event_ids = { EVENT_METHOD_LOAD, EVENT_JITTING_STARTED } },
};

unsigned side_event_weight(const struct side_profile *profile, size_t frame_count, bool is_cut)
{
	if (!profile->weighs_stacks)
		return 1;
	return is_cut ? CUT_STACK_WEIGHT : MAX(frame_count / FRAMES_PER_WEIGHT, 1);
}

// Two sessions would each deliver the events that both ask for, and an EventSource has only one set of arguments.
static bool overlaps(const struct provider_list *main, const struct provider_list *side, uint64_t other_keywords)
{
	for (size_t i = 0; i < side->count; i++) {
		const struct provider *wanted = &side->items[i], *known = provider_list_find(main, wanted->name);
		// Activity ids are no events.
		if (!known || (strcmp(known->name, PROVIDER_TASKS) == 0 && !known->typed))
			continue;
		if (!provider_is_built_in(known->name) || known->typed || known->keywords & KEYWORDS_THAT_ACT)
			return true;
		if (known->keywords & (wanted->keywords | other_keywords) &&
		    (known->level == EVENT_LEVEL_ALL || known->level >= wanted->level))
			return true;
		// AllocationSampled alone needs no verbose level.
		if (known->keywords & wanted->keywords & KEYWORD_ALLOCATION_SAMPLING)
			return true;
	}
	return false;
}

// While the main session keeps the activity ids on, tasks are numbered during a pause too. That dates their awaits.
static int split_off_awaits(struct provider_list *main, struct provider_list *side, unsigned *kernel_sources,
			    struct error *err)
{
	struct provider *tasks = provider_list_find(main, PROVIDER_TASKS);
	struct provider *pool = provider_list_find(main, PROVIDER_FRAMEWORK);
	if (!provider_list_has_profile(main, "async") || tasks->typed || pool->typed)
		return 0;
	tasks->keywords = KEYWORD_ACTIVITY_IDS;
	tasks->level = EVENT_LEVEL_INFORMATIONAL;
	provider_list_remove(main, pool);
	return provider_list_add_profile(side, "async", false, kernel_sources, err);
}

int side_sessions_resolve(struct provider_list *main, struct provider_list sides[SIDE_COUNT], bool joins_all,
			  bool keep_secrets, unsigned *kernel_sources, struct error *err)
{
	for (size_t i = 0; i < SIDE_COUNT; i++) {
		const struct side_profile *side = &side_profiles[i];
		int rc = 0;
		if (side->is_own_profile && !joins_all)
			rc = split_off_awaits(main, &sides[i], kernel_sources, err);
		else if (!side->is_own_profile && provider_list_has_profile(main, "triage"))
			rc = provider_list_add_profile(&sides[i], side->name, keep_secrets, kernel_sources, err);
		main->profile_bits |= sides[i].profile_bits;
		if (rc == 0 && sides[i].count && side->providers) {
			provider_list_free(&sides[i]);
			rc = provider_list_widen(&sides[i], side->providers, err);
		}
		if (rc < 0)
			return rc;
	}
	// One that joins can raise the level, and so bring in the events of a side that was looked at before.
	for (size_t turn = 0; turn < (size_t)SIDE_COUNT * SIDE_COUNT; turn++) {
		size_t i = turn % SIDE_COUNT;
		if (!sides[i].count || !(joins_all || overlaps(main, &sides[i], side_profiles[i].other_keywords)))
			continue;
		provider_list_free(&sides[i]);
		int rc = provider_list_add_profile(main, side_profiles[i].name, keep_secrets, kernel_sources, err);
		if (rc < 0)
			return rc;
	}
	return 0;
}

bool side_sessions_hide_details(const struct provider_list *main)
{
	const struct provider *runtime = provider_list_find(main, PROVIDER_RUNTIME);
	return provider_list_has_profile(main, "triage") && runtime && !runtime->typed &&
	       !provider_list_has_profile(main, "gc-collect") && !provider_list_has_profile(main, "gc-verbose") &&
	       !provider_list_has_profile(main, "dotnet-common");
}

void side_schedule_begin_window(struct side_schedule *schedule, struct side_reading reading)
{
	schedule->first = schedule->last = reading;
	schedule->random = schedule->random ?: reading.now_ns;
}

// At least 1, since the recorder's own work for an event does not shrink with the process's.
static double busy_cpus(struct side_reading from, struct side_reading to)
{
	if (!from.process_cpu_ns || to.process_cpu_ns < from.process_cpu_ns)
		return 1;
	return MAX((double)(to.process_cpu_ns - from.process_cpu_ns) / (to.now_ns - from.now_ns), 1);
}

// Pauses vary by a quarter each way, so that windows do not keep step with a rhythm of the application's.
static void plan_pause(struct side_schedule *schedule, const struct side_profile *profile, double events_per_cpu_s)
{
	schedule->random = schedule->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	double jitter = 0.75 + (double)(schedule->random >> 48) / (1 << 17);
	double kept_rate = profile->kept_rate;
	if (profile->windows_lack_stacks && schedule->is_flooded && !schedule->lacks_stacks)
		kept_rate /= 2;
	uint64_t window_ns = schedule->is_flooded
				     ? MIN(schedule->last.now_ns - schedule->first.now_ns, LONGEST_WINDOW_NS)
				     : profile->window_ns;
	double pause_ns = window_ns * (events_per_cpu_s / kept_rate - 1);
	schedule->pause_ns = MIN(MAX(pause_ns, 0), LONGEST_PAUSE_NS) * jitter;
	double affordable_ns = LONGEST_PAUSE_NS * kept_rate / MAX(events_per_cpu_s, 1);
	schedule->window_ns = MAX(MIN(affordable_ns, profile->window_ns), profile->brief_ns);
	schedule->is_flooded = true;
}

static void pause_if_allowed(struct side_schedule *schedule, const struct side_profile *profile, double rate)
{
	if (schedule->last.has_slow_requests && schedule->last.now_ns - schedule->first.now_ns < LONGEST_WINDOW_NS)
		return;
	plan_pause(schedule, profile, rate / schedule->cpus);
	schedule->wants_stop = true;
}

static uint64_t next_reading_ns(const struct side_schedule *schedule)
{
	return MAX(schedule->last.now_ns + SHORTEST_READING_NS,
		   schedule->is_flooded ? schedule->first.now_ns + schedule->window_ns : 0);
}

bool side_schedule_wants_reading(const struct side_schedule *schedule, const struct side_profile *profile,
				 uint64_t now_ns)
{
	return profile->window_ns && !schedule->wants_stop && now_ns >= next_reading_ns(schedule);
}

void side_schedule_update(struct side_schedule *schedule, const struct side_profile *profile,
			  struct side_reading reading)
{
	struct side_reading from = schedule->is_flooded ? schedule->first : schedule->last;
	uint64_t elapsed_ns = reading.now_ns - from.now_ns;
	schedule->last = reading;
	double count = reading.event_count - from.event_count, cpus = busy_cpus(from, reading);
	schedule->cpus = cpus;
	// The newest events are still in the runtime, so those that have come stand for less time than has passed.
	uint64_t since_ns = from.event_count ? from.newest_event_ns : from.now_ns;
	uint64_t covered_ns = MAX(reading.newest_event_ns - MIN(since_ns, reading.newest_event_ns), elapsed_ns / 2);
	double rate = count * NS_PER_S / covered_ns, full_rate = MAX(profile->full_rate, cpus * profile->kept_rate);
	full_rate = MAX(full_rate, reading.has_spare_cpu ? profile->spare_rate : 0);
	if (!schedule->is_flooded) {
		schedule->excess = MAX(schedule->excess + count - full_rate * elapsed_ns / NS_PER_S, 0);
		if (schedule->excess > profile->burst_count)
			pause_if_allowed(schedule, profile, rate);
	} else if (schedule->window_ns < JUDGING_NS) {
		schedule->wants_stop = schedule->awaits_count = true;
	} else if (rate > full_rate) {
		pause_if_allowed(schedule, profile, rate);
	} else {
		// The excess has to drain first, so a flood that only seemed to be over gets no second burst.
		schedule->is_flooded = false;
		schedule->excess = profile->burst_count;
		schedule->wants_stop = schedule->lacks_stacks;
		schedule->pause_ns = 0;
	}
}

void side_schedule_end_window(struct side_schedule *schedule, uint64_t now_ns)
{
	schedule->wants_stop = false;
	schedule->resume_ns = now_ns + schedule->pause_ns;
}

void side_schedule_count_window(struct side_schedule *schedule, const struct side_profile *profile,
				uint64_t event_count)
{
	if (!schedule->awaits_count)
		return;
	schedule->awaits_count = false;
	double rate = (double)event_count * NS_PER_S / (schedule->last.now_ns - schedule->first.now_ns);
	plan_pause(schedule, profile, rate / schedule->cpus);
	schedule->resume_ns = schedule->last.now_ns + schedule->pause_ns;
}

uint64_t side_schedule_due_ns(const struct side_schedule *schedule)
{
	uint64_t window_end_ns = schedule->is_flooded ? next_reading_ns(schedule) : 0;
	return MAX(window_end_ns, schedule->resume_ns);
}
