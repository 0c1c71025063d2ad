// One recording, from its set-up to its finished file. The caller owns the loop, signals and the terminal:
//
//	recording_create; recording_start;
//	until it wants to stop, or recording_state says so: wait for recording_fd or the interval; recording_advance;
//	recording_finish; recording_destroy.
#pragma once
#include "record/setup/settings.h"
#include "record/sinks/interrupts.h"
#include "record/sinks/sink.h"
#include "record/sinks/summary.h"

struct recording;

enum recording_state {
	RECORDING_STARTING, // Some events are not flowing yet.
	RECORDING_RUNNING,
	RECORDING_OVER, // Its time is up, its targets have ended, or its file cannot be written.
};

// Borrows the settings for the recording's life. Until recording_start has succeeded, no file has changed. With a
// COMMAND, the conditions of command_create apply.
MUST_CHECK int recording_create(const struct record_settings *settings, struct recording **ret, struct error *err);
void recording_destroy(struct recording *recording);

// Before the start: one more sink, borrowed, for someone who is watching.
void recording_set_live_sink(struct recording *recording, struct sink *sink);
// Starts the sources and COMMAND. The threads that it starts inherit the caller's signal mask. -EINTR if there
// was an interrupt meanwhile. Later interrupts shorten the waits of recording_finish.
MUST_CHECK int recording_start(struct recording *recording, const struct interrupts *interrupts, struct error *err);
// This descriptor becomes readable when recording_advance should be called before the interval has passed.
int recording_fd(const struct recording *recording);
enum recording_state recording_advance(struct recording *recording);
// The longest that the caller may wait before the next advance.
int recording_interval_ms(struct recording *recording);

// Asks a flight recorder to write its ring. Returns false if this is not a flight recording.
bool recording_dump(struct recording *recording);

// Call these before and after this process is stopped (Ctrl-Z), so that no runtime waits for it meanwhile.
void recording_pause(struct recording *recording);
void recording_resume(struct recording *recording);

// Stops the sources and completes the file, and waits for --on-file. If it fails, the summary still tells what the file
// holds. Only the summary and the command remain, so the process may then exit without leaving anything behind.
MUST_CHECK int recording_finish(struct recording *recording, struct error *err);
// The next line that --rotate, --keep or --on-file has for the user, as a new string; or NULL.
char *recording_take_notice(struct recording *recording);
// The summary is up to date after each advance, and complete after the finish.
const struct summary *recording_summary(const struct recording *recording);
// NULL without a COMMAND.
struct command *recording_command(const struct recording *recording);
