// The HTML around the page's data: its style and its script.
#pragma once
#include "base/buffer.h"

// The data is JSON, which the page holds deflated and in base64.
void page_document_write(const struct buffer *data, struct buffer *out);
