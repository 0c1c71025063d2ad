// Native memory: a sample of the blocks from malloc and mmap with their stacks, and when each of those is freed.
#pragma once
#include "record/sources/source.h"

source_factory native_source_create;
