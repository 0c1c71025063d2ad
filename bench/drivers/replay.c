// replay samples|events RATE COUNT [RECORDING OPTION...]
//
// Makes a real recording and keeps a copy of the samples, or the events with stacks, that reach the pipeline. It then
// prints "captured", waits for a line of input, and feeds COUNT of the copies to the same pipeline and file as fast as
// it can, while the pipeline's clock advances as if RATE came each second. It prints the cost as JSON.
//
// The linker's --wrap puts this file between the sources and pipeline_add, and between everything and the clock.
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <time.h>
#include <valgrind/callgrind.h>

#include "base/timespec.h"
#include "cli/record_options.h"
#include "linux/clock.h"
#include "record/pace.h"
#include "record/pipeline/pipeline.h"
#include "record/recording.h"

#define MAX_CAPTURED_BYTES (256 << 20)
#define ROUND_NS (PACE_FAST_MS * NS_PER_MS)
#define SETTLE_NS (2 * NS_PER_S) // Longer than the merge's window.
#define OWN_ARGUMENTS 3

struct copy {
	struct observation *observation;
	pid_t pid, tid;
};

// The wrapped functions have no context to carry these.
static struct {
	enum event_kind kind;
	bool closed;
	struct pipeline *pipeline;
	struct copy *copies;
	size_t count, capacity, bytes;
} tape;
static _Thread_local uint64_t clock_lead_ns;

uint64_t real_now_ns(void) __asm__("__real_clock_now_ns");
uint64_t led_now_ns(void) __asm__("__wrap_clock_now_ns");
void real_add(struct pipeline *pipeline, struct thread *thread,
	      const struct observation *seen) __asm__("__real_pipeline_add");
void copying_add(struct pipeline *pipeline, struct thread *thread,
		 const struct observation *seen) __asm__("__wrap_pipeline_add");

uint64_t led_now_ns(void)
{
	return real_now_ns() + clock_lead_ns;
}

void copying_add(struct pipeline *pipeline, struct thread *thread, const struct observation *seen)
{
	if (tape.closed)
		return;
	if (thread && seen->capture && seen->kind == tape.kind && tape.bytes < MAX_CAPTURED_BYTES) {
		size_t size;
		struct copy copy = { observation_copy(seen, &size), thread->process->pid, thread->tid };
		*ARRAY_PUSH(tape.copies, tape.count, tape.capacity) = copy;
		tape.bytes += size;
		tape.pipeline = pipeline;
	}
	real_add(pipeline, thread, seen);
}

static void capture(struct recording *recording)
{
	bool announced = false;
	for (enum recording_state state; (state = recording_advance(recording)) != RECORDING_OVER;) {
		if (state == RECORDING_RUNNING && !announced)
			announced = fputs("Recording started\n", stderr) >= 0;
		poll(&(struct pollfd){ recording_fd(recording), POLLIN, 0 }, 1, PACE_FAST_MS);
	}
	tape.closed = true;
	for (uint64_t end_ns = real_now_ns() + SETTLE_NS; real_now_ns() < end_ns;) {
		recording_advance(recording);
		poll(NULL, 0, PACE_FAST_MS);
	}
}

// Feeds the copies from `first` on, spread over the round that ends at end_ns.
static void play_round(uint64_t end_ns, uint64_t first, uint64_t count)
{
	clock_lead_ns = end_ns - real_now_ns(); // Wraps around when the replay is slower than real time.
	pipeline_begin_round(tape.pipeline);
	pipeline_collect_jobs(tape.pipeline);
	for (uint64_t i = 0; i < count; i++) {
		struct copy *copy = &tape.copies[(first + i) % tape.count];
		uint64_t time_ns = copy->observation->time_ns = end_ns - ROUND_NS + i * ROUND_NS / count;
		real_add(tape.pipeline, pipeline_thread(tape.pipeline, copy->pid, copy->tid, time_ns),
			 copy->observation);
	}
	pipeline_end_round(tape.pipeline);
}

static void play(const struct summary *summary, uint64_t rate, uint64_t count)
{
	const struct summary before = *summary;
	uint64_t thread_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID),
		 process_ns = read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t now_ns = real_now_ns(), per_round = MAX(rate * ROUND_NS / NS_PER_S, 1);
	CALLGRIND_START_INSTRUMENTATION;
	for (uint64_t fed = 0; fed < count; fed += per_round)
		play_round(now_ns += ROUND_NS, fed, MIN(per_round, count - fed));
	// Events may wait in the merge for a job, which runs in real time.
	for (uint64_t end_ns = now_ns + SETTLE_NS + JOB_PATIENCE_NS; now_ns < end_ns; poll(NULL, 0, 1))
		play_round(now_ns += ROUND_NS, 0, 0);
	CALLGRIND_STOP_INSTRUMENTATION;
	printf("{\"captured\":%zu,\"capturedBytes\":%zu,\"stacks\":%" PRIu64 ",\"wholeStacks\":%" PRIu64
	       ",\"lost\":%" PRIu64 ",\"threadNs\":%" PRIu64 ",\"processNs\":%" PRIu64 "}\n",
	       tape.count, tape.bytes, summary->stacks - before.stacks, summary->whole_stacks - before.whole_stacks,
	       sources_lost(summary->sources) - sources_lost(before.sources),
	       read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - thread_ns,
	       read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - process_ns);
}

static int fail(const char *message)
{
	fprintf(stderr, "replay: %s\n", message);
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	if (argc <= OWN_ARGUMENTS)
		return fail("usage: replay samples|events RATE COUNT [RECORDING OPTION...]");
	tape.kind = strcmp(argv[1], "events") == 0 ? EVENT_DATA : EVENT_CPU_SAMPLE;
	uint64_t rate = strtoull(argv[2], NULL, 10), count = strtoull(argv[3], NULL, 10);

	struct error err;
	CLEANUP(record_options_free) struct record_options options;
	struct recording *recording;
	if (record_options_parse(&options, argc - OWN_ARGUMENTS, argv + OWN_ARGUMENTS, &err) < 0 ||
	    recording_create(&options.settings, &recording, &err) < 0 ||
	    recording_start(recording, &(struct interrupts){ 0 }, &err) < 0)
		return fail(err.cause);
	capture(recording);
	if (!tape.count)
		return fail("the recording had nothing to replay");
	puts("captured");
	fflush(stdout);
	getchar();
	play(recording_summary(recording), rate, count);
	int rc = recording_finish(recording, &err);
	recording_destroy(recording);
	return rc < 0 ? fail(err.cause) : EXIT_SUCCESS;
}
