// I/O on files and sockets: totals by target, and a sample of the operations with their stacks.
#pragma once
#include "record/sources/source.h"

source_factory io_source_create;
