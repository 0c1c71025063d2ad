#include "dotnet/exchange.h"

#include <errno.h>
#include <sys/socket.h>

#include "linux/fd_passing.h"

int exchange_send(int fd, const struct buffer *request, int passed_fd)
{
	ssize_t sent = send(fd, request->data, request->size, MSG_NOSIGNAL | MSG_DONTWAIT);
	if (sent != (ssize_t)request->size)
		return sent < 0 ? -errno : -EMSGSIZE;
	// A runtime that refuses the request hangs up without waiting for the descriptor, and its reply says why.
	int rc = passed_fd < 0 ? 0 : fd_passing_send(fd, "", 1, passed_fd);
	return rc == -EPIPE ? 0 : rc;
}

int exchange_receive(int fd, struct buffer *received, struct ipc_reply *ret)
{
	int missing;
	while ((missing = ipc_reply_missing(cursor_over(received->data, received->size))) > 0) {
		ssize_t got = recv(fd, buffer_reserve(received, missing), missing, MSG_DONTWAIT);
		if (got <= 0)
			return got < 0 && errno == EAGAIN ? -EAGAIN : -ECONNRESET;
		received->size += got;
	}
	return missing < 0 ? missing : ipc_parse_reply(cursor_over(received->data, received->size), ret);
}
