// Yama, the security module that limits who may trace a process, and so who may read its memory.
#pragma once
#include "base/error.h"

// Fails with the cause and the remedy if it keeps this process from the memory of processes that it did not start.
MUST_CHECK int yama_check(struct error *err);
