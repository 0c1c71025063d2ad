#include "linux/kernel_version.h"

#include <linux/version.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static unsigned parse_version(const char *text)
{
	unsigned long parts[3] = { 0 };
	char *next = (char *)text;
	for (int i = 0; i < 3 && (i == 0 || *next++ == '.'); i++)
		parts[i] = strtoul(next, &next, 10);
	return KERNEL_VERSION(parts[0], parts[1], MIN(parts[2], 255));
}

static unsigned kernel_version(const char *release, const char *version)
{
	// Debian's release stays at "6.1.0-N", and the real number is in the version.
	const char *debian = strstr(version, "Debian ");
	return parse_version(debian ? debian + strlen("Debian ") : release);
}

bool has_bpf_task_registers(const char *release, const char *version)
{
	return kernel_version(release, version) >= KERNEL_VERSION(5, 15, 0);
}

bool has_bpf_find_vma(const char *release, const char *version)
{
	return kernel_version(release, version) >= KERNEL_VERSION(5, 17, 0);
}

bool has_uretprobe_system_call(const char *release, const char *version)
{
	return kernel_version(release, version) >= KERNEL_VERSION(6, 11, 0);
}

bool task_storage_is_safe(const char *release, const char *version)
{
	return kernel_version(release, version) >= KERNEL_VERSION(6, 4, 0);
}

bool user_reads_are_safe(const char *release, const char *version)
{
	unsigned kernel = kernel_version(release, version);
	return kernel < KERNEL_VERSION(5, 19, 0) || kernel >= KERNEL_VERSION(6, 3, 10) ||
	       (kernel >= KERNEL_VERSION(6, 1, 36) && kernel < KERNEL_VERSION(6, 2, 0));
}
