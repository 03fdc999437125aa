/* The names of Java methods. A method has one symbol, whether it is interpreted or compiled. */
#pragma once

#include "core/buffer.h"
#include "core/catalog.h"

/* The module of those symbols. Compiled code does not say which dex file it came from. */
#define METHOD_MODULE "[java]"

/*
 * The symbol for a @name as ART writes it: "a.B.run" or "void a.B.run(int)", in MUTF-8. Returns
 * NULL without memory.
 */
struct symbol *method_symbol(struct catalog *catalog, const char *name);

/* Adds @length bytes of MUTF-8 as UTF-8. What has no such form stays as it is. */
void method_add_text(struct buffer *to, const char *text, size_t length);
