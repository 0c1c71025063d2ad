// Asks perf_event what it calls a file. From Linux 6.8 to 6.17, its records of mappings give the file on overlayfs the
// device and inode that it has in its layer, which neither stat nor /proc shows.
#pragma once
#include "linux/maps.h"

// False if this user may not use perf_event, or the file cannot be mapped.
bool perf_file_id_read(int fd, struct file_id *ret);
