// The keeper's folder, which holds the gate and the socket of the port.
//
// COMMAND's environment names both files, and may be used again when the folder is gone and any user can make another
// of that name. So the files have random names, which other users cannot list.
#pragma once
#include <sys/un.h>

#include "base/error.h"

#define KEEPER_PATH_SIZE sizeof(((struct sockaddr_un *)0)->sun_path)

struct keeper_folder {
	char path[KEEPER_PATH_SIZE]; // "" while there is none.
	char gate_path[KEEPER_PATH_SIZE];
	char port_path[KEEPER_PATH_SIZE];
	char draft_path[KEEPER_PATH_SIZE]; // Where a file is prepared, and then renamed.
	int port_fd;			   // Listening, and non-blocking.
	pid_t sweeper_pid;
	int sweeper_fd;
};

// Also starts the sweeper, a process that removes the folder if the caller is killed. Only a wait with __WCLONE or
// __WALL sees that child.
MUST_CHECK int keeper_folder_create(struct keeper_folder *ret, struct error *err);
// Closes the port, removes the folder and ends the sweeper. Does nothing if there is no folder.
void keeper_folder_remove(struct keeper_folder *folder);
