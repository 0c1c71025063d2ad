#include "trace/activity_scan.h"

#include "events/source.h"

struct scanned_activity {
	struct activity activity;
	bool is_visited;
	void *record;
};

struct activity_scan {
	struct trace *trace;
	const struct trace_scope *scope;
	struct activity_visitor visitor;
	struct activities *open;
	bool is_rehearsal;
	uint8_t *passed_bounds; // By the gap's index: how many of its start and its end have been passed.
	uint64_t time_ns;
};

static void end_activity(void *context, struct activity *activity, enum activity_outcome outcome)
{
	const struct activity_scan *scan = context;
	const struct scanned_activity *scanned = (struct scanned_activity *)activity;
	if (scanned->is_visited)
		scan->visitor.end(scan->visitor.context, scanned->record, outcome, scan->time_ns);
	free(activity);
}

bool trace_event_tells_of_lost_dotnet_events(struct trace *trace, const struct trace_event *event)
{
	const char *source = trace_event_text(trace, event, "Source");
	return strcmp(source, source_name(SOURCE_STREAM)) == 0 || strcmp(source, source_name(SOURCE_USER_EVENTS)) == 0;
}

static void pass_gaps(struct activity_scan *scan, const struct trace_event *event)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	for (size_t i = 0; contents->has_uncounted_gap && i < contents->gap_count; i++) {
		const struct trace_gap *gap = &contents->gaps[i];
		if (!gap->is_uncounted || !trace_gap_is_of(gap, event->thread->process))
			continue;
		uint8_t passed = (event->time_ns >= gap->from_ns) + (gap->until_ns && event->time_ns >= gap->until_ns);
		if (passed > scan->passed_bounds[i]) {
			scan->passed_bounds[i] = passed;
			activities_note_loss(scan->open);
		}
	}
}

static int feed(void *context, const struct trace_event *event)
{
	struct activity_scan *scan = context;
	struct keyed_event keyed = trace_event_keyed(event);
	enum event_role role = event->type->role;
	bool is_visited = !scan->is_rehearsal && trace_scope_has_event(scan->scope, scan->trace, event);
	scan->time_ns = event->time_ns;
	if (ACTIVITY_ROLES & ROLE_BIT(role))
		pass_gaps(scan, event);
	if (role == ROLE_ACTIVITY_START) {
		struct scanned_activity *scanned = xmalloc(sizeof(*scanned));
		scanned->is_visited = is_visited;
		scanned->record = is_visited ? scan->visitor.start(scan->visitor.context, event) : NULL;
		activities_start(scan->open, &keyed, &scanned->activity);
	} else if (role == ROLE_ACTIVITY_STOP) {
		bool is_paired = activities_stop(scan->open, &keyed);
		return is_visited ? scan->visitor.stop(scan->visitor.context, event, is_paired) : 0;
	} else if (role == ROLE_PROCESS_CREATE) {
		activities_note_new_process(scan->open, keyed.process_key);
	} else if (role == ROLE_PROCESS_EXIT && !scan->is_rehearsal) {
		activities_forget_process(scan->open, keyed.process_key);
	} else if (role == ROLE_LOST && trace_event_tells_of_lost_dotnet_events(scan->trace, event)) {
		activities_note_loss(scan->open);
	}
	return 0;
}

void activities_forget_host(struct activities *activities, const struct trace *trace, const struct trace_host *host,
			    uint64_t time_ns)
{
	const struct trace_contents *contents = trace_contents(trace);
	for (size_t i = 0; i < contents->process_count; i++)
		if (trace_process_is_cut(contents->processes[i], host, time_ns))
			activities_forget_process(activities, i);
}

static void cut(void *context, const struct trace_host *host, uint64_t time_ns)
{
	struct activity_scan *scan = context;
	scan->time_ns = time_ns;
	// A rehearsal must keep what it has learnt.
	if (!scan->is_rehearsal)
		activities_forget_host(scan->open, scan->trace, host, time_ns);
	else if (time_ns < host->stretches[host->stretch_count - 1].to_ns)
		activities_note_loss(scan->open);
}

int activity_scan_create(struct trace_scan *scan, const struct activity_visitor *visitor, struct activity_scan **ret,
			 struct error *err)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	CLEANUP(activity_scan_destroyp) struct activity_scan *created = xmalloc(sizeof(*created));
	*created = (struct activity_scan){ scan->trace,
					   scan->scope,
					   *visitor,
					   activities_create(end_activity, created),
					   .is_rehearsal = true,
					   .passed_bounds = xcalloc(contents->gap_count + 1, sizeof(uint8_t)) };
	if (contents->roles & ACTIVITY_ROLES) {
		// The runtime's own traces have a count of what was lost, but no event at its time.
		if (contents->lost_count && !trace_has_role(scan->trace, ROLE_LOST))
			activities_note_loss(created->open);
		// A pair is told by all the others of its kind, whatever the scope.
		struct trace_listener listener = { feed,
						   created,
						   ACTIVITY_ROLES | ROLE_BIT(ROLE_PROCESS_CREATE) |
							   ROLE_BIT(ROLE_PROCESS_EXIT) | ROLE_BIT(ROLE_LOST),
						   .takes_all_times = true,
						   .takes_all_threads = true,
						   .cut = cut };
		CLEANUP(trace_scan_free) struct trace_scan rehearsal = { .trace = scan->trace, .scope = scan->scope };
		trace_scan_add(&rehearsal, listener);
		int rc = trace_scan_run(&rehearsal, err);
		if (rc < 0)
			return rc;
		activities_rewind(created->open);
		created->is_rehearsal = false;
		memset(created->passed_bounds, 0, contents->gap_count);
		trace_scan_add(scan, listener);
	}
	*ret = TAKE(created);
	return 0;
}

void activity_scan_destroy(struct activity_scan *activities)
{
	if (!activities)
		return;
	activities->time_ns = trace_contents(activities->trace)->duration_ns;
	activities_destroy(activities->open);
	free(activities->passed_bounds);
	free(activities);
}
