#include "record/flight/watch.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/file.h"
#include "events/app_code.h"
#include "events/exception_events.h"
#include "events/gc_pauses.h"
#include "events/throws.h"
#include "linux/clock.h"
#include "record/events/keyed_event.h"
#include "record/flight/misses.h"
#include "record/flight/slow_activities.h"
#include "record/flight/slow_calls.h"

#define CPU_STEP_NS (100 * NS_PER_MS)
#define CPU_STEPS 10		   // Together, the second over which the load is measured.
#define OOM_STEP_NS (5 * NS_PER_S) // More than an event takes to get here.

struct trigger_state {
	struct watch *watch;
	struct map verdicts;		    // For an event trigger: by the type's index, whether it is the one.
	bool above;			    // For a CPU trigger, which fires again only after the load has fallen.
	struct slow_activities *activities; // For an activity trigger.
	bool has_fired;
	struct trigger_misses misses;
};

struct watch {
	struct watch_settings settings;
	struct trigger_state *states;
	unsigned kinds; // A bit for each that occurs.
	struct event_descriptions descriptions;
	struct gc_pauses pauses;
	struct throws throws;
	struct slow_calls calls;
	struct buffer method;
	uint64_t cpu_step, cpu_samples[CPU_STEPS];
	uint64_t oom_step;
	long earlier_oom_kills[2];
};

static bool watches(const struct watch *watch, enum trigger_kind kind)
{
	return watch->kinds >> kind & 1;
}

static struct trigger_state *state_of(const struct watch *watch, const struct trigger *trigger)
{
	return &watch->states[trigger - watch->settings.triggers];
}

PRINTF(5, 6)
static void fire(struct watch *watch, const struct trigger *trigger, uint64_t time_ns, struct thread *thread,
		 const char *format, ...)
{
	char detail[512];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(detail, sizeof(detail), format, arguments);
	va_end(arguments);
	state_of(watch, trigger)->has_fired = true;
	watch->settings.fire(watch->settings.context, &(struct firing){ trigger, time_ns, thread, detail });
}

static long count_oom_kills(void)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const char *line = file_read_all(AT_FDCWD, "/proc/vmstat", 1 << 20, &text) == 0
				   ? strstr(buffer_string(&text), "\noom_kill ")
				   : NULL;
	return line ? strtol(line + strlen("\noom_kill "), NULL, 10) : 0;
}

static void fire_for_activity(void *context, const char *title, struct thread *thread, uint64_t due_ns)
{
	struct trigger_state *state = context;
	const struct trigger *trigger = &state->watch->settings.triggers[state - state->watch->states];
	fire(state->watch, trigger, due_ns, thread, "%s has not stopped after %.0f ms", title,
	     (double)trigger->threshold / NS_PER_MS);
}

static void note_other_activity(void *context, const char *name)
{
	struct trigger_state *state = context;
	if (!state->has_fired)
		misses_add_name(&state->misses, &state->watch->settings.triggers[state - state->watch->states], name);
}

struct watch *watch_create(const struct watch_settings *settings)
{
	struct watch *watch = xcalloc(1, sizeof(*watch));
	watch->settings = *settings;
	watch->states = xcalloc(settings->trigger_count, sizeof(*watch->states));
	for (size_t i = 0; i < settings->trigger_count; i++) {
		const struct trigger *trigger = &settings->triggers[i];
		struct trigger_state *state = &watch->states[i];
		watch->kinds |= 1U << trigger->kind;
		state->watch = watch;
		if (trigger->kind == TRIGGER_ACTIVITY)
			state->activities = slow_activities_create(
				trigger->name, trigger->threshold, settings->gaps,
				(struct slow_activity_handlers){ state, fire_for_activity, note_other_activity });
	}
	watch->earlier_oom_kills[0] = watch->earlier_oom_kills[1] = watches(watch, TRIGGER_OOM) ? count_oom_kills() : 0;
	return watch;
}

void watch_destroy(struct watch *watch)
{
	if (!watch)
		return;
	for (size_t i = 0; i < watch->settings.trigger_count; i++) {
		map_free(&watch->states[i].verdicts);
		slow_activities_destroy(watch->states[i].activities);
		misses_free(&watch->states[i].misses);
	}
	free(watch->states);
	gc_pauses_free(&watch->pauses);
	throws_free(&watch->throws);
	slow_calls_free(&watch->calls);
	buffer_free(&watch->method);
	event_descriptions_free(&watch->descriptions);
	free(watch);
}

static void check_cpu(struct watch *watch, const struct trigger *trigger, struct trigger_state *state, uint64_t time_ns)
{
	uint64_t samples = 0;
	for (int i = 0; i < CPU_STEPS; i++)
		samples += watch->cpu_samples[i];
	double percent = 100.0 * samples * watch->settings.period_ns / (CPU_STEPS * CPU_STEP_NS) /
			 watch->settings.full_cpu_count;
	misses_add_level(&state->misses, percent);
	if (percent > trigger->threshold && !state->above)
		fire(watch, trigger, time_ns, NULL, "%.0f %% CPU over one second", percent);
	state->above = percent > (state->above ? 0.9 : 1) * trigger->threshold;
}

