#include "record/calls/placement.h"

#include <fcntl.h>

#include "linux/breakpoints.h"
#include "linux/clock.h"
#include "linux/proc.h"
#include "record/calls/function_code.h"

#define HITS_PER_CALL 2
#define REFRESHES_PER_UPDATE 8 // Of the functions that wait for code.
#define INLINING_CHECK_NS (2 * NS_PER_S)
#define MAX_INLINING_CHECKS 64
#define RECENT_NS NS_PER_S // The runtime compiles a method again only soon after calls.
#define URGENT_WAIT_NS (250 * NS_PER_US)
#define QUICK_WAIT_NS NS_PER_MS
#define MAX_LISTED_FUNCTIONS 5

enum function_state {
	FUNCTION_WAITING, // For code.
	FUNCTION_FOLLOWED,
	FUNCTION_LEFT_OUT,
	FUNCTION_SWITCHED_OFF,
};

struct matched_function {
	uint32_t number;
	char *title;
	enum function_state state;
	struct function_code code;
	bool is_async, is_known_inlined;
	uint64_t entry;		// The address that counts its calls at present, or 0.
	uint64_t covered_ns;	// Up to this time, no call was missed, or a gap says so.
	uint64_t hits, paid_ns; // The time by which those would have come at the budget's rate.
	uint64_t hit_ns;	// When there last was one.
};

struct placement {
	const struct placement_context *context;
	struct process_memory memory;
	uint64_t start_ns, inlining_checked_ns;
	struct call_process *shared; // NULL if it has no breakpoints.
	struct breakpoints breakpoints;
	struct breakpoint_site placed[BREAKPOINT_COUNT];
	size_t next_site, next_waiting;
	struct matched_function *functions;
	size_t count, capacity;
	size_t followed[BREAKPOINT_COUNT], followed_count; // In the order of admission.
};

static void report(const struct placement *placement, struct gap gap)
{
	gap.pid = placement->memory.pid;
	placement->context->gap(placement->context->listener, &gap);
}

static int take_breakpoints(struct placement *placement, struct error *err)
{
	pid_t pid = placement->memory.pid;
	struct call_process *shared = placement->context->tables.processes, *end = shared + MAX_CALL_PROCESSES;
	while (shared < end && shared->pid)
		shared++;
	if (shared == end)
		return error_say(err, ERROR_FAILED, -ENOSPC, "%d other processes match already", MAX_CALL_PROCESSES);
	placement->memory.fd = proc_open(pid, "mem", O_RDONLY);
	if (placement->memory.fd < 0)
		return error_set(err, placement->memory.fd, "its memory cannot be read");
	int rc = breakpoints_open(&placement->breakpoints, pid, placement->context->tables.program_fd, err);
	if (rc == 0) {
		*shared = (struct call_process){ .pid = pid };
		placement->shared = shared;
	}
	return rc;
}

struct placement *placement_create(const struct placement_context *context, pid_t pid, uint64_t start_ns)
{
	struct placement *placement = xmalloc(sizeof(*placement));
	*placement = (struct placement){ context, { pid, .fd = -1 }, .start_ns = start_ns };
	struct error err;
	int rc = take_breakpoints(placement, &err);
	if (rc < 0 && rc != -ESRCH && rc != -ENOENT)
		report(placement,
		       (struct gap){ .kind = GAP_CALLS_UNAVAILABLE, .cause = err.cause, .remedy = err.remedy });
	return placement;
}

void placement_add(struct placement *placement, uint32_t number, const struct call_match *match,
		   unsigned runtime_version)
{
	if (!placement->shared)
		return;
	size_t index = 0;
	while (index < placement->count && placement->functions[index].number != number)
		index++;
	if (index == placement->count)
		*ARRAY_PUSH(placement->functions, placement->count, placement->capacity) =
			(struct matched_function){ number, xasprintf("%s%s", match->function, match->parameters),
						   .covered_ns = placement->start_ns };
	struct matched_function *function = &placement->functions[index];
	placement->memory.runtime_version = runtime_version ?: placement->memory.runtime_version;
	function->is_async |= match->is_async;
	if (function->state <= FUNCTION_FOLLOWED)
		function_code_add(&function->code, &placement->memory, match);
}

