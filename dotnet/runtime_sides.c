// Runs a runtime's side sessions by their schedules, and says when each was paused.
#include "base/timespec.h"
#include "dotnet/runtime_state.h"
#include "events/request_events.h"
#include "linux/clock.h"
#include "nettrace-format/schema.h"

#define CPU_USE_PERIOD_NS (200 * NS_PER_MS)
// A runtime takes no request during a rundown, which can last seconds. So a flood is first given this long to show.
#define FIRST_VERDICT_NS (150 * NS_PER_MS)
#define FIRST_READING_NS (1200 * NS_PER_MS)
// Requests in a second of a window, on each CPU. While ASP.NET Core counts, it gives each an activity id, for 3 us.
#define MAX_COUNTED_RATE 4000

static const enum gap_kind pause_gaps[SIDE_COUNT] = { GAP_REQUESTS_SAMPLED, GAP_EXCEPTIONS_SAMPLED,
						      GAP_ALLOCATIONS_SAMPLED, GAP_AWAITS_SAMPLED };

struct cpu_use_job {
	struct job job;
	struct cpu_use use;
};

static void read_cpu_use(struct job *job)
{
	((struct cpu_use_job *)job)->use = cpu_use_read(job->owner);
}

// It looks only while the answer matters.
static bool has_spare_cpu(struct dotnet_runtime *runtime, size_t side, uint64_t now_ns)
{
	struct runtime_side *state = &runtime->sides[side];
	if (side_profiles[side].spare_rate &&
	    (!state->cpu_use_ns || state->schedule.excess > 0 || state->schedule.is_flooded) &&
	    now_ns >= state->cpu_use_ns + CPU_USE_PERIOD_NS) {
		struct cpu_use_job job = { .job = { .run = read_cpu_use, .owner = runtime->process.pid } };
		struct cpu_use use =
			jobs_call(runtime->shared->jobs, &job.job, sizeof(job)) ? job.use : (struct cpu_use){ 0 };
		state->has_spare_cpu = cpu_use_has_spare(state->cpu_use, use);
		state->cpu_use = use;
		state->cpu_use_ns = now_ns;
	}
	return state->has_spare_cpu;
}

static struct side_reading read_side(struct dotnet_runtime *runtime, size_t side, uint64_t now_ns)
{
	const struct dotnet_stream *stream = runtime->sessions[SESSION_FIRST_SIDE + side].stream;
	struct stream_progress progress = stream_progress(stream);
	struct side_reading reading = { now_ns, progress.event_count, .newest_event_ns = progress.newest_event_ns,
					.has_slow_requests = stream_has_slow_requests(stream),
					.has_spare_cpu = has_spare_cpu(runtime, side, now_ns) };
	clockid_t clock;
	if (clock_getcpuclockid(runtime->process.pid, &clock) == 0)
		reading.process_cpu_ns = read_clock_ns(clock);
	return reading;
}

// One gap lasts from the first pause of a flood to the end of its last.
static void report_pause(struct dotnet_runtime *runtime, size_t side, uint64_t now_ns, bool is_paused)
{
	struct dotnet_queue *queue = runtime->shared->queue;
	struct runtime_side *state = &runtime->sides[side];
	queue_put_pause(queue, runtime->process.pid,
			&(struct side_pause){ now_ns, side_profiles[side].name, is_paused });
	state->is_paused = is_paused;
	if (is_paused && !state->flood_ns && state->schedule.is_flooded) {
		state->flood_ns = now_ns;
		runtime_gaps_add_interval(queue, pause_gaps[side], &runtime->process, now_ns, 0);
	}
}

static void report_flood_end(struct dotnet_runtime *runtime, size_t side, uint64_t now_ns)
{
	struct runtime_side *state = &runtime->sides[side];
	if (!state->flood_ns || state->schedule.is_flooded || state->schedule.wants_stop)
		return;
	runtime_gaps_add_interval(runtime->shared->queue, pause_gaps[side], &runtime->process, state->flood_ns, now_ns);
	state->flood_ns = 0;
}

