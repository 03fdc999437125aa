/*
 * What dwprof needs to know of a kind of interpreter, to show its functions among native frames.
 *
 * A runtime recognises its interpreter in a mapped file. The BPF programs are then told of each
 * process that has the file, and add the interpreter's calls to its samples. The runtime guides the
 * unwinder through its own frames, and says which calls each of them stands for.
 *
 * A new one is a folder here, a line in runtime.c, and a case in bpf/interpreter.bpf.h.
 */
#pragma once

#include "bpf/interpreter.h"
#include "core/catalog.h"
#include "core/event.h"
#include "modules/image.h"
#include "unwind/hook.h"

/* An interpreter in a file. It never changes, and lives as long as the image. */
struct interpreter {
	struct image_part part;
	const struct runtime *runtime;
	uint64_t file_offset;		       /* of its main loop */
	struct dwprof_interpreter description; /* without the address of that */
};

/* Reads the samples of one process. Each runtime embeds it. */
struct reader {
	struct unwind_hook hook; /* for the sample that was last begun */
};

/* A frame of an unwound stack, and the part of the stack's memory that is its own. */
struct native_frame {
	const struct frame *frame;
	uint64_t address;
	uint64_t stack_start;
	uint64_t stack_end; /* 0 if the caller was not found */
};

typedef VECTOR(struct frame *) frame_list;

struct runtime {
	const char *language;

	/* Leaves *@found alone if there is none. The code is ENOTSUP for an unknown build. */
	struct error *(*recognise)(const struct image *image, struct interpreter **found);

	/* Returns NULL without memory. */
	struct reader *(*new_reader)(const struct interpreter *interpreter, uint64_t code_address,
				     struct catalog *catalog);
	void (*free_reader)(struct reader *reader);

	/* Turns to a sample with a snapshot, which must last until its frames are expanded. */
	struct error *(*begin)(struct reader *reader, const struct event *event);

	/* Adds the calls that @native is running, if any, from the innermost out. */
	struct error *(*expand)(struct reader *reader, const struct native_frame *native,
				frame_list *frames);
};

/*
 * Gives the interpreter in @image, or NULL. It looks, and adds any note, only the first time. One
 * thread alone may call this, and it need not be the one that owns the image's other parts.
 */
MUST_CHECK struct error *runtime_find_interpreter(struct image *image, struct notes *notes,
						  const struct interpreter **interpreter);
