// The ways in which a runtime's stream of the user's events ends early or is interrupted, and the gap for each. Such a
// stream is never closed before its end marker without one.
#include "dotnet/runtime_state.h"
#include "dotnet/send_timeout.h"
#include "linux/clock.h"

#define QUIET_NS NS_PER_S		// A running runtime that has sent nothing for this long holds nothing older.
#define HANG_UP_DELAY_NS (5 * NS_PER_S) // From a write that timed out until the runtime has closed the connection.
#define MEMORY_CHECK_PERIOD_NS (20 * NS_PER_MS)

static enum session_kind user_stream_kind(const struct dotnet_runtime *runtime)
{
	return runtime->uses_user_events ? SESSION_BACKUP : SESSION_EVENTS;
}

static struct dotnet_stream *user_stream(const struct dotnet_runtime *runtime)
{
	return runtime->sessions[user_stream_kind(runtime)].stream;
}

static void add_interval(struct dotnet_runtime *runtime, enum gap_kind kind, uint64_t from_ns, uint64_t until_ns)
{
	runtime_gaps_add_interval(runtime->shared->queue, kind, &runtime->process, from_ns, until_ns);
}

void runtime_begin_interruption(struct dotnet_runtime *runtime, enum gap_kind kind, uint64_t from_ns)
{
	if (runtime->interruption.from_ns)
		return;
	runtime->interruption.kind = kind;
	runtime->interruption.from_ns = from_ns;
	add_interval(runtime, kind, from_ns, 0);
}

void runtime_end_interruption(struct dotnet_runtime *runtime)
{
	if (runtime->interruption.from_ns)
		add_interval(runtime, runtime->interruption.kind, runtime->interruption.from_ns, clock_now_ns());
	runtime->interruption.from_ns = 0;
}

void runtime_note_suspension(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	const struct dotnet_stream *stream = user_stream(runtime);
	uint64_t from_ns = now_ns;
	if (stream) {
		struct stream_progress progress = stream_progress(stream);
		bool is_quiet = progress.fed_ns + QUIET_NS < now_ns && !proc_is_stopped(&runtime->process);
		from_ns = is_quiet ? now_ns - QUIET_NS : progress.complete_ns;
	}
	if (runtime->wants[SESSION_EVENTS] && (!runtime->uses_user_events || runtime->wants[SESSION_BACKUP]))
		runtime_begin_interruption(runtime, GAP_RECORDER_SUSPENDED, from_ns);
}

void runtime_note_absence(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	if (runtime->advanced_ns && now_ns >= runtime->advanced_ns + SEND_TIMEOUT_S * NS_PER_S)
		runtime->timeouts_until_ns = now_ns + HANG_UP_DELAY_NS;
}

// A stream with nothing to send cannot show how long its runtime went on sending, but the other streams can.
static uint64_t complete_until_death_ns(const struct dotnet_runtime *runtime, struct stream_progress progress)
{
	return progress.fed_ns + QUIET_NS < runtime->sent_ns ? runtime->sent_ns - QUIET_NS : progress.complete_ns;
}

static void note_what_was_sent(struct dotnet_runtime *runtime)
{
	for (enum session_kind kind = 0; kind < SESSION_KIND_COUNT; kind++)
		if (runtime->sessions[kind].stream)
			runtime->sent_ns =
				MAX(runtime->sent_ns, stream_progress(runtime->sessions[kind].stream).complete_ns);
}

bool runtime_explain_end(struct dotnet_runtime *runtime, enum session_kind kind, enum session_read_result result)
{
	const struct dotnet_session *session = &runtime->sessions[kind];
	note_what_was_sent(runtime);
	if (result == SESSION_ENDED)
		return session->wants_smaller_buffer || kind == SESSION_REFRESH ||
		       (session_is_side(kind) && runtime->sides[kind - SESSION_FIRST_SIDE].is_paused);
	uint64_t now_ns = clock_now_ns();
	runtime_note_absence(runtime, now_ns);
	bool has_timed_out = result == SESSION_HUNG_UP && session->stream && now_ns < runtime->timeouts_until_ns;
	if (!session->stream || kind != user_stream_kind(runtime)) {
		if (result == SESSION_MALFORMED)
			runtime_add_gap(runtime, GAP_CONNECTION_BROKEN);
		else if (result == SESSION_HUNG_UP && !has_timed_out)
			runtime_suspect_gap(runtime, GAP_CONNECTION_BROKEN);
		return has_timed_out;
	}
	uint64_t complete_ns = stream_progress(session->stream).complete_ns;
	if (has_timed_out) {
		runtime_begin_interruption(runtime, GAP_RECORDER_SUSPENDED, complete_ns);
	} else if (result == SESSION_MALFORMED) {
		add_interval(runtime, GAP_CONNECTION_BROKEN, complete_ns, 0);
	} else if (result == SESSION_HUNG_UP) {
		runtime->hung_up_after_ns = complete_until_death_ns(runtime, stream_progress(session->stream));
		runtime_suspect_gap(runtime, GAP_CONNECTION_BROKEN);
	}
	return has_timed_out;
}

void runtime_explain_hang_up(struct dotnet_runtime *runtime)
{
	if (!runtime->hung_up_after_ns)
		return;
	enum gap_kind kind = runtime->uses_user_events ? GAP_RUNTIME_DIED_WITH_LARGE_EVENTS : GAP_RUNTIME_DIED;
	if (!runtime->has_exited && !runtime->process.exiting && !runtime->maybe_gone)
		kind = GAP_CONNECTION_BROKEN;
	runtime->suspected_gaps &= ~(UINT64_C(1) << GAP_CONNECTION_BROKEN);
	add_interval(runtime, kind, runtime->hung_up_after_ns, 0);
	runtime->hung_up_after_ns = 0;
}

bool runtime_note_unfinished_stream(struct dotnet_runtime *runtime)
{
	const struct dotnet_stream *stream = user_stream(runtime);
	if (!stream || stream_has_ended(stream))
		return false;
	add_interval(runtime, GAP_SESSION_CUT_SHORT, stream_progress(stream).complete_ns, 0);
	return true;
}

// The buffer was given half of what was free at its start. The application may have taken that since, and so may other
// runtimes in its cgroup. Stopping the session ends the inflow at once, and keeps what the buffer holds.
void runtime_guard_memory(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	struct dotnet_session *session = &runtime->sessions[user_stream_kind(runtime)];
	if (!session->stream || session->wants_smaller_buffer || now_ns < runtime->next_memory_check_ns)
		return;
	struct stream_progress progress = stream_progress(session->stream);
	if (!progress.is_heavy || progress.fed_ns < runtime->advanced_ns || progress.buffer_mb == 1)
		return;
	runtime->next_memory_check_ns = now_ns + MEMORY_CHECK_PERIOD_NS;
	size_t free_bytes = buffer_free_memory(runtime->shared->jobs, runtime->process.pid);
	session->wants_smaller_buffer = free_bytes < ((size_t)progress.buffer_mb << 20) / 2;
}