void watch_advance(struct watch *watch, uint64_t time_ns)
{
	uint64_t step = time_ns / CPU_STEP_NS;
	for (size_t i = 0; i < watch->settings.trigger_count; i++) {
		const struct trigger *trigger = &watch->settings.triggers[i];
		if (trigger->kind == TRIGGER_ACTIVITY)
			slow_activities_advance(watch->states[i].activities, time_ns);
		else if (trigger->kind == TRIGGER_CPU && step > watch->cpu_step)
			check_cpu(watch, trigger, &watch->states[i], MIN(time_ns, (watch->cpu_step + 1) * CPU_STEP_NS));
	}
	for (int i = 0; i < CPU_STEPS && watch->cpu_step + i < step; i++)
		watch->cpu_samples[(watch->cpu_step + i + 1) % CPU_STEPS] = 0;
	watch->cpu_step = MAX(watch->cpu_step, step);

	if (watches(watch, TRIGGER_OOM) && time_ns / OOM_STEP_NS > watch->oom_step) {
		watch->oom_step = time_ns / OOM_STEP_NS;
		watch->earlier_oom_kills[1] = watch->earlier_oom_kills[0];
		watch->earlier_oom_kills[0] = count_oom_kills();
	}
}

// "IOException" matches "System.IO.IOException".
static bool is_type(const char *type, const char *wanted)
{
	size_t length = strlen(type), wanted_length = strlen(wanted);
	if (length < wanted_length || strcasecmp(type + length - wanted_length, wanted) != 0)
		return false;
	return length == wanted_length || strchr(".+", type[length - wanted_length - 1]);
}

static bool is_rethrow(struct watch *watch, const struct event *event, const struct keyed_event *keyed)
{
	struct throw_site site = { 0 };
	struct frame_reader frames = { .stack = event->stack };
	for (const struct stack_frame *frame; (frame = stack_next_frame(&frames));) {
		const struct symbol *symbol = frame->symbol;
		bool is_method = symbol->assembly;
		watch->method.size = 0;
		if (is_method)
			buffer_printf(&watch->method, "%s.%s", symbol->type, symbol->name);
		bool is_app_code = is_method && process_assembly_role(event->thread->process,
								      symbol_module_path(symbol)) == ASSEMBLY_APP;
		if (!throw_site_add_frame(&site, is_method ? buffer_string(&watch->method) : NULL, is_app_code))
			break;
	}
	return throws_is_rethrow(&watch->throws, keyed, &site);
}

static void check_exception(struct watch *watch, const struct trigger *trigger, const char *wanted,
			    const struct event *event)
{
	struct cursor payload = cursor_over(event->data, event->payload_size);
	CLEANUP(buffer_free) struct buffer type_text = { 0 };
	CLEANUP(buffer_free) struct buffer message_text = { 0 };
	const char *type = exception_event_type(&type_text, payload);
	const char *message = exception_event_message(&message_text, payload);
	if (!wanted || is_type(type, wanted))
		fire(watch, trigger, event->time_ns, event->thread, "%s%s%s", type, *message ? ": " : "", message);
	else if (trigger->kind == TRIGGER_EXCEPTION && !state_of(watch, trigger)->has_fired)
		misses_add_name(&state_of(watch, trigger)->misses, trigger, type);
}

// Readers show "RequestStart" as "Request/Start", so slashes do not count.
static bool is_same_name(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "/");
		b += strspn(b, "/");
		if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return !*a && !*b;
	}
}

static void check_event(struct watch *watch, const struct trigger *trigger, struct trigger_state *state,
			const struct event *event)
{
	if (event->kind != EVENT_DATA)
		return;
	const void *verdict = map_get(&state->verdicts, event->type->index);
	if (!verdict) {
		const struct event_schema *schema = &event_descriptions_get(&watch->descriptions, event->type)->schema;
		bool of_provider = strcasecmp(schema->provider, trigger->provider) == 0;
		bool matches = of_provider && is_same_name(schema->name, trigger->name);
		if (of_provider && !matches && !trigger->is_tracepoint)
			misses_add_name(&state->misses, trigger, schema->name);
		verdict = matches ? (const void *)trigger : state;
		map_put(&state->verdicts, event->type->index, (void *)verdict);
	}
	if (verdict == trigger)
		fire(watch, trigger, event->time_ns, event->thread, "%s/%s", trigger->provider, trigger->name);
}

static const struct process *exited_process(const struct event *event)
{
	return event->kind == EVENT_PROCESS_END && !event->thread->process->replaced ? event->thread->process : NULL;
}

