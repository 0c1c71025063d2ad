// Whether two sums of samples differ by more than chance would make them.
//
// Samples are taken to come at random, at a steady rate on each side, and the test is the likelihood ratio of two
// Poisson rates, which holds for a handful of samples too. Where weights vary, as those of waits do, a few heavy
// samples say less than their number suggests, so the sums count in units of the sample that holds the mean weight.
#pragma once
#include "trace/metric.h"

struct noisy_sum {
	uint64_t weight, samples;
	double squares; // Of the weights.
};

static inline struct noisy_sum noisy_sum_of(const struct trace_sample *sample)
{
	return (struct noisy_sum){ sample->weight, !sample->is_continuation, (double)sample->weight * sample->weight };
}

static inline void noisy_sum_add(struct noisy_sum *sum, struct noisy_sum more)
{
	sum->weight += more.weight;
	sum->samples += more.samples;
	sum->squares += more.squares;
}

// These are for before and after.
struct noise_test {
	double exposures[2]; // How much was observed, such as seconds. Above 0.
	double periods[2];   // What each sample weighs; 0 if weights vary.
	// How many sums are compared. The more there are, the more each must differ, so that chance marks any of them
	// in under 1 of 400 comparisons.
	size_t sum_count;
};

bool change_is_noise(const struct noise_test *test, const struct noisy_sum sums[2]);
