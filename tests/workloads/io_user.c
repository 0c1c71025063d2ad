// Does known amounts of I/O in the current folder, and on loopback.
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/commands.h"
#include "tests/workloads/native/workload.h"

#define BLOCK_SIZE 100
#define REPLY_SIZE 10
#define REPLY_DELAY_US 2000

static char block[BLOCK_SIZE];
static int kept_fd = -1, port;

static long must(long result, const char *what)
{
	if (result < 0)
		err(2, "%s", what);
	return result;
}

static int create(const char *path)
{
	return must(open(path, O_RDWR | O_CREAT | O_TRUNC, 0600), path);
}

static FRAME void append(long count)
{
	while (count--)
		must(write(kept_fd, block, sizeof(block)), "write");
}

static FRAME void commit(long count)
{
	while (count--) {
		append(1);
		must(fsync(kept_fd), "fsync");
	}
}

// Each gets the same descriptor, and probably the same inode and memory in the kernel. File N has N + 1 bytes.
static void use_briefly(long count)
{
	for (long i = 0; i < count; i++) {
		char name[32];
		snprintf(name, sizeof(name), "brief-%ld", i);
		int fd = create(name);
		must(write(fd, block, i % BLOCK_SIZE + 1), "write");
		close(fd);
		unlink(name);
	}
}

static void copy(long count)
{
	int fd = create("copy");
	must(copy_file_range(kept_fd, &(off_t){ 0 }, fd, NULL, count, 0), "copy_file_range");
	close(fd);
}

static void fail_to_read(long count)
{
	int fd = must(open("write-only", O_WRONLY | O_CREAT, 0600), "open");
	while (count--)
		if (read(fd, block, 1) >= 0)
			errx(2, "read a write-only file");
	close(fd);
}

static void *reply(void *listener)
{
	char request[BLOCK_SIZE];
	int fd = must(accept(*(int *)listener, NULL, NULL), "accept");
	while (recv(fd, request, sizeof(request), MSG_WAITALL) > 0) {
		usleep(REPLY_DELAY_US);
		must(send(fd, request, REPLY_SIZE, 0), "send");
	}
	close(fd);
	return NULL;
}

static void converse(struct sockaddr *address, socklen_t size, long count)
{
	int listener = must(socket(address->sa_family, SOCK_STREAM, 0), "socket");
	must(bind(listener, address, size) ?: listen(listener, 1) ?: getsockname(listener, address, &size), "listen");
	if (address->sa_family == AF_INET)
		port = ntohs(((struct sockaddr_in *)address)->sin_port);
	pthread_t server;
	pthread_create(&server, NULL, reply, &listener);
	int fd = must(socket(address->sa_family, SOCK_STREAM, 0), "socket");
	must(connect(fd, address, size), "connect");
	while (count--) {
		must(write(fd, block, sizeof(block)), "write");
		must(recv(fd, block, REPLY_SIZE, MSG_WAITALL | MSG_PEEK), "recv");
		must(recv(fd, block, REPLY_SIZE, MSG_WAITALL), "recv");
	}
	close(fd);
	pthread_join(server, NULL);
	close(listener);
}

static double now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

FRAME void answer(char *command)
{
	const char *verb = strsep(&command, " \n"), *word = strsep(&command, " \n") ?: "";
	long count = strtol(word, NULL, 10);
	struct sockaddr_in loopback = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_un local = { AF_UNIX, "/data/service.sock" };
	double start_ms = now_ms();
	if (!strcmp(verb, "keep"))
		kept_fd = create(word);
	else if (!strcmp(verb, "chroot"))
		must(chroot(word) ?: chdir("/"), "chroot");
	else if (!strcmp(verb, "append"))
		append(count);
	else if (!strcmp(verb, "commit"))
		commit(count);
	else if (!strcmp(verb, "brief"))
		use_briefly(count);
	else if (!strcmp(verb, "copy"))
		copy(count);
	else if (!strcmp(verb, "fail"))
		fail_to_read(count);
	else if (!strcmp(verb, "tcp"))
		converse((struct sockaddr *)&loopback, sizeof(loopback), count);
	else if (!strcmp(verb, "unix"))
		converse((struct sockaddr *)&local, sizeof(local), count);
	else
		errx(2, "unknown verb %s", verb);
	printf("{\"pid\":%d,\"wallMs\":%.3f,\"port\":%d}\n", getpid(), now_ms() - start_ms, port);
	fflush(stdout);
}
