// The verbs of the native workload. Times are milliseconds of the thread's CPU time.
#pragma once
#include <stdint.h>

// Keeps a function as a frame of its own, under its own name.
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

// Uses the CPU for that long, nearly all of it in this function.
void spin(long ms);
int64_t thread_cpu_us(void);

void run_split(long ms);
void run_deep(long ms, long depth);
void run_chain(long ms);
void run_system_calls(long ms);
void run_clock(long ms);
void run_signal(long ms);

void run_writes(long count);
void run_faults(long pages, const char *path);
void run_disk_writes(long count, const char *path);
void run_user_events(long count);

void run_threads(long ms, long count);
void run_fork(long ms);
void run_exec(const char *program, const char *command);
void run_plugin(long ms, const char *path);
// Works in a copy of its own code at 0x10000000, as a JIT compiler's would.
void run_generated(long ms);
// Runs the program that many times, one after another.
void run_processes(long count, const char *program);
