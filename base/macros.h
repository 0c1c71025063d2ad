// Attributes, scope guards and arithmetic that every module uses.
#pragma once
#include <stdlib.h>
#include <sys/param.h> // MIN and MAX
#include <unistd.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF(format_index, first_argument) __attribute__((format(printf, format_index, first_argument)))
#define CACHE_LINE_SIZE 64

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_UP(value, power_of_two) (((value) + ((power_of_two)-1)) & ~(__typeof__(value))((power_of_two)-1))

static inline void prefetch_all(const void *start, size_t size)
{
	for (size_t i = 0; i < size; i += CACHE_LINE_SIZE)
		__builtin_prefetch((const char *)start + i, 0, 2);
}

// Calls function(&variable) when the variable leaves its scope.
#define CLEANUP(function) __attribute__((cleanup(function)))

// Defines destroy##p, the guard for a pointer to type. destroy must accept NULL.
#define DEFINE_CLEANUP(type, destroy)                   \
	static inline void destroy##p(typeof(type) **p) \
	{                                               \
		destroy(*p);                            \
	}

// Moves a pointer or a descriptor out of a guarded variable.
#define TAKE(pointer)                               \
	({                                          \
		typeof(pointer) taken_ = (pointer); \
		(pointer) = NULL;                   \
		taken_;                             \
	})
#define TAKE_FD(fd)                \
	({                         \
		int taken_ = (fd); \
		(fd) = -1;         \
		taken_;            \
	})

static inline void freep(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

static inline void closep(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
