#include "trace/await_output.h"

#include "base/sorted.h"
#include "trace/await_sites.h"
#include "trace/model.h"
#include "trace/sampling.h"

#define MAX_HELD 100000
#define MAX_LINES 64	 // Of a method.
#define MAX_WINDOWS 1000 // That one await counts in.
#define KIND_BIT(kind) (1u << (kind))

struct await_line {
	const struct trace_frame *place, *leaf;
	enum await_form form;
	unsigned kinds;
};

struct await_method {
	const struct declared_awaits *declared;
	unsigned lineless_kinds[AWAIT_OF_EITHER + 1]; // By form.
	size_t line_count, line_capacity;
	struct await_line *lines;
};

struct held_await {
	struct trace_await await;
	enum await_form form;
};

static struct await_method *method_of(struct await_output *output, const struct trace_await *await)
{
	uint64_t key = hash_pair(await->thread->process->index, trace_frame_function(await->place)->index);
	struct await_method *method = map_find_or_add(&output->methods, key, sizeof(*method));
	if (!method->declared)
		method->declared = await_sites_find(&output->trace->await_sites, await->thread->process,
						    trace_frame_function(await->place));
	return method;
}

static struct await_line *find_line(const struct await_method *method, const struct trace_frame *place,
				    enum await_form form)
{
	for (size_t i = 0; i < method->line_count; i++)
		if (method->lines[i].place == place && method->lines[i].form == form)
			return &method->lines[i];
	return NULL;
}

void await_output_note_line(struct await_output *output, const struct trace_await *await, enum await_form form)
{
	struct await_method *method = method_of(output, await);
	struct await_line *line = find_line(method, await->place, form);
	if (!line && await->place->line && method->line_count < MAX_LINES) {
		line = ARRAY_PUSH(method->lines, method->line_count, method->line_capacity);
		*line = (struct await_line){ await->place, await->stack->frame, .form = form };
	}
	if (line && await->kind)
		line->kinds |= KIND_BIT(await->kind);
}

// The stack of a waker says so little if it is missing, or if the JIT has inlined the rest.
static bool is_vague(enum await_kind kind, enum await_form form)
{
	return !kind || kind == AWAIT_SIGNAL || kind == AWAIT_METHOD || (kind == AWAIT_POOL && form != AWAIT_OF_TASK);
}

// Takes the kind from the method's code, if that has one await on the line.
static void take_declared_kind(const struct await_method *method, struct trace_await *await, enum await_form form)
{
	const struct declared_await *found = NULL;
	const struct trace_frame *place = await->place;
	for (size_t i = 0; is_vague(await->kind, form) && i < method->declared->count; i++) {
		const struct declared_await *site = &method->declared->items[i];
		if (site->line - place->line > place->extra_lines || site->is_disposal)
			continue;
		if (found)
			return;
		found = site;
	}
	if (found && found->kind)
		await->kind = found->kind;
}

static void move_to(struct await_output *output, struct trace_await *await, const struct trace_frame *place,
		    const struct trace_frame *leaf)
{
	await->place = place;
	await->stack = intern_stack(&output->trace->interned, await->stack->caller, leaf);
	await->is_line_inferred = true;
}

