#include "cli/terminal.h"

#include <poll.h>

#include "base/text.h"

void terminal_line(FILE *stream, const char *format, ...)
{
	CLEANUP(freep) char *text = FORMAT_ARGUMENTS(format);
	CLEANUP(buffer_free) struct buffer line = { 0 };
	text_put_printable(&line, text);
	buffer_u8(&line, '\n');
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
