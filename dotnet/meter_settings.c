#include "dotnet/meter_settings.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "dotnet/option_text.h"

bool meter_name_is_plain(const char *name)
{
	return *name && strlen(name) < MAX_METER_NAME_SIZE && !strpbrk(name, "\",;\r\n");
}

int meter_settings_add(struct meter_settings *settings, const char *text, struct error *err)
{
	CLEANUP(freep) char *plain = option_text_plain(text);
	size_t count = settings->count;
	for (char *rest = plain, *name; (name = option_text_next_word(&rest, ",;\r\n"));) {
		const char *star = strchr(name, '*'), *backslash = strchr(name, '\\');
		if (!meter_name_is_plain(name) || (star && (star[1] || backslash)) ||
		    (backslash && (backslash == name || !backslash[1])) || strchr(name, '[')) {
			error_say(err, ERROR_INPUT, -EINVAL, "--meters cannot take \"%.100s\"", name);
			error_advise(err, "Give a meter's name, the beginning of one and a *, or 'METER\\INSTRUMENT'.");
			return -EINVAL;
		}
		if (settings->count == MAX_METER_PATTERNS) {
			error_say(err, ERROR_INPUT, -E2BIG, "--meters takes at most %d names", MAX_METER_PATTERNS);
			error_advise(err, "A name that ends with * stands for all that begin so.");
			return -E2BIG;
		}
		memcpy(settings->patterns[settings->count++], name, strlen(name) + 1);
	}
	if (settings->count > count)
		return 0;
	error_say(err, ERROR_INPUT, -EINVAL, "--meters needs the name of a meter");
	error_advise(err, "--meters '*' records them all.");
	return -EINVAL;
}
