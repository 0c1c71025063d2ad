// Attempts to connect, from the events of System.Net.Sockets.
#pragma once
#include "analysis/io_sums.h"

// Adds listeners, which the scan frees, if the trace has such events.
MUST_CHECK int io_listen_for_connections(struct io_sums *sums, struct trace_scan *scan, struct error *err);
// Appends "to 10.0.0.5:80" for the text of a SocketAddress, such as "InterNetwork:16:{0,80,10,0,0,5,0,0,0,0,0,0,0,0}".
// Any other text follows "to" as it is.
void socket_address_put_peer(struct buffer *out, const char *address);
