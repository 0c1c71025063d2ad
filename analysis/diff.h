// What the page that compares needs of `diff`, beside its result.
#pragma once
#include "analysis/analysis.h"
#include "analysis/counterparts.h"

// How an answered question has paired the functions. NULL if it has compared snapshots of a heap.
const struct counterparts *diff_counterparts(const struct question *question);
