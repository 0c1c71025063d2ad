#include "trace/route_estimate.h"

#include "trace/sampling.h"
#include "trace/scan.h"

#define MAX_APP_FRAMES 32
#define MAX_TALLIES 1000000
// A thread's events within 16 ms are picked together, which keeps most starts with their stops.
#define SLICE_BITS 24

// The events of one piece of code in the windows.
struct route_tally {
	uint64_t selected_count, owned_count, unowned_count;
	uint64_t oldest_request_ns; // The greatest age of a request at one of its events.
	uint64_t latest_unowned_ns; // The furthest into a window that an event had no request.
};

struct route_estimate {
	struct trace *trace;
	const bool *has_request;
	uint64_t *first_request_ns; // By process index; UINT64_MAX if it has no pause.
	struct map tallies;	    // By key.
};

// An event's code, from the general to the particular: each of the app's functions from the root, and then the kind of
// event in its innermost method. The framework's frames between them change when requests are traced.
struct code_keys {
	uint64_t items[MAX_APP_FRAMES + 1];
	size_t count;
	bool is_in_app;
};

static struct code_keys keys_of(struct trace *trace, const struct trace_event *event)
{
	const struct trace_frame *innermost = NULL, *ring[MAX_APP_FRAMES];
	size_t app_count = 0;
	for (const struct trace_stack *node = trace_stack_of(trace, event); node; node = node->caller) {
		if (!innermost && node->frame->kind == FRAME_MANAGED)
			innermost = node->frame;
		if (node->frame->is_app_code)
			ring[app_count++ % MAX_APP_FRAMES] = node->frame;
	}
	struct code_keys keys = { .is_in_app = app_count };
	uint64_t key = event->thread->process->index;
	for (; app_count && keys.count < MAX_APP_FRAMES; app_count--)
		key = keys.items[keys.count++] = hash_pair(key, ring[(app_count - 1) % MAX_APP_FRAMES]->index);
	key = hash_pair(key, ~(uint64_t)event->type->index);
	if (!keys.is_in_app)
		keys.items[keys.count++] = key;
	keys.items[keys.count++] = hash_pair(key, innermost ? innermost->index : UINT64_MAX);
	return keys;
}

// False if the event lies in a pause. Otherwise it gives the time since its window began.
static bool find_window(const struct route_estimate *estimate, const struct trace_event *event, uint64_t *ret_ns)
{
	const struct trace_process *process = event->thread->process;
	size_t count;
	const struct sampling_pause *pauses = trace_sampling_pauses(estimate->trace, NEED_REQUESTS, process, &count);
	const struct sampling_pause *next =
		trace_sampling_next_pause(estimate->trace, NEED_REQUESTS, process, event->time_ns) ?: pauses + count;
	*ret_ns = event->time_ns - (next > pauses ? next[-1].until_ns : estimate->first_request_ns[process->index]);
	return next == pauses + count || event->time_ns < next->from_ns;
}

static bool is_sampled(const struct route_estimate *estimate, const struct trace_event *event)
{
	return event->time_ns >= estimate->first_request_ns[event->thread->process->index] &&
	       !event->type->is_bookkeeping;
}

static int tally_event(void *context, const struct trace_event *event)
{
	struct route_estimate *estimate = context;
	uint64_t in_window_ns;
	if (!is_sampled(estimate, event) || !find_window(estimate, event, &in_window_ns))
		return 0;
	const struct trace_request *request = trace_request_of(estimate->trace, event);
	struct code_keys keys = keys_of(estimate->trace, event);
	// The events of requests and calls themselves are absent from the pauses, so they must not outweigh the rest.
	size_t first = ROLE_BIT(event->type->role) & (ROLE_BIT(ROLE_ACTIVITY_START) | ROLE_BIT(ROLE_ACTIVITY_STOP))
			       ? keys.count - 1
			       : 0;
	for (size_t i = first; i < keys.count && estimate->tallies.count < MAX_TALLIES; i++) {
		struct route_tally *tally = map_find_or_add(&estimate->tallies, keys.items[i], sizeof(*tally));
		if (request) {
			tally->owned_count++;
			tally->selected_count += estimate->has_request[request->index];
			tally->oldest_request_ns = MAX(tally->oldest_request_ns, event->time_ns - request->start_ns);
		} else {
			tally->unowned_count++;
			tally->latest_unowned_ns = MAX(tally->latest_unowned_ns, in_window_ns);
		}
	}
	return 0;
}

int route_estimate_create(const struct trace_scope *scope, struct trace *trace, struct route_estimate **ret,
			  struct error *err)
{
	const struct trace_contents *contents = trace_contents(trace);
	const struct trace_requests *requests = trace_requests(trace);
	struct route_estimate *estimate = xmalloc(sizeof(*estimate));
	*estimate = (struct route_estimate){ trace, scope->has_request,
					     .first_request_ns = xcalloc(contents->process_count, sizeof(uint64_t)) };
	memset(estimate->first_request_ns, 0xff, contents->process_count * sizeof(uint64_t));
	bool has_pause = false;
	for (size_t i = requests->count; i--;) {
		const struct trace_request *request = &requests->items[i];
		if (request->began_before ||
		    !trace_sampling_next_pause(trace, NEED_REQUESTS, request->route->process, 0))
			continue;
		estimate->first_request_ns[request->route->process->index] = request->start_ns;
		has_pause |= scope->has_request[i];
	}
	const struct trace_scope all_times = { .to_ns = UINT64_MAX, .has_thread = scope->has_thread };
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = trace, .scope = &all_times };
	trace_scan_add(&scan, (struct trace_listener){ tally_event, estimate, .takes_file_order = true });
	int rc = has_pause ? trace_scan_run(&scan, err) : 0;
	if (rc < 0 || !has_pause)
		route_estimate_destroy(TAKE(estimate));
	*ret = estimate;
	return rc;
}

void route_estimate_destroy(struct route_estimate *estimate)
{
	if (!estimate)
		return;
	map_free_with_values(&estimate->tallies);
	free(estimate->first_request_ns);
	free(estimate);
}

bool route_estimate_picks(const struct route_estimate *estimate, const struct trace_event *event)
{
	if (!is_sampled(estimate, event))
		return false;
	if (event->type->role == ROLE_WAIT) // It only describes the switch that follows, which has the stack.
		return true;
	struct code_keys keys = keys_of(estimate->trace, event);
	const struct route_tally *tally = NULL;
	for (size_t i = keys.count; i-- && !tally;)
		tally = map_get(&estimate->tallies, keys.items[i]);
	if (!tally)
		return false;
	// A window begins with requests from the pause, whose events lack a request too. Those explain all such events
	// in the app's code if these come no later than its requests grow old.
	bool is_only_for_requests = keys.is_in_app && tally->latest_unowned_ns / 2 <= tally->oldest_request_ns;
	uint64_t in_window_ns;
	if (!is_only_for_requests && find_window(estimate, event, &in_window_ns))
		return false;
	uint64_t count = tally->owned_count + (is_only_for_requests ? 0 : tally->unowned_count);
	uint64_t draw = hash_pair(event->thread->index, event->time_ns >> SLICE_BITS);
	return draw * 0x1p-64 * (double)count < (double)tally->selected_count;
}
