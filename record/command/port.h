// The keeper's end of the diagnostics port: holds each runtime that starts until the recorder is ready for it.
#pragma once
#include <stdbool.h>

struct keeper_port;

// Borrows both descriptors. With both -1, port_serve only waits.
struct keeper_port *port_create(int listen_fd, int pause_fd);
// Serves runtimes and the recorder until wake_fd is readable. It never waits for any one of them.
void port_serve(struct keeper_port *port, int wake_fd);
