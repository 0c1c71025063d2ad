// The input is a sample_type, and then the body of a sample.
#include <assert.h>

#include "linux/perf_sample.h"

#define MAX_CHAIN 127

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void assert_within(struct cursor body, const uint8_t *start, size_t size)
{
	assert(!size || (start >= body.pos && size <= body.left && (size_t)(start - body.pos) <= body.left - size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor body = cursor_over(data, size);
	uint64_t sample_type = cursor_u16(&body);
	struct perf_sample sample;
	if (!perf_sample_parse_as(body, sample_type, MAX_CHAIN, &sample))
		return 0;
	const struct capture *capture = &sample.capture;
	assert_within(body, sample.raw.pos, sample.raw.left);
	assert_within(body, capture->kernel_frames, capture->kernel_frame_count * sizeof(uint64_t));
	assert_within(body, capture->chain, capture->chain_count * sizeof(uint64_t));
	assert_within(body, capture->stack, capture->stack_size);
	return 0;
}
