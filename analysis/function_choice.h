// The one function of a profile that a user means by a name.
#pragma once
#include "analysis/profile.h"

struct function_choice {
	const struct profile_function *function;
	size_t other_matches; // Functions that the name fits as well, or less well if they are heavier.
	const struct profile_function *heaviest_other;
};

// The heaviest of those that the name fits best. ERROR_INPUT, -ENOENT, if no sample has such a function.
MUST_CHECK int function_choose(struct function_choice *choice, const struct sample_profile *profile, const char *name,
			       struct error *err);
