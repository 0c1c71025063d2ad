#include "dotnet/exchange.h"

#include <errno.h>
#include <sys/socket.h>

#define SEND_FLAGS (MSG_NOSIGNAL | MSG_DONTWAIT)

static int send_descriptor(int fd, int passed_fd)
{
	char byte = 0;
	struct iovec data = { .iov_base = &byte, .iov_len = sizeof(byte) };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &passed_fd, sizeof(passed_fd));
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	// A runtime that refuses the request hangs up without waiting for this, and its reply says why.
	return sendmsg(fd, &message, SEND_FLAGS) < 0 && errno != EPIPE ? -errno : 0;
}

int exchange_send(int fd, const struct buffer *request, int passed_fd)
{
	ssize_t sent = send(fd, request->data, request->size, SEND_FLAGS);
	if (sent != (ssize_t)request->size)
		return sent < 0 ? -errno : -EMSGSIZE;
	return passed_fd < 0 ? 0 : send_descriptor(fd, passed_fd);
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
