// The entries and exits of the functions that --calls names.
#pragma once
#include "record/sources/source.h"

source_factory call_source_create;
