// The keeper's end of the diagnostics port. It gives the recorder a way to a runtime that has no socket of its own. For
// a NativeAOT command, which passes no gate, it also holds each runtime that starts until the recorder is ready for it.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct keeper_port;

// Borrows the descriptor; with -1, port_serve only waits. `holds` tells whether runtimes wait for this port.
struct keeper_port *port_create(int listen_fd, bool holds);
// Waits until a runtime needs something, wake_fd or pause_fd is readable, or the time is due_ms. It then serves the
// runtimes, never waiting for any one of them, and announces those that are held on pause_fd, which may be -1.
void port_serve(struct keeper_port *port, int wake_fd, int pause_fd, int64_t due_ms);
// Resumes that runtime if it is held; with pid 0, all of them.
void port_release(struct keeper_port *port, pid_t pid);
// Sends that runtime's next connection on reply_fd, which it takes over. If none comes in time, it only closes
// reply_fd.
void port_lend(struct keeper_port *port, pid_t pid, int reply_fd);