// The sites that are wanted, the most important first.
struct site_plan {
	struct breakpoint_site sites[BREAKPOINT_COUNT];
	size_t count;
};

static bool has_site(const struct breakpoint_site *sites, size_t count, uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		if (sites[i].address == address)
			return true;
	return false;
}

static bool plan_site(struct site_plan *plan, struct breakpoint_site site)
{
	if (!site.address || has_site(plan->sites, plan->count, site.address))
		return true;
	if (plan->count == BREAKPOINT_COUNT)
		return false;
	plan->sites[plan->count++] = site;
	return true;
}

static struct breakpoint_site entry_site(const struct matched_function *function)
{
	const struct function_code *code = &function->code;
	if (code->entry.cell)
		return (struct breakpoint_site){ code->entry.cell, function->number, SITE_ENTRY_CELL,
						 .compiler_stub = code->entry.compiler_stub };
	const struct compiled_code *current = function_code_current(code);
	bool loops = current && current->exits.jumps_to_entry;
	return (struct breakpoint_site){ code->current, function->number,
					 .kind = loops ? SITE_LOOPING_ENTRY : SITE_ENTRY };
}

// Returns how many of them have a place.
static size_t plan_exits(struct site_plan *plan, const struct matched_function *function,
			 const struct compiled_code *compilation)
{
	size_t count = 0;
	while (count < MIN(compilation->exits.count, MAX_KEPT_EXITS) &&
	       plan_site(plan, (struct breakpoint_site){ compilation->exits.addresses[count], function->number,
							 .kind = SITE_EXIT }))
		count++;
	return count;
}

static struct matched_function *followed_function(const struct placement *placement, size_t index)
{
	return &placement->functions[placement->followed[index]];
}

// What each new call needs: its entry, and the exits of the code in which it can end.
static struct site_plan plan_essentials(const struct placement *placement, bool reports)
{
	struct site_plan plan = { 0 };
	for (size_t i = 0; i < placement->followed_count; i++)
		plan_site(&plan, entry_site(followed_function(placement, i)));
	for (size_t i = 0; i < placement->followed_count; i++) {
		const struct matched_function *function = followed_function(placement, i);
		const struct compiled_code *current = function_code_current(&function->code);
		if (!current) { // It will have one at least.
			plan.count += !reports && plan.count < BREAKPOINT_COUNT;
			continue;
		}
		size_t total = current->exits.count, count = plan_exits(&plan, function, current);
		for (size_t j = function->code.count; !current->is_final && j--;) {
			const struct compiled_code *other = &function->code.compilations[j];
			total += other->is_partial ? other->exits.count : 0;
			count += other->is_partial ? plan_exits(&plan, function, other) : 0;
		}
		if (reports && count < total)
			report(placement, (struct gap){ .kind = GAP_CALL_EXITS_LEFT_OUT,
							.subject = function->title,
							.count = total - count,
							.total = total });
	}
	return plan;
}

// The address's meaning must be there before its first hit, and stay for a while after its last.
static void publish_site(struct placement *placement, const struct breakpoint_site *site)
{
	struct breakpoint_site *sites = placement->shared->sites, *slot = NULL;
	for (size_t i = 0; i < CALL_SITE_COUNT; i++)
		if (sites[i].address == site->address)
			slot = &sites[i];
	while (!slot) {
		slot = &sites[placement->next_site++ % CALL_SITE_COUNT];
		for (size_t i = 0; slot && i < BREAKPOINT_COUNT; i++)
			if (slot->address && slot->address == placement->placed[i].address)
				slot = NULL;
	}
	__atomic_store_n(&slot->address, 0, __ATOMIC_SEQ_CST);
	slot->function = site->function;
	slot->kind = site->kind;
	slot->compiler_stub = site->compiler_stub;
	placement->shared->runtime_start = placement->memory.runtime_code.start;
	placement->shared->runtime_size = placement->memory.runtime_code.end - placement->memory.runtime_code.start;
	__atomic_store_n(&slot->address, site->address, __ATOMIC_SEQ_CST);
}

