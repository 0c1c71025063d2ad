// The page: one file that holds its style, its script and its data.
#pragma once
#include "render/conversion.h"

// It opens on the conversion's metric, whose name may be NULL.
conversion_writer html_write;
conversion_writer html_write_comparison;
