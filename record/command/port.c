// A runtime connects, advertises itself and waits for one command. After ResumeRuntime it replies, hangs up, and at
// once connects again for the next command. That second connection is held for as long as the runtime lives, since
// closing it would only bring a third.
#include "record/command/port.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "linux/clock.h"
#include "linux/proc.h"

#define TIMEOUT_MS 3000 // For the recorder's answer, and for a client's advertisement.
#define ACCEPT_RETRY_MS 100
#define NEVER INT64_MAX

#define ADVERTISE_MAGIC "ADVR_V1"
#define ADVERTISE_SIZE 34
#define COOKIE_SIZE 16

#define MAX_FOREIGN_CLIENTS 64
#define MAX_ANCESTORS 1024

// The magic, the size, the command set and the command, and two spare bytes.
static const char resume_request[20] = "DOTNET_IPC_V1\0\x14\0\x04\x01\0";

enum client_state {
	CLIENT_ADVERTISING,
	CLIENT_PAUSED,
	CLIENT_IDLE, // It was resumed, and its connection stays open until it hangs up.
};

struct port_client {
	int fd; // -1 once it is closed.
	pid_t pid;
	bool is_foreign; // Not our descendant: it is resumed without telling the recorder.
	enum client_state state;
	int64_t deadline_ms;
	uint8_t advertisement[ADVERTISE_SIZE];
	size_t received;
};

struct resumed_runtime {
	pid_t pid;
	uint8_t cookie[COOKIE_SIZE];
};

enum {
	POLL_WAKE,
	POLL_LISTENER,
	POLL_RECORDER,
	POLL_FIRST_CLIENT,
};

struct keeper_port {
	int listen_fd;
	int pause_fd; // -1 once the recorder is gone.
	int64_t now_ms;
	int64_t accept_after_ms;
	struct port_client *clients;
	size_t client_count;
	size_t client_capacity;
	struct resumed_runtime *resumed;
	size_t resumed_count;
	size_t resumed_capacity;
	struct pollfd *polled;
	size_t polled_capacity;
};

struct keeper_port *port_create(int listen_fd, int pause_fd)
{
	struct keeper_port *port = xcalloc(1, sizeof(*port));
	port->listen_fd = listen_fd;
	port->pause_fd = pause_fd;
	return port;
}

static bool is_descendant(pid_t pid)
{
	for (unsigned i = 0; i < MAX_ANCESTORS && pid > 0; i++) {
		struct proc_status status;
		pid = proc_read_status(pid, &status) == 0 ? status.parent_pid : 0;
		if (pid == getpid())
			return true;
	}
	return false;
}

static const uint8_t *cookie_of(const struct port_client *client)
{
	return client->advertisement + sizeof(ADVERTISE_MAGIC);
}

static bool was_resumed(const struct keeper_port *port, const struct port_client *client)
{
	for (size_t i = 0; i < port->resumed_count; i++)
		if (port->resumed[i].pid == client->pid &&
		    !memcmp(port->resumed[i].cookie, cookie_of(client), COOKIE_SIZE))
			return true;
	return false;
}

// Also forgets the runtimes that have ended, and the one that this process held before an exec.
static void remember_resumed(struct keeper_port *port, const struct port_client *client)
{
	size_t kept = 0;
	for (size_t i = 0; i < port->resumed_count; i++) {
		pid_t pid = port->resumed[i].pid;
		if (pid != client->pid && (kill(pid, 0) == 0 || errno != ESRCH))
			port->resumed[kept++] = port->resumed[i];
	}
	port->resumed_count = kept;
	struct resumed_runtime *runtime = ARRAY_PUSH(port->resumed, port->resumed_count, port->resumed_capacity);
	runtime->pid = client->pid;
	memcpy(runtime->cookie, cookie_of(client), COOKIE_SIZE);
}

static void set_idle(struct port_client *client)
{
	client->state = CLIENT_IDLE;
	client->deadline_ms = NEVER;
}

static void resume(struct keeper_port *port, struct port_client *client)
{
	set_idle(client);
	if (send(client->fd, resume_request, sizeof(resume_request), MSG_NOSIGNAL) == sizeof(resume_request))
		remember_resumed(port, client);
	else
		closep(&client->fd); // A runtime that still lives connects again.
}

static void handle_advertisement(struct keeper_port *port, struct port_client *client)
{
	if (memcmp(client->advertisement, ADVERTISE_MAGIC, sizeof(ADVERTISE_MAGIC)) != 0) {
		closep(&client->fd);
	} else if (was_resumed(port, client)) {
		set_idle(client);
	} else if (!client->is_foreign && port->pause_fd >= 0 &&
		   send(port->pause_fd, &client->pid, sizeof(client->pid), MSG_NOSIGNAL | MSG_DONTWAIT) > 0) {
		client->state = CLIENT_PAUSED;
		client->deadline_ms = port->now_ms + TIMEOUT_MS;
	} else {
		resume(port, client);
	}
}