static void move_breakpoint(struct placement *placement, size_t index, struct breakpoint_site site)
{
	if (site.address)
		publish_site(placement, &site);
	placement->placed[index] = site;
	if (!breakpoints_move(&placement->breakpoints, index, site.address, site.kind == SITE_ENTRY_CELL))
		report(placement, (struct gap){ .kind = GAP_CALLS_UNAVAILABLE,
						.cause = "the kernel refused to move a breakpoint" });
}

// Breakpoints that stay are not touched. One that counts calls is the last to be taken for something else, so that its
// successor is in place first. With none that counts, the exits come first, so that the first call is timed.
static void apply_plan(struct placement *placement, const struct site_plan *plan, bool exits_first)
{
	struct breakpoint_site *placed = placement->placed;
	for (size_t step = 0; step < plan->count; step++) {
		const struct breakpoint_site *site = &plan->sites[exits_first ? plan->count - 1 - step : step];
		size_t chosen = BREAKPOINT_COUNT;
		if (has_site(placed, BREAKPOINT_COUNT, site->address))
			continue;
		for (size_t i = 0; i < BREAKPOINT_COUNT; i++)
			if (!has_site(plan->sites, plan->count, placed[i].address) &&
			    (chosen == BREAKPOINT_COUNT || !placed[i].address ||
			     (placed[chosen].address && placed[i].kind == SITE_EXIT)))
				chosen = i;
		move_breakpoint(placement, chosen, *site);
	}
	for (size_t i = 0; i < BREAKPOINT_COUNT; i++)
		if (placed[i].address && !has_site(plan->sites, plan->count, placed[i].address))
			move_breakpoint(placement, i, (struct breakpoint_site){ 0 });
}

void placement_suspend(struct placement *placement)
{
	apply_plan(placement, &(struct site_plan){ 0 }, false);
	for (size_t i = 0; i < placement->followed_count; i++)
		followed_function(placement, i)->entry = 0;
}

// Switches off the functions that are called too often.
static void enforce_budget(struct placement *placement, uint64_t now_ns)
{
	const struct placement_context *context = placement->context;
	size_t kept = 0;
	for (size_t i = 0; i < placement->followed_count; i++) {
		struct matched_function *function = followed_function(placement, i);
		uint64_t hits = __atomic_load_n(&context->tables.function_hits[function->number], __ATOMIC_RELAXED);
		function->paid_ns = MAX(function->paid_ns, now_ns) +
				    (hits - function->hits) * NS_PER_S / HITS_PER_CALL / context->calls_per_second;
		function->hit_ns = hits == function->hits ? function->hit_ns : now_ns;
		function->hits = hits;
		if (function->paid_ns <= now_ns + CALL_BURST_SECONDS * NS_PER_S) {
			placement->followed[kept++] = placement->followed[i];
			continue;
		}
		function->state = FUNCTION_SWITCHED_OFF;
		report(placement, (struct gap){ .kind = GAP_CALLS_OVER_BUDGET,
						.subject = function->title,
						.count = context->calls_per_second,
						.from_ns = now_ns });
	}
	placement->followed_count = kept;
}

static void refresh_waiting(struct placement *placement, size_t limit, uint64_t now_ns)
{
	for (size_t i = 0; i < placement->count && limit; i++) {
		placement->next_waiting =
			placement->next_waiting + 1 < placement->count ? placement->next_waiting + 1 : 0;
		struct matched_function *function = &placement->functions[placement->next_waiting];
		if (function->state != FUNCTION_WAITING)
			continue;
		limit--;
		function_code_refresh(&function->code, &placement->memory);
		if (!function->code.has_run)
			function->covered_ns = now_ns;
	}
}

