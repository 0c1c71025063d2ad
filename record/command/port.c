// A runtime connects, advertises itself and waits for one command. Once that has come, it connects again for the next.
// An idle connection is kept for as long as the runtime lives, since closing it would only bring another.
#include "record/command/port.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/buffer.h"
#include "linux/clock.h"
#include "linux/fd_passing.h"
#include "record/command/hold.h"

#define CONNECTION_TIMEOUT_MS 3000 // For a client's advertisement, and for a connection that the recorder wants.
#define ACCEPT_RETRY_MS 100

#define ADVERTISE_MAGIC "ADVR_V1"
#define ADVERTISE_SIZE 34
#define COOKIE_SIZE 16

#define MAX_FOREIGN_CLIENTS 64

// The magic, the size, the command set and the command, and two spare bytes.
static const char resume_request[20] = "DOTNET_IPC_V1\0\x14\0\x04\x01\0";

enum client_state {
	CLIENT_ADVERTISING,
	CLIENT_PAUSED,
	CLIENT_RESUMED, // It replies and hangs up.
	CLIENT_IDLE,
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

// A runtime that waits for the port, or has waited. It outlasts the connections that are lent.
struct port_runtime {
	pid_t pid;
	uint8_t cookie[COOKIE_SIZE];
	int64_t release_ms;
	bool was_resumed;
};

// The recorder's wish for a connection to a runtime.
struct port_loan {
	pid_t pid;
	int reply_fd;
	int64_t deadline_ms;
};

enum {
	POLL_WAKE,
	POLL_LISTENER,
	POLL_RECORDER,
	POLL_FIRST_CLIENT,
};

struct keeper_port {
	int listen_fd;
	bool holds;
	int64_t now_ms;
	int64_t accept_after_ms;
	struct port_client *clients;
	size_t client_count;
	size_t client_capacity;
	struct port_runtime *runtimes;
	size_t runtime_count;
	size_t runtime_capacity;
	struct port_loan *loans;
	size_t loan_count;
	size_t loan_capacity;
	struct pollfd *polled;
	size_t polled_capacity;
};

struct keeper_port *port_create(int listen_fd, bool holds)
{
	struct keeper_port *port = xcalloc(1, sizeof(*port));
	port->listen_fd = listen_fd;
	port->holds = holds;
	return port;
}

static const uint8_t *cookie_of(const struct port_client *client)
{
	return client->advertisement + sizeof(ADVERTISE_MAGIC);
}

static struct port_runtime *find_runtime(const struct keeper_port *port, const struct port_client *client)
{
	for (size_t i = 0; i < port->runtime_count; i++)
		if (port->runtimes[i].pid == client->pid &&
		    !memcmp(port->runtimes[i].cookie, cookie_of(client), COOKIE_SIZE))
			return &port->runtimes[i];
	return NULL;
}

// Also forgets the runtimes that have ended, and the one that this process held before an exec.
static struct port_runtime *add_runtime(struct keeper_port *port, const struct port_client *client, int pause_fd)
{
	size_t kept = 0;
	for (size_t i = 0; i < port->runtime_count; i++) {
		pid_t pid = port->runtimes[i].pid;
		if (pid != client->pid && (kill(pid, 0) == 0 || errno != ESRCH))
			port->runtimes[kept++] = port->runtimes[i];
	}
	port->runtime_count = kept;
	bool is_announced = !client->is_foreign && hold_announce(pause_fd, client->pid);
	struct port_runtime *runtime = ARRAY_PUSH(port->runtimes, port->runtime_count, port->runtime_capacity);
	*runtime = (struct port_runtime){ .pid = client->pid,
					  .release_ms = is_announced ? port->now_ms + HOLD_TIMEOUT_MS : 0 };
	memcpy(runtime->cookie, cookie_of(client), COOKIE_SIZE);
	return runtime;
}

static void resume(struct keeper_port *port, struct port_client *client)
{
	client->state = CLIENT_RESUMED;
	client->deadline_ms = HOLD_NEVER;
	struct port_runtime *runtime = find_runtime(port, client);
	if (send(client->fd, resume_request, sizeof(resume_request), MSG_NOSIGNAL) != sizeof(resume_request))
		closep(&client->fd); // A runtime that still lives connects again.
	else if (runtime)
		runtime->was_resumed = true;
}

static void handle_advertisement(struct keeper_port *port, struct port_client *client, int pause_fd)
{
	if (memcmp(client->advertisement, ADVERTISE_MAGIC, sizeof(ADVERTISE_MAGIC)) != 0) {
		closep(&client->fd);
		return;
	}
	const struct port_runtime *runtime = NULL;
	if (port->holds)
		runtime = find_runtime(port, client) ?: add_runtime(port, client, pause_fd);
	bool is_paused = runtime && !runtime->was_resumed;
	client->state = is_paused ? CLIENT_PAUSED : CLIENT_IDLE;
	client->deadline_ms = is_paused ? runtime->release_ms : HOLD_NEVER;
}

static void read_client(struct keeper_port *port, struct port_client *client, int pause_fd)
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
			handle_advertisement(port, client, pause_fd);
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
	bool is_foreign = !hold_is_descendant(peer.pid);
	if (is_foreign && count_foreign_clients(port) >= MAX_FOREIGN_CLIENTS)
		return;
	struct port_client *client = ARRAY_PUSH(port->clients, port->client_count, port->client_capacity);
	*client = (struct port_client){ .pid = peer.pid,
					.is_foreign = is_foreign,
					.deadline_ms = port->now_ms + CONNECTION_TIMEOUT_MS };
	client->fd = TAKE_FD(fd);
}