// The one await in the method's code that is known to be of that kind; or if none is, the one that can be.
static bool take_declared_line(struct await_output *output, struct trace_await *await, enum await_form form)
{
	const struct await_method *method = method_of(output, await);
	const struct declared_await *found[2] = { 0 };
	size_t counts[2] = { 0 };
	for (size_t i = 0; i < method->declared->count; i++) {
		const struct declared_await *site = &method->declared->items[i];
		bool is_sure = site->kind && (site->kind == await->kind ||
					      (site->kind == AWAIT_SEMAPHORE && await->kind == AWAIT_SIGNAL));
		if (site->is_disposal || (site->is_task && form == AWAIT_OF_OTHER) ||
		    (!is_sure && site->kind && !is_vague(await->kind, form)))
			continue;
		found[!is_sure] = site;
		counts[!is_sure]++;
	}
	size_t choice = !counts[0];
	if (counts[choice] != 1)
		return false;
	const struct declared_await *site = found[choice];
	await->kind = site->kind ?: await->kind;
	const struct trace_frame *function = trace_frame_function(await->place);
	const struct trace_frame *place =
		intern_line(&output->trace->interned, function, site->file, site->line, 0, false);
	const struct trace_frame *leaf = output->detail == STACK_OF_FUNCTIONS ? function : place;
	for (size_t i = 0; i < method->line_count; i++) {
		const struct await_line *line = &method->lines[i];
		if (site->line - line->place->line <= line->place->extra_lines) {
			place = line->place;
			leaf = line->leaf;
		}
	}
	if (place->line)
		move_to(output, await, place, leaf);
	return true;
}

// Each await of a Task that begins has its line, so one that began unseen is at the only line that fits. A line whose
// awaits have never ended is taken if no other does: behind a long queue, all that end began earlier.
static void take_seen_line(struct await_output *output, struct trace_await *await)
{
	struct await_method *method = method_of(output, await);
	struct await_line *found[2] = { 0 };
	size_t counts[2] = { 0 };
	bool may_queue = await->kind == AWAIT_SEMAPHORE || await->kind == AWAIT_SIGNAL;
	for (size_t i = 0; i < method->line_count; i++) {
		struct await_line *line = &method->lines[i];
		if (line->form == AWAIT_OF_TASK && (line->kinds ? line->kinds & KIND_BIT(await->kind) : may_queue)) {
			found[!line->kinds] = line;
			counts[!line->kinds]++;
		}
	}
	size_t choice = !counts[0];
	if (counts[choice] != 1)
		return;
	found[choice]->kinds |= KIND_BIT(await->kind);
	move_to(output, await, found[choice]->place, found[choice]->leaf);
}

static void infer_line(struct await_output *output, struct trace_await *await, enum await_form form)
{
	if (!await->place->line && !take_declared_line(output, await, form) && await->kind && form != AWAIT_OF_OTHER)
		take_seen_line(output, await);
}

// An await that has not ended is of the one kind that has at its place.
static void infer_kind(struct await_output *output, struct trace_await *await, enum await_form form)
{
	const struct await_method *method = method_of(output, await);
	const struct await_line *line = find_line(method, await->place, form);
	unsigned kinds = line ? line->kinds : method->lineless_kinds[form];
	if (kinds && !(kinds & (kinds - 1)))
		await->kind = __builtin_ctz(kinds);
}

// The part of the await within a stretch beside the pause is drawn out over its part of the pause. `offset_ns` is where
// the stretch begins, as if the pause were not between the two.
static void give_drawn_out(const struct await_output *output, struct trace_await await,
			   const struct sampling_pause *pause, uint64_t from_ns, uint64_t length_ns, uint64_t offset_ns)
{
	uint64_t begin_ns = MAX(await.begin_ns, from_ns), end_ns = MIN(await.end_ns, from_ns + length_ns);
	if (begin_ns >= end_ns)
		return;
	double ratio = (double)(pause->until_ns - pause->from_ns) / (pause->before_ns + pause->after_ns);
	await.begin_ns = pause->from_ns + (uint64_t)((offset_ns + begin_ns - from_ns) * ratio);
	await.end_ns = pause->from_ns + (uint64_t)((offset_ns + end_ns - from_ns) * ratio);
	await.is_stand_in = true;
	output->visit(output->context, &await);
}

