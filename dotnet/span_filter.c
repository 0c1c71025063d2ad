#include "dotnet/span_filter.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>

#include "base/file.h"
#include "base/text.h"
#include "dotnet/option_text.h"
#include "events/span_events.h"
#include "image/assembly_file.h"
#include "image/cli_metadata.h"
#include "image/r2r_directory.h"
#include "linux/dotnet_host.h"
#include "linux/proc.h"

#define MAX_NAME_LENGTH 128
#define MAX_RANK_SIZE (64 << 10)
#define MAX_FILES 8192

enum {
	RANK_LIKELY,   // The name and the texts of an assembly that uses ActivitySource.
	RANK_POSSIBLE, // Its namespaces; the name and the texts of any other.
	RANK_UNLIKELY, // Its types, and texts with blanks.
};

// These are in the shared framework, which is not searched.
static const char *const framework_sources[] = {
	"Microsoft.AspNetCore",
	"Microsoft.AspNetCore.Components",
	"Microsoft.AspNetCore.Components.Server.Circuits",
	"Microsoft.AspNetCore.SignalR.Server",
	"System.Net.Http",
	"Experimental.System.Net.Http.Connections",
	"Experimental.System.Net.NameResolution",
	"Experimental.System.Net.Security",
	"Experimental.System.Net.Sockets",
};

// The filter has no way to escape what it gives a meaning.
static bool fits_filter(const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if ((unsigned char)name[i] < ' ' || strchr("\"*+/:", name[i]))
			return false;
	return length && length <= MAX_NAME_LENGTH;
}

// With any sampling but Propagate, the app would export spans that it had chosen to drop, and so would those that it
// calls.
static void put_line(struct buffer *lines, const char *name, size_t length)
{
	buffer_printf(lines, "[AS]%.*s/-Propagate:-" SPAN_VALUES, (int)length, name);
}

bool span_source_is_prefix(const char *source)
{
	return *source != '*' && strchr(source, '*');
}

int span_filter_add(struct provider_list *list, const char *sources, struct error *err)
{
	if (provider_list_find(list, PROVIDER_DIAGNOSTIC_SOURCE)) {
		error_say(err, ERROR_INPUT, -EINVAL, "--spans needs the one filter of " PROVIDER_DIAGNOSTIC_SOURCE);
		error_advise(err, "Leave that provider out of --providers.");
		return -EINVAL;
	}
	CLEANUP(freep) char *copy = option_text_plain(sources);
	CLEANUP(buffer_free) struct buffer arguments = { 0 };
	size_t count = 0;
	for (char *rest = copy, *source; (source = strsep(&rest, ",")); count++) {
		source += strspn(source, " ");
		size_t length = strlen(source);
		while (length && source[length - 1] == ' ')
			source[--length] = '\0';
		// A prefix also stands for the source that has no more to its name.
		if (length > 1 && source[length - 1] == '*')
			length -= length > 2 && source[length - 2] == '.' ? 2 : 1;
		if (!fits_filter(source, length) && strcmp(source, "*") != 0) {
			error_say(err, ERROR_INPUT, -EINVAL, "--spans cannot be '%.100s'", source);
			error_advise(err,
				     "Give the name of an ActivitySource, or its beginning and *, as in 'Shop.*'. A "
				     "runtime takes no name with \", +, / or :.");
			return -EINVAL;
		}
		if (count == MAX_SPAN_SOURCES)
			return error_say(err, ERROR_INPUT, -E2BIG, "--spans takes at most %d sources",
					 MAX_SPAN_SOURCES);
		buffer_put(&list->span_sources, source, strlen(source) + 1);
		buffer_text(&arguments, count ? "\r\n" : FILTER_START);
		put_line(&arguments, source, length);
	}
	buffer_u8(&arguments, '"');
	struct provider spans = { PROVIDER_DIAGNOSTIC_SOURCE, 0x2, EVENT_LEVEL_INFORMATIONAL,
				  .arguments = buffer_string(&arguments) };
	struct provider ids = { PROVIDER_TASKS, KEYWORD_ACTIVITY_IDS, EVENT_LEVEL_INFORMATIONAL, .arguments = "" };
	return provider_list_add(list, spans, err) ?: provider_list_add(list, ids, err);
}

