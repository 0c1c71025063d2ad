#include "record/command/port_socket.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define SOCKET_NAME "/port"

void port_socket_remove(struct port_socket *port)
{
	if (port->fd < 0)
		return;
	closep(&port->fd);
	char *path = port->address.sun_path;
	unlink(path);
	path[strlen(path) - strlen(SOCKET_NAME)] = '\0';
	rmdir(path);
}

static int open_under(const char *parent, struct port_socket *ret)
{
	struct port_socket port = { .address.sun_family = AF_UNIX };
	char folder[sizeof(port.address.sun_path) - sizeof(SOCKET_NAME)];
	if ((size_t)snprintf(folder, sizeof(folder), "%s/rec-trace-XXXXXX", parent) >= sizeof(folder))
		return -ENAMETOOLONG;
	CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || !mkdtemp(folder))
		return -errno;
	port.fd = TAKE_FD(fd);
	snprintf(port.address.sun_path, sizeof(port.address.sun_path), "%s" SOCKET_NAME, folder);

	// Root's command may become any user, and a runtime that cannot connect waits for ever.
	mode_t folder_mode = geteuid() == 0 ? 0711 : 0700;
	if (bind(port.fd, (struct sockaddr *)&port.address, sizeof(port.address)) < 0 ||
	    listen(port.fd, SOMAXCONN) < 0 || chmod(port.address.sun_path, 0666) < 0 ||
	    chmod(folder, folder_mode) < 0) {
		int rc = -errno;
		port_socket_remove(&port);
		return rc;
	}
	*ret = port;
	return 0;
}

int port_socket_open(struct port_socket *ret, struct error *err)
{
	// TMPDIR is not first, because it is often closed to other users.
	const char *const parents[] = { "/tmp", getenv("TMPDIR"), "/dev/shm" };
	int rc = -ENOENT;
	for (size_t i = 0; i < ARRAY_SIZE(parents); i++) {
		// The runtime cuts its list of ports at semicolons and commas.
		if (!parents[i] || *parents[i] != '/' || strpbrk(parents[i], ";,"))
			continue;
		rc = open_under(parents[i], ret);
		if (rc == 0)
			return 0;
	}
	error_set(err, rc, "cannot create a socket for .NET runtimes in /tmp, TMPDIR or /dev/shm");
	error_advise(err, "Set TMPDIR to a writable folder with a short path.");
	return rc;
}
