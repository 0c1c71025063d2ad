// Messages on a Unix socket that carry a descriptor. No call waits.
#pragma once
#include <sys/types.h>

// Sends the bytes, with a copy of passed_fd unless it is -1. 0, or a negative errno.
int fd_passing_send(int socket_fd, const void *bytes, size_t size, int passed_fd);
// The size of the message, 0 if the peer has hung up, or a negative errno: -EMFILE if there was no room for its
// descriptor. *passed_fd is that descriptor, or -1.
ssize_t fd_passing_receive(int socket_fd, void *bytes, size_t size, int *passed_fd);
