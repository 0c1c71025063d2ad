// What NuGet's packs for musl lack, and a distribution with musl would have.
#ifdef SHIM
// GCC's libraries here are built for glibc. They run on musl if this stands in for glibc's loader, which they ask for.
#include <locale.h>
#include <pthread.h>
#include <time.h>

unsigned cpu_model[4] __asm__("__cpu_model");
int cpu_indicator_init(void) __asm__("__cpu_indicator_init");
size_t format_time(char *text, size_t size, const char *format, const struct tm *time,
		   locale_t locale) __asm__("__strftime_l");
// Without this symbol, they take the program to have one thread.
int create_key(pthread_key_t *key, void (*destroy)(void *)) __asm__("__pthread_key_create");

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
