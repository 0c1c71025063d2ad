#include "record/pipeline/observation.h"

#include "unwind/arch.h"

struct owned_observation {
	struct observation observation;
	struct capture capture;
	uint8_t bytes[];
};

static const void *pack(uint8_t **space, const void *bytes, size_t size)
{
	if (!bytes)
		return NULL;
	const void *start = *space;
	*space = mempcpy(*space, bytes, size);
	return start;
}

struct observation *observation_copy(const struct observation *observation, size_t *size)
{
	const struct capture *capture = observation->capture ?: &(struct capture){ 0 };
	size_t kernel_size = capture->kernel_frame_count * sizeof(uint64_t),
	       chain_size = capture->chain_count * sizeof(uint64_t);
	*size = sizeof(struct owned_observation) + observation->payload_size + 2 * GUID_SIZE + kernel_size +
		chain_size + capture->code_size + capture->stack_size + capture->interrupted_size +
		(capture->red_zone ? RED_ZONE_SIZE : 0);
	struct owned_observation *copy = xmalloc(*size);
	uint8_t *space = copy->bytes;

	copy->capture = *capture;
	copy->capture.stack = pack(&space, capture->stack, capture->stack_size);
	copy->capture.red_zone = pack(&space, capture->red_zone, RED_ZONE_SIZE);
	copy->capture.interrupted_stack = pack(&space, capture->interrupted_stack, capture->interrupted_size);
	copy->capture.kernel_frames = pack(&space, capture->kernel_frames, kernel_size);
	copy->capture.chain = pack(&space, capture->chain, chain_size);
	copy->capture.code = pack(&space, capture->code, capture->code_size);

	copy->observation = *observation;
	copy->observation.capture = observation->capture ? &copy->capture : NULL;
	copy->observation.payload = pack(&space, observation->payload, observation->payload_size);
	copy->observation.activity_id = pack(&space, observation->activity_id, GUID_SIZE);
	copy->observation.related_id = pack(&space, observation->related_id, GUID_SIZE);
	return &copy->observation;
}
