#include "linux/cpus.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/file.h"

#define MAX_CPU_NUMBER 65535 // An event stores its CPU in 16 bits.
#define MAX_PLUGGED_CPUS 2

static bool parse_number(const char **text, unsigned long *ret)
{
	const char *start = *text + strspn(*text, " \t\n");
	char *end;
	*ret = strtoul(start, &end, 10);
	*text = end + strspn(end, " \t\n");
	return isdigit((unsigned char)*start) && *ret <= MAX_CPU_NUMBER;
}

bool cpu_list_parse(struct cpu_list *list, const char *text)
{
	do {
		unsigned long first, last;
		if (!parse_number(&text, &first))
			return false;
		last = first;
		if (*text == '-' && (text++, !parse_number(&text, &last) || last < first))
			return false;
		for (unsigned cpu = first; cpu <= last; cpu++)
			cpu_list_add(list, cpu);
	} while (*text == ',' && *++text);
	return !*text;
}

static bool read_list(struct cpu_list *list, const char *path)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	return file_read_all(AT_FDCWD, path, 1 << 20, &text) == 0 && cpu_list_parse(list, buffer_string(&text));
}

int cpu_list_read_online(struct cpu_list *list, struct error *err)
{
	if (read_list(list, "/sys/devices/system/cpu/online"))
		return 0;
	error_say(err, ERROR_MACHINE, -ENOENT, "cannot read the list of CPUs in /sys/devices/system/cpu/online");
	error_advise(err, "Mount sysfs: mount -t sysfs sysfs /sys");
	return -ENOENT;
}

void cpu_list_add(struct cpu_list *list, unsigned cpu)
{
	if (!cpu_list_has(list, cpu))
		*ARRAY_PUSH(list->items, list->count, list->capacity) = cpu;
}

char *cpu_list_format(const struct cpu_list *list)
{
	struct buffer text = { 0 };
	for (size_t first = 0, last; first < list->count; first = last + 1) {
		for (last = first; last + 1 < list->count && list->items[last + 1] == list->items[last] + 1;)
			last++;
		buffer_printf(&text, "%s%u", first ? "," : "", list->items[first]);
		if (last > first)
			buffer_printf(&text, "-%u", list->items[last]);
	}
	return buffer_string(&text);
}

bool cpu_list_has(const struct cpu_list *list, unsigned cpu)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == cpu)
			return true;
	return false;
}

void cpu_list_free(struct cpu_list *list)
{
	free(list->items);
	*list = (struct cpu_list){ 0 };
}

unsigned cpu_number_limit(void)
{
	CLEANUP(cpu_list_free) struct cpu_list possible = { 0 };
	if (!read_list(&possible, "/sys/devices/system/cpu/possible") || !possible.count)
		return sysconf(_SC_NPROCESSORS_CONF);
	return possible.items[possible.count - 1] + 1;
}

unsigned cpu_spare_count(void)
{
	CLEANUP(cpu_list_free) struct cpu_list online = { 0 };
	CLEANUP(cpu_list_free) struct cpu_list present = { 0 };
	if (!read_list(&online, "/sys/devices/system/cpu/online") ||
	    !read_list(&present, "/sys/devices/system/cpu/present"))
		return 0;
	size_t most = MIN(present.count + MAX_PLUGGED_CPUS, cpu_number_limit());
	return most - MIN(most, online.count);
}
