#include "record/continuous/notices.h"

#include "base/alloc.h"

static char *take_oldest(struct notices *notices)
{
	char *line = TAKE(notices->lines[notices->first]);
	notices->first = (notices->first + 1) % MAX_NOTICES;
	notices->count--;
	return line;
}

void notices_add(struct notices *notices, const char *format, ...)
{
	char *line = FORMAT_ARGUMENTS(format);
	pthread_mutex_lock(&notices->lock);
	if (notices->count == MAX_NOTICES)
		free(take_oldest(notices));
	notices->lines[(notices->first + notices->count++) % MAX_NOTICES] = line;
	pthread_mutex_unlock(&notices->lock);
}

void notices_add_output(struct notices *notices, const char *prefix, struct buffer *output)
{
	char *rest;
	for (char *line = strtok_r(buffer_string(output), "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
		notices_add(notices, "%s%s", prefix, line);
}

char *notices_take(struct notices *notices)
{
	if (!notices->count)
		return NULL;
	pthread_mutex_lock(&notices->lock);
	char *line = take_oldest(notices);
	pthread_mutex_unlock(&notices->lock);
	return line;
}

void notices_free(struct notices *notices)
{
	while (notices->count)
		free(take_oldest(notices));
}