void port_release(struct keeper_port *port, pid_t pid)
{
	for (size_t i = 0; i < port->runtime_count; i++)
		if (!pid || port->runtimes[i].pid == pid)
			port->runtimes[i].release_ms = 0;
	for (size_t i = 0; i < port->client_count; i++) {
		struct port_client *client = &port->clients[i];
		if (client->fd >= 0 && client->state == CLIENT_PAUSED && (!pid || client->pid == pid))
			resume(port, client);
	}
}

static bool hand_over(struct keeper_port *port, const struct port_loan *loan)
{
	for (size_t i = 0; i < port->client_count; i++) {
		struct port_client *client = &port->clients[i];
		// A runtime that is due to be resumed needs its connection for that.
		bool is_free = client->state == CLIENT_IDLE ||
			       (client->state == CLIENT_PAUSED && client->deadline_ms > port->now_ms);
		if (client->fd >= 0 && is_free && client->pid == loan->pid) {
			fd_passing_send(loan->reply_fd, "", 1, client->fd);
			closep(&client->fd);
			return true;
		}
	}
	return false;
}

static void settle_loans(struct keeper_port *port)
{
	size_t kept = 0;
	for (size_t i = 0; i < port->loan_count; i++) {
		struct port_loan *loan = &port->loans[i];
		if (hand_over(port, loan) || loan->deadline_ms <= port->now_ms)
			close(loan->reply_fd);
		else
			port->loans[kept++] = *loan;
	}
	port->loan_count = kept;
}

void port_lend(struct keeper_port *port, pid_t pid, int reply_fd)
{
	*ARRAY_PUSH(port->loans, port->loan_count, port->loan_capacity) =
		(struct port_loan){ pid, reply_fd, port->now_ms + CONNECTION_TIMEOUT_MS };
	settle_loans(port);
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

static void poll_descriptors(struct keeper_port *port, int wake_fd, int pause_fd, int64_t due_ms)
{
	size_t count = POLL_FIRST_CLIENT + port->client_count;
	port->polled = array_reserve(port->polled, &port->polled_capacity, count, sizeof(*port->polled));
	port->now_ms = clock_now_ns() / NS_PER_MS;
	bool accepting = port->now_ms >= port->accept_after_ms;
	if (!accepting)
		due_ms = MIN(due_ms, port->accept_after_ms);
	port->polled[POLL_WAKE] = (struct pollfd){ .fd = wake_fd, .events = POLLIN };
	port->polled[POLL_LISTENER] = (struct pollfd){ .fd = accepting ? port->listen_fd : -1, .events = POLLIN };
	port->polled[POLL_RECORDER] = (struct pollfd){ .fd = pause_fd, .events = POLLIN };
	for (size_t i = 0; i < port->client_count; i++) {
		port->polled[POLL_FIRST_CLIENT + i] = (struct pollfd){ .fd = port->clients[i].fd, .events = POLLIN };
		due_ms = MIN(due_ms, port->clients[i].deadline_ms);
	}
	for (size_t i = 0; i < port->loan_count; i++)
		due_ms = MIN(due_ms, port->loans[i].deadline_ms);
	poll(port->polled, count, due_ms == HOLD_NEVER ? -1 : (int)MAX(due_ms - port->now_ms, 0));
	port->now_ms = clock_now_ns() / NS_PER_MS;
}

void port_serve(struct keeper_port *port, int wake_fd, int pause_fd, int64_t due_ms)
{
	poll_descriptors(port, wake_fd, pause_fd, due_ms);
	for (size_t i = 0; i < port->client_count; i++)
		if (port->polled[POLL_FIRST_CLIENT + i].revents)
			read_client(port, &port->clients[i], pause_fd);
	settle_loans(port);
	expire_clients(port);
	if (port->polled[POLL_LISTENER].revents)
		accept_client(port);
}
