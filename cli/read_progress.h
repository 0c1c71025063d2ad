// The progress of reading a trace, on the terminal's last line.
#pragma once

// From now on, reading shows its progress once it has taken half a second. It does so only in the foreground of a
// terminal, and not if standard output is a pipe, whose reader may be drawing on the same terminal.
void read_progress_enable(void);
