// The values of options, as people type them. Failures are ERROR_INPUT, and name the option.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "events/app_code.h"

// Fills in err with such a failure, and returns -EINVAL.
int refuse_option(struct error *err, const char *cause, const char *remedy);

// "30" (seconds), "30s", "500ms", "100us", "5m", "2h", "1d", "1.5s", "1m30s", "hh:mm:ss", "dd:hh:mm:ss", "d.hh:mm:ss".
MUST_CHECK int parse_duration(const char *option, const char *text, uint64_t *ret_ns, struct error *err);
// "64MB", "1.5 GiB", "128Mi", "500k": all powers of 1024. The unit is required.
MUST_CHECK int parse_size(const char *option, const char *text, uint64_t *ret, struct error *err);
// Whether the text has that form.
bool is_size(const char *text);
// The same forms, or a bare number of megabytes. It rounds down.
MUST_CHECK int parse_megabytes(const char *option, const char *text, unsigned max, unsigned *ret, struct error *err);
// A whole decimal number within the bounds.
MUST_CHECK int parse_number(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *ret,
			    struct error *err);
// "5", "0.5" or "5%".
MUST_CHECK int parse_percent(const char *option, const char *text, double *ret, struct error *err);
// The index of a word in a list that ends in NULL. Case, and '_' for '-', do not matter.
MUST_CHECK int parse_choice(const char *option, const char *text, const char *const *choices, int *ret,
			    struct error *err);
// Adds the value of --app to the patterns.
MUST_CHECK int parse_app_pattern(const char *text, struct app_code *code, struct error *err);