void runtime_begin_side_window(struct dotnet_runtime *runtime, size_t side)
{
	uint64_t now_ns = clock_now_ns();
	side_schedule_begin_window(&runtime->sides[side].schedule, read_side(runtime, side, now_ns));
	if (!runtime->sides[side].is_paused) {
		if (runtime->has_corelib && !runtime->held && !runtime->settled)
			runtime->rundown_ns = now_ns + FIRST_VERDICT_NS;
		return;
	}
	// A session starts one provider after the other. Readers take the window for whole, so it holds nothing else.
	stream_keep_from(runtime->sessions[SESSION_FIRST_SIDE + side].stream, now_ns);
	report_pause(runtime, side, now_ns, false);
}

static void plan_totals(struct dotnet_runtime *runtime, size_t side, uint64_t now_ns)
{
	const struct side_schedule *schedule = &runtime->sides[side].schedule;
	// Two sessions would each deliver the counters.
	if (!schedule->is_flooded || provider_list_find(runtime->shared->settings->providers, PROVIDER_HOSTING))
		return;
	// A backlog from the window has gone by a third of the pause. But a short recording needs a reading too.
	if (runtime->totals.provider)
		runtime->totals_session.start_ns = now_ns + schedule->pause_ns / 3;
	else
		counter_interval_init(&runtime->totals, &session_totals, runtime->shared->jobs, runtime->process.pid,
				      false);
	double rate = stream_progress(runtime->sessions[SESSION_FIRST_SIDE + side].stream).request_rate;
	runtime->totals_session.is_brief = rate > MAX_COUNTED_RATE * schedule->cpus;
	runtime->wants[SESSION_TOTALS] = true;
}

void runtime_begin_totals(struct dotnet_runtime *runtime)
{
	runtime->totals_session.reading_ns = clock_now_ns() + FIRST_READING_NS;
}

// Counters that the application has on anyway cost nothing more.
bool runtime_has_enough_totals(const struct dotnet_runtime *runtime, uint64_t now_ns)
{
	return runtime->totals_session.is_brief && runtime->totals.state == INTERVAL_AS_ASKED &&
	       now_ns >= runtime->totals_session.reading_ns;
}

void runtime_end_side_window(struct dotnet_runtime *runtime, size_t side)
{
	uint64_t now_ns = clock_now_ns();
	side_schedule_end_window(&runtime->sides[side].schedule, now_ns);
	stream_keep_until(runtime->sessions[SESSION_FIRST_SIDE + side].stream, now_ns);
	report_pause(runtime, side, now_ns, true);
	if (provider_list_find(&runtime->shared->settings->sides[side], PROVIDER_RUNTIME))
		runtime->wants[SESSION_REFRESH] = true;
	if (side_profiles[side].has_requests)
		plan_totals(runtime, side, now_ns);
}

void runtime_count_side_window(struct dotnet_runtime *runtime, size_t side)
{
	side_schedule_count_window(&runtime->sides[side].schedule, &side_profiles[side],
				   stream_progress(runtime->sessions[SESSION_FIRST_SIDE + side].stream).event_count);
}

void runtime_update_sides(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		struct side_schedule *schedule = &runtime->sides[side].schedule;
		if (runtime->sessions[SESSION_FIRST_SIDE + side].state != SESSION_RUNNING)
			continue;
		if (side_schedule_wants_reading(schedule, &side_profiles[side], now_ns))
			side_schedule_update(schedule, &side_profiles[side], read_side(runtime, side, now_ns));
		report_flood_end(runtime, side, now_ns);
	}
}

uint64_t runtime_sides_due_ns(const struct dotnet_runtime *runtime)
{
	uint64_t due_ns = UINT64_MAX;
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		uint64_t own_ns = side_schedule_due_ns(&runtime->sides[side].schedule);
		if (own_ns > runtime->advanced_ns)
			due_ns = MIN(due_ns, own_ns);
	}
	return due_ns;
}
