// The header keys by which readers put several traces together. Their names and values are a contract with users.
#pragma once

// In every recording's trace.
#define KEY_MACHINE_NAME "MachineName"
#define KEY_BOOT_ID "BootId"
#define KEY_PID_NAMESPACE "PidNamespace"
#define KEY_RECORDING_ID "RecordingId"

// In the files of a series: those of --rotate, and the others that --keep or --on-file looks after.
#define KEY_SERIES "Series"
#define KEY_FILE_NUMBER "FileNumber"
#define KEY_START_UNIX_NS "StartUnixNs"
#define KEY_END_UNIX_NS "EndUnixNs" // While the file is written, the end that is planned.

#define SERIES_ROTATION "rotation"
#define SERIES_DUMPS "dumps"

// The Reason of RecordingEnded in all but the last file of a rotation.
#define REASON_ROTATED "the next file began"
