// --rotate, --keep and --on-file.
#pragma once
#include <stdint.h>

struct continuous_settings {
	uint64_t rotate_ns;  // 0 without --rotate.
	uint64_t keep_bytes; // 0 for no limit.
	const char *on_file; // Or NULL.
	uint64_t on_file_timeout_ns;
};

// The files of a rotation end at whole periods after the recording's start. Returns the first such time after time_ns.
static inline uint64_t rotation_boundary_after(uint64_t start_ns, uint64_t rotate_ns, uint64_t time_ns)
{
	return start_ns + (time_ns < start_ns ? 1 : (time_ns - start_ns) / rotate_ns + 1) * rotate_ns;
}
