#include "record/pipeline/fanout.h"

void fanout_add(struct fanout *fanout, struct sink *sink)
{
	*ARRAY_PUSH(fanout->branches, fanout->count, fanout->capacity) = (struct fanout_branch){ .sink = sink };
}

void fanout_put(struct fanout *fanout, const struct event *event)
{
	for (size_t i = 0; i < fanout->count; i++) {
		struct fanout_branch *branch = &fanout->branches[i];
		if (branch->sink->put(branch->sink, event) == SINK_FULL)
			branch->refused[event->source]++;
	}
}

void fanout_report_refusals(struct fanout *fanout, uint64_t time_ns)
{
	union {
		struct event event;
		uint8_t bytes[sizeof(struct event) + sizeof(struct loss)];
	} report = { .bytes = { 0 } };
	report.event = (struct event){ .time_ns = time_ns,
				       .cpu = CPU_UNKNOWN,
				       .payload_size = sizeof(struct loss),
				       .kind = EVENT_LOST,
				       .source = SOURCE_RECORDER };
	for (size_t i = 0; i < fanout->count; i++) {
		struct fanout_branch *branch = &fanout->branches[i];
		for (enum source source = 0; source < SOURCE_COUNT; source++) {
			if (!branch->refused[source])
				continue;
			struct loss loss = { branch->refused[source], source, LOST_IN_RECORDER };
			memcpy(report.bytes + offsetof(struct event, data), &loss, sizeof(loss));
			branch->sink->put(branch->sink, &report.event);
			branch->refused[source] = 0;
		}
	}
}

void fanout_tick(struct fanout *fanout, uint64_t now_ns, uint64_t written_ns)
{
	for (size_t i = 0; i < fanout->count; i++)
		fanout->branches[i].sink->tick(fanout->branches[i].sink, now_ns, written_ns);
}

void fanout_free(struct fanout *fanout)
{
	free(fanout->branches);
}
