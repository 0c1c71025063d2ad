// The options of an analysis's verb.
#pragma once
#include <argp.h>

#include "analysis/analysis.h"

// A new array, which ends with a zeroed option. It lacks those that write a file.
struct argp_option *analyze_list_options(const struct analysis *analysis);