static void give_by_windows(const struct await_output *output, const struct trace_await *await)
{
	size_t count;
	const struct sampling_pause *pauses =
		trace_sampling_pauses(output->trace, NEED_AWAITS, await->thread->process, &count);
	size_t first = COUNT_UP_TO(pauses, count, until_ns, await->begin_ns);
	for (size_t i = first; i <= count && i < first + MAX_WINDOWS; i++) {
		struct trace_await part = *await;
		part.begin_ns = MAX(await->begin_ns, i ? pauses[i - 1].until_ns : 0);
		part.end_ns = MIN(await->end_ns, i < count ? pauses[i].from_ns : UINT64_MAX);
		part.is_stand_in |= i > first;
		if (part.begin_ns > part.end_ns)
			break;
		output->visit(output->context, &part);
		if (i)
			give_drawn_out(output, part, &pauses[i - 1], pauses[i - 1].until_ns, pauses[i - 1].after_ns,
				       pauses[i - 1].before_ns);
		if (i < count)
			give_drawn_out(output, part, &pauses[i], pauses[i].from_ns - pauses[i].before_ns,
				       pauses[i].before_ns, 0);
	}
}

// A window counts the awaits under way in it, which its own slowing of the process hardly changes. It cannot see those
// that last through it. But for each await that ends in it, as many are passing as there are further windows in its
// length.
static void give(const struct await_output *output, const struct trace_await *await, enum await_form form)
{
	size_t count;
	const struct sampling_pause *pauses =
		trace_sampling_pauses(output->trace, NEED_AWAITS, await->thread->process, &count);
	size_t first = COUNT_UP_TO(pauses, count, until_ns, await->begin_ns);
	size_t last = COUNT_UP_TO(pauses, count, until_ns, await->end_ns);
	if (form != AWAIT_OF_TASK || first >= last) {
		give_by_windows(output, await);
		return;
	}
	struct trace_await part = *await;
	part.begin_ns = pauses[last - 1].until_ns;
	give_by_windows(output, &part);
	part.is_stand_in = true;
	uint64_t until_ns = MIN(last < count ? pauses[last].from_ns : UINT64_MAX,
				trace_covered_until(await->thread->process, await->end_ns));
	uint64_t window_ns = until_ns - MIN(part.begin_ns, until_ns), length_ns = await->end_ns - await->begin_ns;
	if (window_ns && length_ns > window_ns) {
		part.factor = MAX((double)(length_ns - window_ns) / window_ns, 1);
		part.end_ns = part.begin_ns + MIN(length_ns - window_ns, window_ns);
		give_by_windows(output, &part);
	}
	part.factor = 1;
	part.begin_ns = await->begin_ns;
	part.end_ns = pauses[first].from_ns;
	give_by_windows(output, &part);
}

void await_output_add(struct await_output *output, struct trace_await await, enum await_form form)
{
	struct await_method *method = method_of(output, &await);
	if (await.place->line) {
		take_declared_kind(method, &await, form);
		await_output_note_line(output, &await, form);
	} else if (await.kind) {
		method->lineless_kinds[form] |= KIND_BIT(await.kind);
	}
	if (await.place->line && await.kind) {
		give(output, &await, form);
		return;
	}
	*ARRAY_PUSH(output->held, output->held_count, output->held_capacity) = (struct held_await){ await, form };
	if (output->held_count == MAX_HELD)
		await_output_flush(output);
}

void await_output_flush(struct await_output *output)
{
	for (size_t i = 0; i < output->held_count; i++)
		if (output->held[i].await.kind)
			infer_line(output, &output->held[i].await, output->held[i].form);
	for (size_t i = 0; i < output->held_count; i++) {
		struct held_await *held = &output->held[i];
		if (!held->await.kind) {
			infer_kind(output, &held->await, held->form);
			infer_line(output, &held->await, held->form);
		}
		give(output, &held->await, held->form);
	}
	output->held_count = 0;
}

void await_output_free(struct await_output *output)
{
	struct await_method *method;
	MAP_FOR_EACH(method, &output->methods)
		free(method->lines);
	map_free_with_values(&output->methods);
	free(output->held);
}
