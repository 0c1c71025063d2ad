// What a recording's options mean together: the defaults that they leave, and the combinations that make no sense.
#pragma once
#include "cli/record_options.h"

// Completes options->settings, once every option has been taken.
MUST_CHECK int record_options_complete(struct record_options *options, struct error *err);
