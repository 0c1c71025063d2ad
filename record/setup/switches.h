// Lists what a recording has switched on, for its traces.
#pragma once
#include "events/switched_on.h"
#include "record/setup/settings.h"

// kernel_sources are those of the settings that the machine has allowed. The list borrows the settings' texts; release
// it with free().
struct switched_on *switches_list(const struct record_settings *settings, unsigned kernel_sources, size_t *ret_count);
