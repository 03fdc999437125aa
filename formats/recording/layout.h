/* The numbers that a recording's writer and reader share. docs/format.md says what they mean. */
#pragma once

#include "core/base.h"

/* A skippable zstd frame of eight bytes (RFC 8878, 3.1.2). The last two are the version. */
#define RECORDING_SIGNATURE "\x5d\x2a\x4d\x18\x08\0\0\0DWPROF"
#define RECORDING_SIGNATURE_SIZE (sizeof(RECORDING_SIGNATURE) - 1)

#define CHUNK_MAX_SIZE (32 * MIB) /* decompressed */
#define CHUNK_MAX_WINDOW_LOG 23
#define RECORD_MAX_SIZE (16 * MIB)
#define RECORD_MAX_TEXT (64 * KIB - 1)
#define RECORD_MAX_LINES 1024	       /* of one frame */
#define SPAN_MAX_DEFINITIONS (1 << 22) /* of each kind, between two restarts */

enum record_type {
	RECORD_CHUNK = 1,
	RECORD_RESUME,

	RECORD_STRING = 8,
	RECORD_MODULE,
	RECORD_THREAD,
	RECORD_SYMBOL,
	RECORD_FRAME,
	RECORD_CHAIN,

	RECORD_HEADER = 32,
	RECORD_TRIGGER,
	RECORD_SAMPLE,
	RECORD_MAPPING,
	RECORD_CODE,
	RECORD_FORK,
	RECORD_EXEC,
	RECORD_COMM,
	RECORD_EXIT,
	RECORD_LOSS,
	RECORD_NAME,
	RECORD_END,
	RECORD_SWITCH,
};

enum chunk_flag {
	CHUNK_RESTARTS = 1 << 0,
};

/* Which fields a sample has. Those that change most often fit the first byte. */
enum sample_flag {
	SAMPLE_HAS_THREAD = 1 << 0,
	SAMPLE_HAS_CHAIN = 1 << 1,
	SAMPLE_HAS_CPU = 1 << 2,
	SAMPLE_HAS_TRIGGER = 1 << 3,
	SAMPLE_HAS_PERIOD = 1 << 4,
	SAMPLE_HAS_END = 1 << 5,
	SAMPLE_HAS_PAYLOAD = 1 << 6,
	SAMPLE_HAS_ADDRESSES = 1 << 7,
	SAMPLE_HAS_SNAPSHOT = 1 << 8,
	SAMPLE_HAS_WAIT_STATE = 1 << 9,
	SAMPLE_HAS_RUNTIME_DATA = 1 << 10,
	SAMPLE_HAS_LENGTH = 1 << 11,
	SAMPLE_HAS_LOCK = 1 << 12,
};

/* A frame's traits are one number. */
#define TRAITS_FIELD_MASK 7
#define TRAITS_METHOD_SHIFT 3
#define TRAITS_IS_RETURN (1 << 6)
#define TRAITS_LANGUAGE_SHIFT 7
#define TRAITS_MACHINERY_SHIFT 12
#define TRAITS_MACHINERY_MASK 3
#define TRAITS_DEFAULT_LANGUAGE 1 /* Lua: that of an interpreted frame which gives none */

/* How a chain names each frame. */
enum step_code {
	STEP_NUMBER,	   /* its number follows */
	STEP_NEXT,	   /* the frame after the highest that a chain has named */
	STEP_FIRST_CALLEE, /* and up: a frame that has followed this caller before */
};

/* The first use of any definition is the same byte, REFERENCE_NEXT, which compresses well. */
enum reference_code {
	REFERENCE_NONE,
	REFERENCE_NEXT, /* the one after the highest so far; a larger code is the number plus one */
};

/* The highest numbers so far in the names of one type of record. */
struct name_references {
	uint32_t symbol;
	uint32_t file;
};

/* What the fields of the next event are relative to. */
struct event_context {
	uint64_t time_ns;
	uint32_t pid;
	uint32_t thread;
	uint32_t trigger;
	uint32_t named_frame;
	uint64_t mapping_start;
	struct name_references names;
};
