// The output of --rotate: a series of traces, each of which begins where the last one ended.
//
// A file has the events after its start, up to and including its end. So the events at its very start are those that
// are restated. An event that comes after its file has ended goes into the next one, as a late one. A file that fails
// does not end the recording: the rest of its events count as lost, and another file is begun soon.
#pragma once
#include "record/continuous/file_series.h"
#include "record/sinks/output.h"

// Borrows the series and the summary, whose `trace` gets the totals of all files and the path of the last. With
// max_size, the recording ends once its files take more than that together.
struct output *rotation_create(struct file_series *series, uint64_t period_ns, uint64_t max_size,
			       struct summary *summary);
