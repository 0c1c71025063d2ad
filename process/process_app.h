// The app that a process runs: its name, its command line, and which assemblies are its own.
#pragma once
#include "base/jobs.h"
#include "events/app_code.h"
#include "linux/dotnet_host.h"

struct process;

// A forked child shares its parent's.
struct app {
	unsigned references;
	bool is_dotnet;	    // When it was read. Otherwise no .deps.json was sought.
	char *name;	    // Of the assembly that `dotnet` runs; NULL for any other program.
	char *command_line; // NULL if it would say no more than the program does.
	struct sdk_tool tool;
	char *folder; // Where such a tool works on a project; or NULL.
	struct app_code code;
};

struct process_app {
	struct app *known; // NULL until it has been read.
	uint32_t version;  // Changes with it.
	unsigned attempts;
	job_id job;
};

// Starts reading it, if that is due. Returns the job that does so, or 0. It is cheap enough for each event.
job_id process_app_refresh(struct process *process);
void process_app_inherit(struct process_app *app, const struct process_app *parent);
void process_app_free(struct process_app *app);

// By what is known so far. `file` is an assembly's name or path.
enum assembly_role process_assembly_role(const struct process *process, const char *file);
// What to call the process: its app, or else its program without the folder.
const char *process_title(const struct process *process);
const char *process_program_name(const struct process *process);
