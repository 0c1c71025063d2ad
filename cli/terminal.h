// Text for people. Names come from other programs, so whatever could steer a terminal is escaped.
#pragma once
#include <stdbool.h>
#include <stdio.h>

#include "base/macros.h"

// Prints one line, and its newline.
PRINTF(2, 3) void terminal_line(FILE *stream, const char *format, ...);
// Shows a passing text on standard error's last line, if that is a terminal whose foreground job this is.
PRINTF(1, 2) void terminal_status(const char *format, ...);
// terminal_line does this first.
void terminal_clear_status(void);
// Whether a line can be written without waiting. Ctrl-S, a stalled ssh or a full pipe must not stop a recording.
bool terminal_has_room(int fd);
// Whether fd is a terminal whose foreground job this is.
bool terminal_is_foreground(int fd);
