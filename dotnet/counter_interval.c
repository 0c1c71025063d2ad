#include "dotnet/counter_interval.h"

#include <stdio.h>

#include "linux/proc.h"

#define INTERVAL_KEY "EventCounterIntervalSec="
#define POLLER_NAME ".NET Counter Po" // As the kernel cuts it.
#define SWITCHES_LABEL "\nvoluntary_ctxt_switches:"
// The thread also wakes for other timers, so one wake-up proves nothing.
#define WAKES_NEEDED 3
// In milliseconds it must fit an int. Each probe asks for less, or it would not take effect after the one before.
#define FIRST_PROBE_S 2000000
#define PROBE_STEP_S 1000

struct poller_job {
	struct job job;
	pid_t tid;     // 0 if there is no such thread, and -1 if that is not known.
	long switches; // -1 unless it sleeps.
};

static void find_poller(struct job *base)
{
	struct poller_job *job = (struct poller_job *)base;
	size_t count;
	CLEANUP(freep) pid_t *tids = proc_list_threads(base->owner, &count);
	job->tid = count ? 0 : -1;
	for (size_t i = 0; i < count && job->tid <= 0; i++) {
		CLEANUP(freep) char *path = xasprintf("task/%d/comm", tids[i]);
		CLEANUP(buffer_free) struct buffer name = { 0 };
		int rc = proc_read(base->owner, path, &name);
		if (rc == 0 && strcmp(buffer_string(&name), POLLER_NAME "\n") == 0)
			job->tid = tids[i];
		else if (rc < 0 && rc != -ENOENT && rc != -ESRCH)
			job->tid = -1;
	}
}

static void read_poller(struct job *base)
{
	struct poller_job *job = (struct poller_job *)base;
	CLEANUP(freep) char *path = xasprintf("task/%d/status", job->tid);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const char *status = proc_read(base->owner, path, &text) == 0 ? buffer_string(&text) : "";
	const char *switches = strstr(status, SWITCHES_LABEL);
	if (!switches)
		job->tid = -1;
	else if (strstr(status, "\nState:\tS"))
		job->switches = strtol(switches + strlen(SWITCHES_LABEL), NULL, 10);
}

static struct poller_job call(struct jobs *jobs, const struct counter_interval *interval, void (*run)(struct job *))
{
	struct poller_job job = { { .run = run, .owner = interval->pid }, interval->poller_tid, -1 };
	if (!jobs_call(jobs, &job.job, sizeof(job)))
		job.tid = -1;
	return job;
}

void counter_interval_init(struct counter_interval *interval, const struct provider_list *providers, struct jobs *jobs,
			   pid_t pid, bool is_starting)
{
	*interval = (struct counter_interval){ .pid = pid };
	// What the user typed is sent as it is.
	for (size_t i = 0; i < providers->count; i++)
		if (!providers->items[i].typed && strstr(providers->items[i].arguments, INTERVAL_KEY))
			interval->provider = &providers->items[i];
	if (!interval->provider)
		return;
	if (is_starting)
		interval->state = INTERVAL_DEFERRED;
	else if ((interval->poller_tid = call(jobs, interval, find_poller).tid))
		interval->state = INTERVAL_PROBING;
}

const struct provider *counter_interval_withheld(const struct counter_interval *interval)
{
	return interval->state == INTERVAL_AS_ASKED ? NULL : interval->provider;
}

bool counter_interval_wants_session(const struct counter_interval *interval)
{
	return interval->state != INTERVAL_AS_ASKED && interval->state != INTERVAL_APPS;
}

const char *counter_interval_begin_session(struct counter_interval *interval, struct jobs *jobs)
{
	if (interval->state == INTERVAL_DEFERRED) {
		interval->poller_tid = call(jobs, interval, find_poller).tid;
		interval->state = interval->poller_tid ? INTERVAL_PROBING : INTERVAL_TO_SET;
	}
	if (interval->state == INTERVAL_TO_SET)
		return interval->provider->arguments;
	struct poller_job poller = call(jobs, interval, read_poller);
	if (poller.tid < 0)
		interval->state = INTERVAL_APPS;
	if (poller.switches < 0)
		return NULL;
	interval->switches = poller.switches;
	snprintf(interval->probe_arguments, sizeof(interval->probe_arguments), INTERVAL_KEY "%u",
		 FIRST_PROBE_S - interval->wake_count * PROBE_STEP_S);
	return interval->probe_arguments;
}

void counter_interval_end_session(struct counter_interval *interval, struct jobs *jobs, bool has_started)
{
	if (has_started && interval->state == INTERVAL_TO_SET) {
		interval->state = INTERVAL_AS_ASKED;
		return;
	}
	struct poller_job poller = call(jobs, interval, read_poller);
	if (!has_started || poller.tid < 0 || poller.switches == interval->switches)
		interval->state = INTERVAL_APPS;
	else if (++interval->wake_count == WAKES_NEEDED)
		interval->state = INTERVAL_TO_SET;
}
