/* The two wire types of Protocol Buffers that pprof's messages use. */
#pragma once

#include "core/buffer.h"

enum protobuf_wire_type {
	PROTOBUF_VARINT = 0,
	PROTOBUF_BYTES = 2,
};

/* A field that is 0 need not be there. */
static inline void protobuf_number(struct buffer *to, unsigned field, uint64_t value)
{
	if (!value)
		return;
	buffer_varint(to, field << 3 | PROTOBUF_VARINT);
	buffer_varint(to, value);
}

/* Moves @contents, which is a string, a message or packed numbers, into a field. */
static inline void protobuf_nest(struct buffer *to, unsigned field, struct buffer *contents)
{
	buffer_varint(to, field << 3 | PROTOBUF_BYTES);
	buffer_varint(to, contents->size);
	buffer_add(to, contents->bytes, contents->size);
	to->failed |= contents->failed;
	contents->size = 0;
}