// The helpers that a service starts come and go all the time, so only .NET processes and named ones count.
static void check_exit(struct watch *watch, const struct trigger *trigger, const struct event *event)
{
	const struct process *process = exited_process(event);
	if (!process || !(process->runtime.is_dotnet || process->was_named))
		return;
	int status = process->wait_status;
	if (status == STATUS_UNKNOWN)
		fire(watch, trigger, event->time_ns, event->thread, "the process ended");
	else
		fire(watch, trigger, event->time_ns, event->thread, "the process ended with %s %d",
		     WIFSIGNALED(status) ? "signal" : "status",
		     WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

// The kernel's tracepoint for this fires in whichever process ran out, not in the victim; its counter needs no tracefs.
static void check_oom_kill(struct watch *watch, const struct trigger *trigger, const struct event *event)
{
	const struct process *process = exited_process(event);
	if (!process || (process->wait_status != STATUS_UNKNOWN && process->wait_status != SIGKILL))
		return;
	long kills = count_oom_kills();
	if (kills > watch->earlier_oom_kills[1]) {
		watch->earlier_oom_kills[0] = watch->earlier_oom_kills[1] = kills;
		fire(watch, trigger, event->time_ns, event->thread,
		     "the process died as the kernel killed one for want of memory");
	}
}

static void check_pause(struct watch *watch, const struct trigger *trigger, const struct event *event,
			const struct gc_pause *pause)
{
	misses_add_level(&state_of(watch, trigger)->misses, pause->duration_ns);
	if (pause->duration_ns > trigger->threshold)
		fire(watch, trigger, event->time_ns, event->thread, "a pause of %.1f ms for GC %u, generation %u",
		     (double)pause->duration_ns / NS_PER_MS, pause->number, pause->generation);
}

static void check_call(struct watch *watch, const struct trigger *trigger, const struct event *event,
		       uint64_t duration_ns)
{
	misses_add_level(&state_of(watch, trigger)->misses, duration_ns);
	if (duration_ns > trigger->threshold)
		fire(watch, trigger, event->time_ns, event->thread, "a call of %s took %.1f ms",
		     buffer_string(&watch->calls.function), (double)duration_ns / NS_PER_MS);
}

void watch_feed(struct watch *watch, const struct event *event)
{
	struct keyed_event keyed;
	bool is_keyed = watch->kinds && event_to_keyed(&watch->descriptions, event, &keyed);
	bool throws = is_keyed && keyed.description->role == ROLE_EXCEPTION &&
		      (watches(watch, TRIGGER_EXCEPTION) || watches(watch, TRIGGER_OOM)) &&
		      !is_rethrow(watch, event, &keyed);
	struct gc_pause pause;
	bool paused = is_keyed && watches(watch, TRIGGER_GC_PAUSE) &&
		      gc_pauses_feed(&watch->pauses, &keyed, &pause) == GC_STEP_PAUSE_ENDS;
	uint64_t call_ns = is_keyed && watches(watch, TRIGGER_CALL) ? slow_calls_feed(&watch->calls, event, &keyed) : 0;
	if (event->kind == EVENT_PROCESS_END)
		gc_pauses_forget_process(&watch->pauses, event_process_key(event));
	watch->cpu_samples[watch->cpu_step % CPU_STEPS] += event->kind == EVENT_CPU_SAMPLE;

	for (size_t i = 0; i < watch->settings.trigger_count; i++) {
		const struct trigger *trigger = &watch->settings.triggers[i];
		if (trigger->kind == TRIGGER_GC_PAUSE && paused) {
			check_pause(watch, trigger, event, &pause);
		} else if (trigger->kind == TRIGGER_EXCEPTION && throws) {
			check_exception(watch, trigger, trigger->name, event);
		} else if (trigger->kind == TRIGGER_ACTIVITY) {
			slow_activities_feed(watch->states[i].activities, event, is_keyed ? &keyed : NULL);
		} else if (trigger->kind == TRIGGER_CALL && call_ns) {
			check_call(watch, trigger, event, call_ns);
		} else if (trigger->kind == TRIGGER_EVENT) {
			check_event(watch, trigger, &watch->states[i], event);
		} else if (trigger->kind == TRIGGER_EXIT) {
			check_exit(watch, trigger, event);
		} else if (trigger->kind == TRIGGER_OOM) {
			if (throws)
				check_exception(watch, trigger, "System.OutOfMemoryException", event);
			check_oom_kill(watch, trigger, event);
		}
	}
}

void watch_explain_silence(const struct watch *watch, struct gaps *gaps)
{
	for (size_t i = 0; i < watch->settings.trigger_count; i++)
		if (!watch->states[i].has_fired)
			misses_explain(&watch->states[i].misses, &watch->settings.triggers[i], gaps);
}
