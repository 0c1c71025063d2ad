// Checks of which processes a recording can reach, which matter most when the recorder is in a container. Each returns
// 0 or fills in the cause and the remedy.
#pragma once
#include "base/error.h"
#include "linux/cpus.h"

int probe_host_processes(const struct cpu_list *cpus, struct error *err);
int probe_other_users(const struct cpu_list *cpus, struct error *err);
int probe_cgroups(const struct cpu_list *cpus, struct error *err);
