// What the keeper's two ways of holding a runtime share: the gate, and the port of a NativeAOT command.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define HOLD_TIMEOUT_MS 3000 // For the recorder's answer.
#define HOLD_NEVER INT64_MAX

// Whether the process descends from this one.
bool hold_is_descendant(pid_t pid);
// Tells the recorder that the runtime is held. False if the recorder is gone, or pause_fd is -1.
bool hold_announce(int pause_fd, pid_t pid);
