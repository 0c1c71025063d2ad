// One request and its reply, on a non-blocking connection. No call waits.
#pragma once
#include "dotnet/ipc.h"

// Sends the request whole, then passed_fd unless it is -1. A new connection has room for the largest request.
MUST_CHECK int exchange_send(int fd, const struct buffer *request, int passed_fd);
// Adds to `received` what has arrived of the reply, and never a byte past it: a session's stream follows there.
// -EAGAIN until it is whole; -ECONNRESET if the peer hung up first; -EBADMSG if it is no reply.
MUST_CHECK int exchange_receive(int fd, struct buffer *received, struct ipc_reply *ret);
