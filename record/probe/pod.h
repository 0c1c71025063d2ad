// What a recorder in a Kubernetes pod lacks, in the words of a pod's manifest.
#pragma once
#include "base/error.h"

// ERROR_MACHINE, with the remedy, unless the node's pods can be found, named and recorded from here.
MUST_CHECK int pod_check(struct error *err);
// In a pod, rewrites a remedy that asks for sudo or for capabilities.
void pod_adapt_remedy(struct error *err);
