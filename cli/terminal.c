#include "cli/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>

#include "base/text.h"

#define CLEAR_LINE "\r\033[K"

static bool shows_status;

void terminal_status(const char *format, ...)
{
	if (!terminal_is_foreground(STDERR_FILENO))
		return;
	CLEANUP(freep) char *text = FORMAT_ARGUMENTS(format);
	CLEANUP(buffer_free) struct buffer printable = { 0 }, fitting = { 0 };
	struct winsize window = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	text_put_printable(&printable, text);
	text_put_valid(&fitting, buffer_string(&printable), window.ws_col ? window.ws_col - 1 : 79);
	fprintf(stderr, CLEAR_LINE "%s", buffer_string(&fitting));
	shows_status = true;
}

void terminal_clear_status(void)
{
	if (!shows_status)
		return;
	fputs(CLEAR_LINE, stderr);
	shows_status = false;
}

void terminal_line(FILE *stream, const char *format, ...)
{
	CLEANUP(freep) char *text = FORMAT_ARGUMENTS(format);
	CLEANUP(buffer_free) struct buffer line = { 0 };
	text_put_printable(&line, text);
	buffer_u8(&line, '\n');
	terminal_clear_status();
	fwrite(line.data, 1, line.size, stream);
}

bool terminal_has_room(int fd)
{
	return poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, 0) == 1;
}

bool terminal_is_foreground(int fd)
{
	return isatty(fd) && tcgetpgrp(fd) == getpgrp();
}
