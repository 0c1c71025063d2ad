// The samples of perf events: which fields to ask for, and how to read them.
#pragma once
#include <linux/perf_event.h>

#include "base/cursor.h"
#include "unwind/capture.h"

struct perf_sample {
	uint64_t event_id;
	uint32_t pid, tid;
	uint64_t address;
	struct cursor raw;
	struct capture capture;
};

// Asks for the call chain, the user registers and a window of the user stack. A ring gives each sample the whole
// window.
void perf_attr_add_stack(struct perf_event_attr *attr, uint32_t window_size);

// Reads the body of a sample of an event that perf_attr and perf_attr_add_stack set up. It points into the body.
// max_chain is kernel.perf_event_max_stack.
bool perf_sample_parse(struct cursor body, bool has_raw, size_t max_chain, struct perf_sample *ret);
// Like perf_sample_parse, for an event with this sample_type. It may lack the stack, and may add an address, a period
// or raw data.
bool perf_sample_parse_as(struct cursor body, uint64_t sample_type, size_t max_chain, struct perf_sample *ret);