static void read_client(struct keeper_port *port, struct port_client *client)
{
	uint8_t ignored[256];
	bool advertising = client->state == CLIENT_ADVERTISING;
	ssize_t size = advertising ? read(client->fd, client->advertisement + client->received,
					  ADVERTISE_SIZE - client->received)
				   : read(client->fd, ignored, sizeof(ignored));
	if (size == 0 || (size < 0 && errno != EAGAIN)) {
		closep(&client->fd);
	} else if (size > 0 && advertising) {
		client->received += size;
		if (client->received == ADVERTISE_SIZE)
			handle_advertisement(port, client);
	}
}

static size_t count_foreign_clients(const struct keeper_port *port)
{
	size_t count = 0;
	for (size_t i = 0; i < port->client_count; i++)
		count += port->clients[i].is_foreign;
	return count;
}

static void accept_client(struct keeper_port *port)
{
	CLEANUP(closep) int fd = accept4(port->listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (fd < 0) { // Out of descriptors, the listener would stay readable.
		port->accept_after_ms = port->now_ms + ACCEPT_RETRY_MS;
		return;
	}
	// The advertised pid is that of the runtime's own namespace, and anyone can claim it.
	struct ucred peer;
	socklen_t peer_size = sizeof(peer);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) < 0)
		return;
	bool is_foreign = !is_descendant(peer.pid);
	if (is_foreign && count_foreign_clients(port) >= MAX_FOREIGN_CLIENTS)
		return;
	struct port_client *client = ARRAY_PUSH(port->clients, port->client_count, port->client_capacity);
	*client = (struct port_client){ .pid = peer.pid,
					.is_foreign = is_foreign,
					.deadline_ms = port->now_ms + TIMEOUT_MS };
	client->fd = TAKE_FD(fd);
}

static void read_recorder(struct keeper_port *port)
{
	pid_t pid = 0;
	ssize_t size = recv(port->pause_fd, &pid, sizeof(pid), MSG_DONTWAIT);
	bool gone = size == 0 || (size < 0 && errno != EAGAIN);
	if (gone)
		port->pause_fd = -1;
	for (size_t i = 0; i < port->client_count; i++) {
		struct port_client *client = &port->clients[i];
		if (client->fd >= 0 && client->state == CLIENT_PAUSED && (gone || client->pid == pid))
			resume(port, client);
	}
}

// Acts on deadlines, and drops the clients that are closed.
static void expire_clients(struct keeper_port *port)
{
	size_t kept = 0;
	for (size_t i = 0; i < port->client_count; i++) {
		struct port_client *client = &port->clients[i];
		if (client->fd >= 0 && client->deadline_ms <= port->now_ms) {
			if (client->state == CLIENT_PAUSED)
				resume(port, client);
			else
				closep(&client->fd);
		}
		if (client->fd >= 0)
			port->clients[kept++] = *client;
	}
	port->client_count = kept;
}

static void poll_descriptors(struct keeper_port *port, int wake_fd)
{
	size_t count = POLL_FIRST_CLIENT + port->client_count;
	port->polled = array_reserve(port->polled, &port->polled_capacity, count, sizeof(*port->polled));
	bool accepting = port->now_ms >= port->accept_after_ms;
	int64_t deadline_ms = accepting ? NEVER : port->accept_after_ms;
	port->polled[POLL_WAKE] = (struct pollfd){ .fd = wake_fd, .events = POLLIN };
	port->polled[POLL_LISTENER] = (struct pollfd){ .fd = accepting ? port->listen_fd : -1, .events = POLLIN };
	port->polled[POLL_RECORDER] = (struct pollfd){ .fd = port->pause_fd, .events = POLLIN };
	for (size_t i = 0; i < port->client_count; i++) {
		port->polled[POLL_FIRST_CLIENT + i] = (struct pollfd){ .fd = port->clients[i].fd, .events = POLLIN };
		deadline_ms = MIN(deadline_ms, port->clients[i].deadline_ms);
	}
	poll(port->polled, count, deadline_ms == NEVER ? -1 : (int)MAX(deadline_ms - port->now_ms, 0));
	port->now_ms = clock_now_ns() / NS_PER_MS;
}

void port_serve(struct keeper_port *port, int wake_fd)
{
	do {
		poll_descriptors(port, wake_fd);
		for (size_t i = 0; i < port->client_count; i++)
			if (port->polled[POLL_FIRST_CLIENT + i].revents)
				read_client(port, &port->clients[i]);
		if (port->polled[POLL_RECORDER].revents)
			read_recorder(port);
		expire_clients(port);
		if (port->polled[POLL_LISTENER].revents)
			accept_client(port);
	} while (!port->polled[POLL_WAKE].revents);
}
