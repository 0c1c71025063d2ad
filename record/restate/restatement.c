#include "record/restate/restatement.h"

void restatement_pass(struct restatement *restatement, const struct event *event)
{
	if (event->kind == EVENT_CPU_SAMPLE)
		return;
	open_states_pass(&restatement->states, event);
	open_requests_pass(&restatement->requests, event);
	kept_objects_pass(&restatement->objects, event);
	open_blocks_pass(&restatement->blocks, event);
}

void restatement_write(struct restatement *restatement, struct trace_writer *writer, uint64_t start_ns,
		       const struct gaps *gaps)
{
	open_states_restate(&restatement->states, writer, start_ns, gaps);
	open_requests_restate(&restatement->requests, writer, start_ns, gaps);
	kept_objects_restate(&restatement->objects, writer, start_ns);
	open_blocks_restate(&restatement->blocks, writer, start_ns);
}

void restatement_free(struct restatement *restatement)
{
	open_states_free(&restatement->states);
	open_requests_free(&restatement->requests);
	kept_objects_free(&restatement->objects);
	open_blocks_free(&restatement->blocks);
}
