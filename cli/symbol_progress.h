// Shows a search for debug files on standard error.
#pragma once
#include "fetch/observer.h"

struct fetch_observer symbol_progress_observer(void);
