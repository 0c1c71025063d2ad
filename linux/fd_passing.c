#include "linux/fd_passing.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union rights_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int fd_passing_send(int socket_fd, const void *bytes, size_t size, int passed_fd)
{
	struct iovec data = { .iov_base = (void *)bytes, .iov_len = size };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
	union rights_message control = { .bytes = { 0 } };
	if (passed_fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &passed_fd, sizeof(passed_fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(socket_fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -errno : 0;
}

ssize_t fd_passing_receive(int socket_fd, void *bytes, size_t size, int *passed_fd)
{
	struct iovec data = { .iov_base = bytes, .iov_len = size };
	union rights_message control = { .bytes = { 0 } };
	// The length leaves out the padding, in which a second descriptor would fit.
	struct msghdr message = {
		.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = CMSG_LEN(sizeof(int))
	};
	*passed_fd = -1;
	ssize_t got = recvmsg(socket_fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	if (got < 0)
		return -errno;
	if (control.header.cmsg_len == CMSG_LEN(sizeof(int)) && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(passed_fd, CMSG_DATA(&control.header), sizeof(*passed_fd));
	return *passed_fd < 0 && message.msg_flags & MSG_CTRUNC ? -EMFILE : got;
}
