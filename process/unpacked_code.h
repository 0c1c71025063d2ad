// Turns the anonymous memory into which a compressed single-file app has unpacked its precompiled code into spans of
// its program, so that it is unwound and named like any other image.
#pragma once
#include "base/jobs.h"
#include "image/packed_images.h"

struct process;

// A zeroed struct is ready for use.
struct unpacked_code {
	bool is_due; // The process has mapped anonymous code since the last look.
	bool is_listed;
	struct packed_images images; // Empty while a job has them.
	job_id job;
};

// Returns the job to wait for before an anonymous span is taken for generated code, or 0.
job_id unpacked_code_restore(struct process *process);