// The functions that have run come first. One that has not is left out only once it has.
static void admit_waiting(struct placement *placement)
{
	CLEANUP(buffer_free) struct buffer left_out = { 0 };
	size_t left_out_count = 0;
	for (size_t step = 0; step < 2 * placement->count; step++) {
		size_t index = step < placement->count ? step : step - placement->count;
		struct matched_function *function = &placement->functions[index];
		if (function->state != FUNCTION_WAITING || function->code.has_run != (step < placement->count) ||
		    !entry_site(function).address)
			continue;
		struct site_plan plan = plan_essentials(placement, false);
		if (has_site(plan.sites, plan.count, entry_site(function).address)) {
			function->state = FUNCTION_LEFT_OUT; // Another name for code that is counted already.
		} else if (plan.count < BREAKPOINT_COUNT && placement->followed_count < BREAKPOINT_COUNT) {
			function->state = FUNCTION_FOLLOWED;
			placement->followed[placement->followed_count++] = index;
		} else if (function->code.has_run) {
			function->state = FUNCTION_LEFT_OUT;
			if (left_out_count++ <= MAX_LISTED_FUNCTIONS)
				buffer_printf(&left_out, "%s%s", left_out.size ? ", " : "",
					      left_out_count > MAX_LISTED_FUNCTIONS ? "and others" : function->title);
		}
	}
	if (left_out_count)
		report(placement, (struct gap){ .kind = GAP_CALLS_LEFT_OUT,
						.subject = buffer_string(&left_out),
						.count = left_out_count });
}

// After the breakpoints have moved: says if calls can have slipped through.
static void check_coverage(struct placement *placement, struct matched_function *function, uint64_t looked_ns,
			   bool is_starting)
{
	struct function_code *code = &function->code;
	struct breakpoint_site site = entry_site(function);
	// The cell leads to the code that was watched until now.
	bool is_handed_over = site.kind == SITE_ENTRY_CELL && function->entry && function->entry == code->current;
	if (function->entry != site.address && !is_handed_over && !is_starting) {
		struct function_code after = *code;
		function_code_refresh(&after, &placement->memory);
		uint64_t now_ns = clock_now_ns();
		if (after.has_run)
			report(placement, (struct gap){ .kind = GAP_CALLS_MISSED,
							.subject = function->title,
							.peak = now_ns - function->covered_ns,
							.from_ns = function->covered_ns,
							.until_ns = now_ns });
	}
	function->entry = site.address;
	// Without the runtime's structures, new code is known only from events, which come late.
	if (code->has_entry || code->is_native || is_starting)
		function->covered_ns = looked_ns;
	placement->context->entries[function->number] = code->current;
}

// A method that is always inlined waits for ever. Each look takes a while, in which no breakpoint can move.
static void check_inlining(struct placement *placement, size_t waiting_limit)
{
	const struct placement_context *context = placement->context;
	for (size_t i = 0; i < placement->count; i++) {
		struct matched_function *function = &placement->functions[i];
		const struct function_code *code = &function->code;
		bool is_waiting = function->state == FUNCTION_WAITING;
		if (function->state > FUNCTION_FOLLOWED || function->is_known_inlined || !code->method_id ||
		    code->entry.is_never_inlined || (is_waiting && !waiting_limit))
			continue;
		waiting_limit -= is_waiting;
		uint64_t ids[MAX_NAMED_INLINERS];
		size_t count = function_code_find_inliners(code, &placement->memory, ids, ARRAY_SIZE(ids));
		function->is_known_inlined = count > 0;
		if (count > 0)
			context->inlined(context->listener, function->number, ids, count);
	}
}

