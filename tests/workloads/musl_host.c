// What NuGet's packs for musl lack, and a distribution with musl would have. The packs for arm64 lack the program too.
#ifdef SHIM
// GCC's libraries and OpenSSL here are built for glibc. They run on musl if this stands in for glibc's loader, which
// they ask for.
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

unsigned cpu_model[4] __asm__("__cpu_model");
int cpu_indicator_init(void) __asm__("__cpu_indicator_init");
size_t format_time(char *text, size_t size, const char *format, const struct tm *time,
		   locale_t locale) __asm__("__strftime_l");
// Without this symbol, they take the program to have one thread.
int create_key(pthread_key_t *key, void (*destroy)(void *)) __asm__("__pthread_key_create");
void *copy(void *to, const void *from, size_t size) __asm__("__memcpy_chk");
void *fill(void *to, int byte, size_t size) __asm__("__memset_chk");
// The workloads reach none of these.
__asm__(".irp name, __fdelt_chk, __fprintf_chk, __sprintf_chk, __strcat_chk, __syslog_chk, __vfprintf_chk, getcontext, "
	"makecontext, setcontext\n"
	".globl \\name\n.type \\name, @function\n\\name: ud2\n.endr");

void *copy(void *to, const void *from, size_t size)
{
	return memcpy(to, from, size);
}

void *fill(void *to, int byte, size_t size)
{
	return memset(to, byte, size);
}

int create_key(pthread_key_t *key, void (*destroy)(void *))
{
	return pthread_key_create(key, destroy);
}

int cpu_indicator_init(void)
{
	return 0;
}

size_t format_time(char *text, size_t size, const char *format, const struct tm *time, locale_t locale)
{
	return strftime_l(text, size, format, time, locale);
}
#else
// The program `dotnet`, which leaves all its work to hostfxr. There is no ICU, as in Microsoft's images of Alpine.
#include <stdlib.h>

int hostfxr_main(int argc, char **argv);

int main(int argc, char **argv)
{
	setenv("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1", 0);
	return hostfxr_main(argc, argv);
}
#endif
