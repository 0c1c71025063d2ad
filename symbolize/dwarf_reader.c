// A question is an address. An answer is a count of places, each a line, a function and a file. The child's first
// answer, which has no places, says that it has opened the file.
#include "symbolize/dwarf_reader.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cursor.h"
#include "base/file.h"
#include "symbolize/confinement.h"

#define MAX_TEXT_SIZE 1000
#define MAX_ANSWER_SIZE (1 + DWARF_MAX_PLACES * (8 + 3 * MAX_TEXT_SIZE))
// For a child that waits rather than computes, as on a network's disk: this many times its CPU time.
#define WAIT_FACTOR 4

struct dwarf_reader {
	pid_t pid;
	int socket;
	struct dwarf_limits limits;
	uint8_t answer[MAX_ANSWER_SIZE];
};

static void put_text(struct buffer *out, const char *text, char end)
{
	buffer_put(out, text, strnlen(text, MAX_TEXT_SIZE));
	buffer_u8(out, end);
}

__attribute__((noreturn)) static void serve(int fd, int shared_fd, int socket, struct dwarf_limits limits)
{
	// They take the places of the standard streams, so that the child holds nothing else.
	int kept[] = { fd, shared_fd < 0 ? fd : shared_fd, socket };
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		kept[i] = fcntl(kept[i], F_DUPFD, (int)ARRAY_SIZE(kept));
	for (int i = 0; i < (int)ARRAY_SIZE(kept); i++)
		if (kept[i] < 0 || dup2(kept[i], i) < 0)
			_exit(EXIT_FAILURE);
	socket = 2;
	// libdw would open whatever a file names as its other parts, without checking their ids.
	confine_child((struct child_limits){ limits.memory_bytes, limits.cpu_seconds }, socket);
	struct dwarf_lines *lines = dwarf_lines_open(0, shared_fd < 0 ? -1 : 1);
	struct buffer answer = { 0 };
	buffer_u8(&answer, 0);
	uint64_t address;
	while (lines && send(socket, answer.data, answer.size, MSG_NOSIGNAL) > 0 &&
	       recv(socket, &address, sizeof(address), 0) == sizeof(address)) {
		struct dwarf_place places[DWARF_MAX_PLACES];
		size_t count = dwarf_lines_find(lines, address, places);
		answer.size = 0;
		buffer_u8(&answer, count);
		for (size_t i = 0; i < count; i++) {
			buffer_u32(&answer, places[i].line);
			put_text(&answer, places[i].inlined ?: "", '\0');
			if (places[i].folder)
				put_text(&answer, places[i].folder, '/');
			put_text(&answer, places[i].file, '\0');
		}
	}
	_exit(EXIT_SUCCESS);
}

void dwarf_reader_destroy(struct dwarf_reader *reader)
{
	if (!reader)
		return;
	close(reader->socket);
	kill(reader->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(reader->pid, NULL, 0));
	free(reader);
}

static int receive(struct dwarf_reader *reader, struct dwarf_place places[DWARF_MAX_PLACES], struct error *err)
{
	struct pollfd readable = { .fd = reader->socket, .events = POLLIN };
	ssize_t size = 0;
	if (TEMP_FAILURE_RETRY(poll(&readable, 1, reader->limits.cpu_seconds * WAIT_FACTOR * 1000)) > 0)
		size = recv(reader->socket, reader->answer, sizeof(reader->answer), MSG_DONTWAIT);
	struct cursor answer = cursor_over(reader->answer, MAX(size, 0));
	size_t count = cursor_u8(&answer);
	answer.overrun |= count > DWARF_MAX_PLACES;
	for (size_t i = 0; i < count && !answer.overrun; i++) {
		uint32_t line = cursor_u32(&answer);
		const char *inlined = cursor_string(&answer);
		places[i] = (struct dwarf_place){ i ? inlined : NULL, .file = cursor_string(&answer), .line = line };
	}
	if (!answer.overrun && !answer.left)
		return count;
	return error_say(err, ERROR_INPUT, -EBADMSG, "is damaged, or takes more than %u s or %u MB to read",
			 reader->limits.cpu_seconds, (unsigned)(reader->limits.memory_bytes >> 20));
}

int dwarf_reader_create(int fd, int shared_fd, struct dwarf_limits limits, struct dwarf_reader **ret, struct error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_set(err, -errno, "cannot be read without a socket");
	CLEANUP(closep) int ours = ends[0];
	CLEANUP(closep) int theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return error_set(err, -errno, "cannot be read without another process");
	if (pid == 0)
		serve(fd, shared_fd, theirs, limits);
	closep(&theirs);

	struct dwarf_reader *reader = xmalloc(sizeof(*reader));
	reader->pid = pid;
	reader->socket = TAKE_FD(ours);
	reader->limits = limits;
	struct dwarf_place none[DWARF_MAX_PLACES];
	int rc = receive(reader, none, err);
	if (rc < 0) {
		dwarf_reader_destroy(reader);
		return rc;
	}
	*ret = reader;
	return 0;
}

int dwarf_reader_find(struct dwarf_reader *reader, uint64_t address, struct dwarf_place places[DWARF_MAX_PLACES],
		      struct error *err)
{
	send(reader->socket, &address, sizeof(address), MSG_NOSIGNAL | MSG_DONTWAIT); // A failure shows in the answer.
	return receive(reader, places, err);
}
