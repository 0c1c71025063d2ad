#include "analysis/noise.h"

#include <math.h>

// A chi-squared variable exceeds 2 ln(1 / p) with a chance of less than p / 4, for p up to this.
#define CHANCE 0.01

bool change_is_noise(const struct noise_test *test, const struct noisy_sum sums[2])
{
	double weight = (double)sums[0].weight + sums[1].weight;
	if (weight == 0)
		return true;
	double counts[2], exposures[2];
	for (int side = 0; side < 2; side++) {
		double unit =
			test->periods[side] > 0 ? test->periods[side] : (sums[0].squares + sums[1].squares) / weight;
		counts[side] = sums[side].weight / unit;
		exposures[side] = test->exposures[side] / unit;
	}
	double common_rate = (counts[0] + counts[1]) / (exposures[0] + exposures[1]), deviance = 0;
	for (int side = 0; side < 2; side++)
		if (counts[side] > 0)
			deviance += 2 * counts[side] * log(counts[side] / (common_rate * exposures[side]));
	return deviance <= 2 * log(MAX(test->sum_count, 1) / CHANCE);
}
