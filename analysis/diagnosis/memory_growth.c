#include "analysis/diagnosis/memory_growth.h"

#include <math.h>

#include "base/time_units.h"
#include "events/counter_events.h"

#define MB (1024.0 * 1024)
#define LEAST_GROWTH (16 * MB)
#define LEAST_STEADY_GROWTH (8 * MB)
#define HIGH_GROWTH (32 * MB)
#define FEWEST_STEADY_READINGS 4
#define MAX_READINGS 64
// What a warm-up takes outside the heap, generously.
#define BYTES_PER_METHOD (16 * 1024)
#define BYTES_PER_ASSEMBLY MB
// A heap that grows while the JIT is this busy may be filling its caches, up to that size.
#define WARMING_METHODS_PER_S 20
#define LARGEST_WARMING_HEAP (512 * MB)

enum memory_counter {
	RESIDENT, // The first of these that the runtime sends each time.
	HEAP_USED,
	FULL_COLLECTIONS,
	HEAP_COMMITTED,
	GENERATION_2,
	LARGE_OBJECTS,
	PINNED_OBJECTS,
	ASSEMBLIES,
	METHODS,
	MEMORY_COUNTER_COUNT,
};

static const struct {
	const char *name;
	double unit;
} counters[MEMORY_COUNTER_COUNT] = {
	[RESIDENT] = { "working-set", 1e6 },	      [HEAP_USED] = { "gc-heap-size", 1e6 },
	[FULL_COLLECTIONS] = { "gen-2-gc-count", 1 }, [HEAP_COMMITTED] = { "gc-committed", 1e6 },
	[GENERATION_2] = { "gen-2-size", 1 },	      [LARGE_OBJECTS] = { "loh-size", 1 },
	[PINNED_OBJECTS] = { "poh-size", 1 },	      [ASSEMBLIES] = { "assembly-count", 1 },
	[METHODS] = { "methods-jitted-count", 1 },
};

// Each value is a level, or a total so far.
struct memory_reading {
	uint64_t time_ns;
	double values[MEMORY_COUNTER_COUNT];
};

// Evenly spaced readings, of which every second goes when they are too many. The last is the latest.
struct memory_history {
	struct memory_reading readings[MAX_READINGS], next;
	size_t count;
	unsigned seen;	    // A bit for each counter that `next` has.
	uint64_t number;    // Of the readings so far.
	unsigned thinnings; // How often every second has gone.
};

struct memory_growth {
	bool *types;
	struct map histories; // By process index.
	struct counter_reading reading;
};

// One that the scope or a loss has cut is left out.
static void keep_reading(struct memory_history *history)
{
	const unsigned needed = 1u << RESIDENT | 1u << HEAP_USED | 1u << HEAP_COMMITTED | 1u << METHODS;
	bool is_whole = (history->seen & needed) == needed;
	history->seen = 0;
	if (!is_whole)
		return;
	if (history->number && (history->number - 1) % (UINT64_C(1) << history->thinnings))
		history->count--;
	if (history->count == MAX_READINGS) {
		for (size_t i = 0; i < MAX_READINGS / 2; i++)
			history->readings[i] = history->readings[2 * i];
		history->count = MAX_READINGS / 2;
		history->thinnings++;
	}
	history->readings[history->count++] = history->next;
	history->number++;
}

static int note_counter(void *state, const struct trace_event *event)
{
	struct memory_growth *growth = state;
	struct counter_reading *reading = &growth->reading;
	if (!counter_reading_parse(reading, &event->description->schema, event->payload))
		return 0;
	size_t counter = 0;
	while (counter < MEMORY_COUNTER_COUNT && strcmp(buffer_string(&reading->name), counters[counter].name) != 0)
		counter++;
	if (counter == MEMORY_COUNTER_COUNT ||
	    !(reading->value >= 0 && reading->value * counters[counter].unit < 0x1p52))
		return 0;
	struct memory_history *history =
		map_find_or_add(&growth->histories, event->thread->process->index, sizeof(*history));
	if (counter == RESIDENT)
		keep_reading(history);
	double *value = &history->next.values[counter];
	*value = reading->is_rate ? *value + reading->value * reading->interval_ns / NS_PER_S
				  : reading->value * counters[counter].unit;
	history->next.time_ns = event->time_ns;
	history->seen |= 1u << counter;
	return 0;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct memory_growth *growth = state;
	const struct trace_contents *contents = trace_contents(scan->trace);
	growth->types = xcalloc(contents->type_count + 1, sizeof(bool));
	for (size_t i = 0; i < contents->type_count; i++)
		growth->types[i] = strcmp(contents->types[i]->full_name, "System.Runtime/" COUNTER_EVENT_NAME) == 0;
	trace_scan_add(scan, (struct trace_listener){ note_counter, growth, .types = growth->types,
						      .takes_file_order = true });
	return 0;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)scan, (void)result, (void)err;
	struct memory_history *history;
	MAP_FOR_EACH(history, &((struct memory_growth *)state)->histories)
		keep_reading(history);
	return 0;
}

static void release(void *state)
{
	struct memory_growth *growth = state;
	free(growth->types);
	map_free_with_values(&growth->histories);
	counter_reading_free(&growth->reading);
}

const struct analysis memory_growth_analysis = {
	.name = "memory-growth",
	.needs = NEED_COUNTERS,
	.state_size = sizeof(struct memory_growth),
	.begin = begin,
	.finish = finish,
	.release = release,
};

// The runtime tells what is committed only as of the last collection, and more may have been allocated since.
static double size_of(const struct memory_reading *reading, enum memory_part part)
{
	double heap = fmax(reading->values[HEAP_COMMITTED], reading->values[HEAP_USED]);
	return part == MEMORY_IN_HEAP ? heap : reading->values[RESIDENT] - heap;
}

