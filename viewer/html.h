// The flame graph: one page that holds its style, its script and its data.
#pragma once
#include "render/conversion.h"

conversion_writer html_write;
