#include "linux/perf_file_id.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/cursor.h"

#define RING_PAGES 2 // A record holds a path of up to a page.

static bool parse_record(struct cursor record, const void *address, struct file_id *ret)
{
	uint32_t type = cursor_u32(&record);
	uint16_t flags = cursor_u16(&record);
	cursor_skip(&record, sizeof(uint16_t) + 2 * sizeof(uint32_t)); // The size, pid and tid.
	uint64_t start = cursor_u64(&record), size = cursor_u64(&record);
	cursor_u64(&record); // The offset.
	uint32_t major = cursor_u32(&record), minor = cursor_u32(&record);
	*ret = (struct file_id){ makedev(major, minor), cursor_u64(&record) };
	return !record.overrun && type == PERF_RECORD_MMAP2 && !(flags & PERF_RECORD_MISC_MMAP_BUILD_ID) &&
	       (uintptr_t)address - start < size;
}

bool perf_file_id_read(int fd, struct file_id *ret)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.exclude_kernel = 1,
					.mmap = 1,
					.mmap2 = 1,
					.mmap_data = 1 };
	CLEANUP(closep) int event_fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	size_t page_size = getpagesize(), ring_size = (1 + RING_PAGES) * page_size;
	struct perf_event_mmap_page *ring = mmap(NULL, ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, event_fd, 0);
	if (ring == MAP_FAILED)
		return false;
	ioctl(event_fd, PERF_EVENT_IOC_ENABLE, 0);
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0); // Nothing is read through it.
	struct cursor record = cursor_over((const uint8_t *)ring + page_size, MIN(ring->data_head, page_size));
	bool is_known = page != MAP_FAILED && parse_record(record, page, ret);
	if (page != MAP_FAILED)
		munmap(page, 1);
	munmap(ring, ring_size);
	return is_known;
}