static double rise_of(const struct memory_history *history, size_t from, enum memory_counter counter)
{
	return history->readings[history->count - 1].values[counter] - history->readings[from].values[counter];
}

// The heap can commit pages that it has yet to touch, and give them back. So no part grows by more than the whole.
static double part_rise(const struct memory_history *history, enum memory_part part)
{
	double rise = size_of(&history->readings[history->count - 1], part) - size_of(history->readings, part);
	return fmax(fmin(rise, rise_of(history, 0, RESIDENT)), 0);
}

// Whether the lowest size of each quarter of the time is well above that of the one before.
static bool is_steady(const struct memory_history *history, enum memory_part part)
{
	if (history->count < FEWEST_STEADY_READINGS)
		return false;
	double lowest[4] = { INFINITY, INFINITY, INFINITY, INFINITY };
	for (size_t i = 0; i < history->count; i++)
		lowest[4 * i / history->count] =
			fmin(lowest[4 * i / history->count], size_of(&history->readings[i], part));
	double least_step = part_rise(history, part) / 10;
	return lowest[1] - lowest[0] > least_step && lowest[2] - lowest[1] > least_step &&
	       lowest[3] - lowest[2] > least_step;
}

static uint64_t notable_growth(const struct memory_history *history, enum memory_part part)
{
	if (!history || history->count < 2)
		return 0;
	double rise = part_rise(history, part);
	return rise >= rise_of(history, 0, RESIDENT) / 3 &&
			       rise >= (is_steady(history, part) ? LEAST_STEADY_GROWTH : LEAST_GROWTH)
		       ? rise
		       : 0;
}

uint64_t memory_growth_of(const struct question *growth, const struct trace_process *process, enum memory_part part)
{
	return growth ? notable_growth(map_get(&((struct memory_growth *)growth->state)->histories, process->index),
				       part)
		      : 0;
}

// What else than a leak may be behind the growth, or NULL.
static const char *other_explanation(const struct memory_history *history, enum memory_part part, double grown,
				     uint64_t duration_ns)
{
	double methods = rise_of(history, 0, METHODS);
	if (history->count < FEWEST_STEADY_READINGS)
		return "The recording is too short to tell a leak from a burst.";
	if (!is_steady(history, part))
		return "It did not keep growing throughout, as it would with a steady leak.";
	if (part == MEMORY_OUTSIDE_HEAP)
		return methods * BYTES_PER_METHOD + rise_of(history, 0, ASSEMBLIES) * BYTES_PER_ASSEMBLY > grown / 2
			       ? "The process was still loading and compiling code, which takes such memory too."
			       : NULL;
	if (rise_of(history, 0, GENERATION_2) + rise_of(history, 0, LARGE_OBJECTS) +
		    rise_of(history, 0, PINNED_OBJECTS) <
	    grown / 2)
		return "Most of it has yet to reach the old generations, so it may be only room for young objects.";
	if (rise_of(history, history->count / 4, FULL_COLLECTIONS) < 0.5)
		return "No full collection has yet shown that the new objects stay alive.";
	if (methods * NS_PER_S / duration_ns >= WARMING_METHODS_PER_S && grown < LARGEST_WARMING_HEAP)
		return "The process was still compiling code, so it may be warming up and filling its caches.";
	return NULL;
}

static void check_process(struct diagnosis *diagnosis, const struct trace_process *process,
			  const struct memory_history *history, enum memory_part part)
{
	uint64_t grown = notable_growth(history, part);
	const struct memory_reading *first = history->readings, *last = first + history->count - 1;
	if (!grown || last->time_ns <= first->time_ns)
		return;
	uint64_t duration_ns = last->time_ns - first->time_ns;
	struct finding *finding =
		diagnosis_add(diagnosis, process->key, 0,
			      SENTENCE("Resident memory grows {} the managed heap, by {} a second.",
				       VALUE_TEXT(part == MEMORY_IN_HEAP ? "in" : "outside"),
				       VALUE_BYTES(fmin((double)grown * NS_PER_S / duration_ns, 0x1p62))));
	const char *explanation = other_explanation(history, part, grown, duration_ns);
	finding->grown_bytes = grown;
	finding->is_high = !explanation && grown >= HIGH_GROWTH;
	finding_add_evidence(finding,
			     SENTENCE("In {}, resident memory went from {} to {}, and the managed heap from {} to {}.",
				      VALUE_TIME(duration_ns), VALUE_BYTES(first->values[RESIDENT]),
				      VALUE_BYTES(last->values[RESIDENT]), VALUE_BYTES(size_of(first, MEMORY_IN_HEAP)),
				      VALUE_BYTES(size_of(last, MEMORY_IN_HEAP))));
	finding_add_evidence(finding, VALUE_TEXT(explanation ?: "It grew in every quarter of that time."));
	finding_set_next_recording(finding, part == MEMORY_IN_HEAP ? "leaks" : "native-leaks");
}

void memory_growth_check(struct diagnosis *diagnosis, const struct question *growth, enum memory_part part)
{
	const struct trace_contents *contents = trace_contents(diagnosis_scan(diagnosis)->trace);
	bool is_checked = false;
	for (size_t i = 0; growth && i < contents->process_count; i++) {
		const struct memory_history *history = map_get(&((struct memory_growth *)growth->state)->histories, i);
		if (history && history->count >= 2) {
			is_checked = true;
			check_process(diagnosis, contents->processes[i], history, part);
		}
	}
	if (!is_checked)
		diagnosis_not_checked(diagnosis,
				      SENTENCE("It needs --profile {}, or the runtime's counters for at least 3 s.",
					       VALUE_TEXT(part == MEMORY_IN_HEAP ? "leaks" : "native-leaks")));
}
