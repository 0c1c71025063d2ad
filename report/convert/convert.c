#include "report/convert/convert.h"

#include "report/convert/formats.h"

static const struct {
	const char *extension;
	format_writer *write;
} formats[CONVERT_FORMAT_COUNT] = {
	[CONVERT_NONE] = { ".nettrace", NULL },
	[CONVERT_SPEEDSCOPE] = { ".speedscope.json", speedscope_write },
	[CONVERT_CHROMIUM] = { ".chromium.json", chromium_write },
	[CONVERT_PPROF] = { ".pb.gz", pprof_write },
	[CONVERT_FOLDED] = { ".folded", folded_write },
	[CONVERT_HTML] = { ".html", html_write },
};

const char *convert_extension(enum convert_format format)
{
	return formats[format].extension;
}

int convert_write(const struct conversion *conversion, int fd, const char *fd_name, struct error *err)
{
	struct convert_output out = { .fd = fd };
	int rc = formats[conversion->format].write(conversion, &out, err);
	if (rc < 0)
		out.pending.size = 0;
	int failure = convert_output_finish(&out);
	if (!failure)
		return rc;
	error_set(err, failure, "cannot write %s", fd_name);
	error_advise(err, "Make room, or choose another place with --output.");
	return failure;
}