static void offer(struct source_names *names, const char *name, unsigned rank)
{
	struct buffer *kept = &names->by_rank[strchr(name, ' ') ? RANK_UNLIKELY : rank];
	const char *pattern;
	BUFFER_FOR_EACH_STRING(pattern, names->patterns) {
		if (span_source_is_prefix(pattern) && span_source_matches(name, pattern) &&
		    fits_filter(name, strlen(name)) && kept->size < MAX_RANK_SIZE) {
			size_t size = strlen(name) + 1;
			// The types of one namespace follow each other.
			if (kept->size < size || memcmp(kept->data + kept->size - size, name, size) != 0)
				buffer_put(kept, name, size);
			return;
		}
	}
}

static bool uses_activity_source(const struct cli_metadata *metadata)
{
	struct cli_type type;
	for (uint32_t row = 1; cli_type_get(metadata, (struct cli_token){ CLI_TYPE_REF, row }, &type); row++)
		if (strcmp(type.name, "ActivitySource") == 0)
			return true;
	return false;
}

void source_names_search(struct source_names *names, const struct pe_file *assembly)
{
	struct cli_metadata *metadata = cli_metadata_create(assembly, r2r_find_metadata(assembly));
	if (!metadata)
		return;
	bool is_user = uses_activity_source(metadata);
	offer(names, cli_assembly_name(metadata), is_user ? RANK_LIKELY : RANK_POSSIBLE);
	CLEANUP(buffer_free) struct buffer heap = { 0 };
	CLEANUP(buffer_free) struct buffer text = { 0 };
	bool has_texts = pe_file_read(assembly, cli_literals_range(metadata), &heap);
	for (struct cursor c = pe_bytes(&heap); has_texts && c.left && !c.overrun;) {
		struct cursor literal = cursor_split(&c, cli_read_number(&c));
		literal.left &= ~(size_t)1; // A byte of flags follows the UTF-16.
		if (!literal.left || literal.left > 2 * MAX_NAME_LENGTH)
			continue;
		text.size = 0;
		text_from_utf16(&text, literal);
		offer(names, buffer_string(&text), is_user ? RANK_LIKELY : RANK_POSSIBLE);
	}
	struct cli_type type;
	for (uint32_t row = 1; is_user && cli_type_get(metadata, (struct cli_token){ CLI_TYPE_DEF, row }, &type);
	     row++) {
		if (type.outer.row || *type.name == '<')
			continue;
		text.size = 0;
		buffer_printf(&text, "%.*s%s%.*s", MAX_NAME_LENGTH, type.namespace, *type.namespace ? "." : "",
			      MAX_NAME_LENGTH, type.name);
		offer(names, type.namespace, RANK_POSSIBLE);
		offer(names, buffer_string(&text), RANK_UNLIKELY);
	}
	cli_metadata_destroy(metadata);
}

char *source_names_widen(struct source_names *names, const char *arguments, size_t room, bool *ret_is_cut)
{
	struct buffer widened = { 0 };
	CLEANUP(buffer_free) struct buffer line = { 0 };
	buffer_text(&widened, FILTER_START);
	*ret_is_cut = false;
	for (size_t rank = 0; rank < ARRAY_SIZE(names->by_rank); rank++) {
		const char *name;
		BUFFER_FOR_EACH_STRING(name, &names->by_rank[rank]) {
			line.size = 0;
			put_line(&line, name, strlen(name));
			if (strstr(buffer_string(&widened), buffer_string(&line)) ||
			    strstr(arguments, buffer_string(&line)))
				continue;
			if (widened.size + line.size + strlen("\r\n") <= room)
				buffer_printf(&widened, "%s\r\n", buffer_string(&line));
			else
				*ret_is_cut |= rank != RANK_UNLIKELY;
		}
	}
	buffer_text(&widened, arguments + strlen(FILTER_START));
	return buffer_string(&widened);
}