// It is urgent while new code would lose calls, and quick while it would lose their times.
static uint64_t choose_wait_ns(const struct placement *placement, bool has_room, uint64_t now_ns)
{
	uint64_t wait_ns = PLACEMENT_LONGEST_WAIT_NS;
	for (size_t i = 0; i < placement->count; i++) {
		const struct matched_function *function = &placement->functions[i];
		const struct function_code *code = &function->code;
		if (function->state == FUNCTION_WAITING && has_room && !code->unknown_code)
			wait_ns = MIN(wait_ns, placement->followed_count ? QUICK_WAIT_NS : URGENT_WAIT_NS);
		else if (function->state == FUNCTION_FOLLOWED && function_code_may_change(code) &&
			 (!code->current || now_ns < function->hit_ns + RECENT_NS))
			wait_ns = MIN(wait_ns, code->entry.cell ? QUICK_WAIT_NS : URGENT_WAIT_NS);
	}
	return wait_ns;
}

uint64_t placement_update(struct placement *placement, bool is_starting)
{
	if (!placement->shared)
		return PLACEMENT_LONGEST_WAIT_NS;
	uint64_t now_ns = clock_now_ns();
	enforce_budget(placement, now_ns);
	for (size_t i = 0; i < placement->followed_count; i++)
		if (function_code_may_change(&followed_function(placement, i)->code) ||
		    !followed_function(placement, i)->entry)
			function_code_refresh(&followed_function(placement, i)->code, &placement->memory);
	refresh_waiting(placement, is_starting ? SIZE_MAX : REFRESHES_PER_UPDATE, now_ns);
	admit_waiting(placement);

	struct site_plan plan = plan_essentials(placement, true);
	bool has_room = plan.count < BREAKPOINT_COUNT;
	// What is left serves the calls that are still running in older code.
	for (size_t i = 0; i < placement->followed_count; i++)
		for (size_t j = followed_function(placement, i)->code.count; j--;)
			plan_exits(&plan, followed_function(placement, i),
				   &followed_function(placement, i)->code.compilations[j]);
	apply_plan(placement, &plan, is_starting);
	for (size_t i = 0; i < placement->followed_count; i++)
		check_coverage(placement, followed_function(placement, i), now_ns, is_starting);
	if (now_ns >= placement->inlining_checked_ns + INLINING_CHECK_NS) {
		placement->inlining_checked_ns = now_ns;
		check_inlining(placement, is_starting ? MAX_INLINING_CHECKS : 2);
	}
	return choose_wait_ns(placement, has_room, now_ns);
}

// What holds for a function's whole recording.
static void report_limits(const struct placement *placement, const struct matched_function *function)
{
	const struct function_code *code = &function->code;
	if (function->state == FUNCTION_LEFT_OUT)
		return;
	if (function->is_async && function->state != FUNCTION_WAITING)
		report(placement, (struct gap){ .kind = GAP_CALLS_OF_ASYNC, .subject = function->title });
	// The runtime's list has what its JIT has done, and nothing of what was compiled ahead of time.
	if (code->has_run && !code->is_native && !code->entry.is_never_inlined && !function->is_known_inlined &&
	    (code->has_precompiled || !code->has_entry))
		report(placement, (struct gap){ .kind = GAP_CALLS_MAY_BE_INLINED, .subject = function->title });
}

uint64_t placement_destroy(struct placement *placement)
{
	uint64_t missed = 0;
	if (placement->shared) {
		placement_suspend(placement);
		check_inlining(placement, MAX_INLINING_CHECKS);
		uint64_t hits = breakpoints_count_hits(&placement->breakpoints);
		missed = hits - MIN(hits, placement->shared->hits);
		breakpoints_close(&placement->breakpoints);
		placement->shared->pid = 0;
	}
	bool has_calls = false;
	for (size_t i = 0; i < placement->count; i++)
		has_calls |= placement->context->tables.function_hits[placement->functions[i].number];
	if (placement->count && !has_calls)
		report(placement, (struct gap){ .kind = GAP_CALLS_NONE,
						.subject = placement->functions[0].title,
						.count = placement->count });
	for (size_t i = 0; i < placement->count; i++) {
		report_limits(placement, &placement->functions[i]);
		free(placement->functions[i].title);
	}
	free(placement->functions);
	closep(&placement->memory.fd);
	free(placement);
	return missed;
}
