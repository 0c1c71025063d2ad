// The switches in an application's environment and runtimeconfig.json that keep its events from us. Each function reads
// the process's files, and can block.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

// DOTNET_EnableDiagnostics=0 and the like: it has no socket, and connects to no port.
bool app_disables_diagnostics(pid_t pid);
// It waits at start-up for a ResumeRuntime on its own socket.
bool app_waits_on_socket(pid_t pid);
// It waits at start-up for the tool behind one of its DOTNET_DiagnosticPorts.
bool app_waits_on_port(pid_t pid);
// It was built with EventSourceSupport=false.
bool app_disables_event_sources(pid_t pid);
// It is a NativeAOT program, built with EventSourceSupport or without.
bool app_is_aot_with_events(pid_t pid);
bool app_is_aot_without_events(pid_t pid);