void source_names_free(struct source_names *names)
{
	for (size_t rank = 0; rank < ARRAY_SIZE(names->by_rank); rank++)
		buffer_free(&names->by_rank[rank]);
}

static bool is_assembly_name(const char *name, size_t length)
{
	return length > strlen(".dll") && memcmp(name + length - strlen(".dll"), ".dll", strlen(".dll")) == 0;
}

static bool search_folder(struct source_names *names, pid_t pid, const char *path)
{
	CLEANUP(closep) int root_fd = proc_open_root(pid);
	CLEANUP(closep) int path_fd = root_fd < 0 ? -1 : file_locate_in_root(root_fd, path, O_DIRECTORY);
	int fd = path_fd < 0 ? -1 : openat(path_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder) {
		closep(&fd);
		return false;
	}
	size_t count = 0;
	for (const struct dirent *entry; count < MAX_FILES && (entry = readdir(folder)); count++) {
		CLEANUP(freep) char *file_path = xasprintf("%s/%s", path, entry->d_name);
		CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
		if (is_assembly_name(entry->d_name, strlen(entry->d_name)) &&
		    assembly_file_open(root_fd, file_path, &file))
			source_names_search(names, &file.pe);
	}
	closedir(folder);
	return count < MAX_FILES;
}

static void search_bundle(struct source_names *names, pid_t pid)
{
	CLEANUP(closep) int fd = proc_open(pid, "exe", O_RDONLY);
	CLEANUP(bundle_free) struct bundle bundle = { 0 };
	if (fd < 0 || !bundle_read(fd, &bundle))
		return;
	struct bundle_walk walk = bundle_walk(&bundle);
	for (struct bundle_file bundled; walk.index < MAX_FILES && bundle_next(&walk, &bundled);) {
		CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
		if (is_assembly_name((const char *)bundled.path.pos, bundled.path.left) &&
		    assembly_file_open_bundled(fd, &bundled, &file))
			source_names_search(names, &file.pe);
	}
}

struct search_job {
	struct job job;
	struct buffer patterns;
	struct source_names names;
	bool is_whole;
};

static void run_search(struct job *base)
{
	struct search_job *job = (struct search_job *)base;
	job->names.patterns = &job->patterns;
	for (size_t i = 0; i < ARRAY_SIZE(framework_sources); i++)
		offer(&job->names, framework_sources[i], RANK_LIKELY);
	CLEANUP(freep) char *program = proc_read_link(base->owner, "exe");
	CLEANUP(buffer_free) struct buffer arguments = { 0 };
	if (!program || proc_read(base->owner, "cmdline", &arguments) < 0)
		return;
	CLEANUP(host_files_free) struct host_files files = dotnet_host_find_files(base->owner, program, &arguments);
	search_bundle(&job->names, base->owner);
	job->is_whole = search_folder(&job->names, base->owner, dirname(files.deps_file));
}

static void free_search(struct job *base)
{
	struct search_job *job = (struct search_job *)base;
	buffer_free(&job->patterns);
	source_names_free(&job->names);
}

char *span_filter_for_process(const struct provider_list *list, struct jobs *jobs, pid_t pid, bool *ret_is_cut)
{
	struct search_job job = { .job = { .run = run_search, .discard = free_search, .owner = pid } };
	const char *source;
	BUFFER_FOR_EACH_STRING(source, &list->span_sources)
		if (span_source_is_prefix(source))
			buffer_put(&job.patterns, source, strlen(source) + 1);
	*ret_is_cut = job.patterns.size;
	if (!job.patterns.size || !jobs_call(jobs, &job.job, sizeof(job)))
		return NULL;
	char *arguments =
		source_names_widen(&job.names, provider_list_find(list, PROVIDER_DIAGNOSTIC_SOURCE)->arguments,
				   provider_list_room(list), ret_is_cut);
	*ret_is_cut |= !job.is_whole;
	free_search(&job.job);
	return arguments;
}
