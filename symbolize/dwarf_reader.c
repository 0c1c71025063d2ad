// A question is an address. An answer is a count of places, each a line, a function and a file. The child's first
// answer, which has no places, says that it has opened the file.
#include "symbolize/dwarf_reader.h"

#include <fcntl.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cursor.h"
#include "base/file.h"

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

static void set_limit(int resource, uint64_t value)
{
	struct rlimit limit;
	if (getrlimit(resource, &limit) < 0)
		_exit(EXIT_FAILURE);
	limit.rlim_cur = limit.rlim_max = MIN(value, limit.rlim_cur);
	if (setrlimit(resource, &limit) < 0)
		_exit(EXIT_FAILURE);
}

// libdw would open whatever a file names as its other parts, without checking their ids. The limit on descriptors stops
// that where there is no seccomp.
static void confine(struct dwarf_limits limits, int last_fd)
{
	static const int allowed[] = { SCMP_SYS(read),	 SCMP_SYS(pread64),	SCMP_SYS(recvfrom),
				       SCMP_SYS(sendto), SCMP_SYS(fstat),	SCMP_SYS(newfstatat),
				       SCMP_SYS(fcntl),	 SCMP_SYS(mmap),	SCMP_SYS(munmap),
				       SCMP_SYS(mremap), SCMP_SYS(mprotect),	SCMP_SYS(madvise),
				       SCMP_SYS(brk),	 SCMP_SYS(futex),	SCMP_SYS(exit_group),
				       SCMP_SYS(exit),	 SCMP_SYS(rt_sigreturn) };
	// In a container with less memory than the limit, this process is the one to be killed.
	int score_fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	if (score_fd >= 0)
		dprintf(score_fd, "1000");
	CLEANUP(buffer_free) struct buffer pages = { 0 };
	if (file_read_all(AT_FDCWD, "/proc/self/statm", MAX_TEXT_SIZE, &pages) == 0)
		limits.memory_bytes += strtoull(buffer_string(&pages), NULL, 10) * sysconf(_SC_PAGESIZE);
	closefrom(last_fd + 1);
	set_limit(RLIMIT_AS, limits.memory_bytes);
	set_limit(RLIMIT_CPU, limits.cpu_seconds);
	set_limit(RLIMIT_CORE, 0);
	set_limit(RLIMIT_NOFILE, 0);
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int rc = filter ? 0 : -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(allowed) && rc == 0; i++)
		rc = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	if (rc == 0)
		seccomp_load(filter);
}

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
	confine(limits, socket);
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
