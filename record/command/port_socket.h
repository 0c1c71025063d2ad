// Where the keeper listens for runtimes: a socket in a fresh folder.
#pragma once
#include <sys/un.h>

#include "base/error.h"

struct port_socket {
	int fd; // Listening, and non-blocking.
	struct sockaddr_un address;
};

MUST_CHECK int port_socket_open(struct port_socket *ret, struct error *err);
// Closes it, and removes it and its folder. Does nothing if fd is -1.
void port_socket_remove(struct port_socket *port);
