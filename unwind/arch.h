// Everything in the unwinder, and in the perf events that feed it, that depends on the CPU.
#pragma once
#include <stdbool.h>

#include "unwind/unwind_rule.h"

#define REG_IP REG_COUNT // In the tables below.

#if defined(__x86_64__)

// A call pushes the return address, so a frame record also gives the caller's stack pointer.
#define HAS_LINK_REGISTER false
#define CODE_ADDRESS_MASK UINT64_MAX
#define RED_ZONE_SIZE 128 // A function may keep data this far below the stack pointer.

// The registers that the kernel saved for a signal handler: their offset from the stack pointer, and their order.
#define SIGNAL_REGISTERS_OFFSET 40
#define SIGNAL_SP_OFFSET 160
#define SIGNAL_REGISTERS 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, REG_IP

// The registers to ask perf_event for, and the order in which it gives them.
#define PERF_REGISTER_MASK UINT64_C(0xff01ff)
#define PERF_REGISTERS 0, 3, 2, 1, 4, 5, 6, 7, REG_IP, 8, 9, 10, 11, 12, 13, 14, 15

#elif defined(__aarch64__)

#define HAS_LINK_REGISTER true
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1) // Pointer authentication signs the bits above.
#define RED_ZONE_SIZE 0

#define SIGNAL_REGISTERS_OFFSET 312
#define SIGNAL_SP_OFFSET 560
#define SIGNAL_REGISTERS                                                                                              \
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, \
		30, 31, REG_IP

#define PERF_REGISTER_MASK ((UINT64_C(1) << 33) - 1)
#define PERF_REGISTERS SIGNAL_REGISTERS

#endif
