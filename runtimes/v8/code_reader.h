/* Finds the code at an address of the running process, and reads its tables. */
#pragma once

#include "runtimes/v8/code.h"

/* These leave *@found NULL if there is none. A code lasts as long as the heap's arena. */
MUST_CHECK struct error *v8_code_read_around(struct v8_code_reader *reader, uint64_t address,
					     struct v8_code **found);
MUST_CHECK struct error *v8_code_read_bytecode(struct v8_code_reader *reader, uint64_t bytecode,
					       struct v8_code **found);
void v8_code_reader_deinit(struct v8_code_reader *reader);

/* The function at @shared, if it now has @code or the bytecode of that; else NULL. */
MUST_CHECK struct error *v8_code_read_owner(struct v8_code_reader *reader,
					    const struct v8_code *code, uint64_t shared,
					    struct v8_function **owner);
