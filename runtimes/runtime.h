/*
 * A runtime is a plug-in that shows the functions of one language implementation, such as LuaJIT,
 * among the native frames. It is a folder here, and a row of the table in runtime.c.
 *
 * Three types describe it, from the general to the particular:
 *
 *	struct runtime		 the plug-in's operations; a constant
 *	struct runtime_build	 the runtime as one ELF file has it, with that build's offsets
 *	struct runtime_instance	 that build in one process, with what has been learnt of the process
 *
 * Every file that a target maps is shown to recognise(), once. A process that maps a build gets an
 * instance of it (runtime_set.h), and may have several. If the runtime keeps its calls outside the
 * native stack, it has a walker.bpf.h, which adds them to each sample of that process. That BPF
 * code is loaded only once a target has the runtime: see bpf/walkers.bpf.h.
 *
 * For each sample, begin() comes first. While the stack is unwound, find_layout() gives the rules
 * for the runtime's frames. Then expand() puts the language's own frames in their place.
 *
 * An instance is asked only about the code that it claims: its build's range, and any generated
 * code that claims_generated() accepts. All else that it needs, it reads through memory.h, so that
 * a raw recording can be unwound again when the process has gone.
 */
#pragma once

#include "bpf/walker.h"
#include "core/catalog.h"
#include "core/cursor.h"
#include "core/event.h"
#include "modules/image.h"
#include "runtimes/language.h"
#include "runtimes/memory.h"
#include "unwind/extension.h"
#include "unwind/hook.h"
#include "unwind/unwound.h"

/* A runtime embeds this in a struct of its own. It never changes, and ends with its image. */
struct runtime_build {
	const struct runtime *runtime;
	/* The code that it claims begins here, and has the description's code_size. */
	uint64_t file_offset;
	struct walker_description description;
	struct runtime_build *next; /* in the same file */
};

struct runtime_instance {
	const struct runtime_build *build;
	struct image *image;	     /* held, since it owns the build */
	const struct module *module; /* that file, as frames name it */
	uint64_t code_address;	     /* where the process has the code that the build claims */
	void *state;		     /* the runtime's own. NULL at first, and after each flush */
};

/* A running process's mapping, which need not be executable. At first only @fd is set, to -1. */
struct data_mapping {
	int fd;		     /* of its file, or -1 */
	char *path;	     /* NULL if nothing is mapped there */
	uint64_t file_start; /* the address that the file's first byte would have */
};

static inline void data_mapping_deinit(struct data_mapping *mapping)
{
	close_cleanup(&mapping->fd);
	free(mapping->path);
}

/* All of it lasts until the sample's frames have been expanded. */
struct runtime_sample {
	uint64_t time_ns;
	const struct snapshot *snapshot;
	struct cursor calls; /* what the runtime's walker has found, if anything */
	struct runtime_memory *memory;
	struct catalog *catalog;
	const struct event *event; /* with the recorder's stack, if it is from a raw recording */
	/* For a live sample. It is slow, and a raw recording does not keep its answer. */
	struct error *(*find_mapping)(const struct event *event, uint64_t address,
				      struct data_mapping *found);
	uint32_t hidden_languages; /* a mask of those whose frames will not be expanded */
};

/* A frame of an unwound stack, and the part of the stack's memory that is its own. */
struct native_frame {
	struct frame *frame;
	uint64_t address;
	uint64_t stack_start;
	uint64_t stack_end; /* 0 if the caller was not found */
};

typedef VECTOR(struct frame *) frame_list;

struct runtime {
	/* What the unwinder must know of its code. One with no frames of its own has only this. */
	struct unwind_extension unwinding;

	/* Of the runtimes that share a language, only one can have a walker. */
	enum language_number language;

	/* Optional. How its library's name begins. A command that has it gets the walker early. */
	const char *library_name;

	/* It needs the running process to unwind a stack, so samples should not wait for long. */
	bool reads_process;
	/* Whether it finds most of its frames in a sample that the walker has not seen. */
	bool is_walker_optional;

	/*
	 * Leaves *@found alone if @image has none. The code is ENOTSUP for an unknown build. It may
	 * run on any thread, so it reads only with image_read() and @elf, a handle of its own.
	 */
	struct error *(*recognise)(const struct image *image, Elf *elf,
				   struct runtime_build **found);
	void (*free_build)(struct runtime_build *build);

	/* Optional. Whether a file that a perf.data names is worth showing to recognise(). */
	bool (*is_own_file)(const char *path);

	/*
	 * Makes the instance's state if it has none, and makes @sample the current one. The state
	 * may point to frames and modules: it is freed before the catalog frees any.
	 */
	struct error *(*begin)(struct runtime_instance *instance,
			       const struct runtime_sample *sample);
	void (*free_state)(void *state);

	/* Optional. Whether the generated code at @address may be this instance's. */
	bool (*claims_generated)(const void *state, uint64_t address);

	/* Optional. As in struct unwind_hook, for code that it claims. */
	bool (*knows_code)(const void *state, uint64_t address);

	/* Optional. As in struct unwind_hook. If it declines, the next instance is asked. */
	enum hook_answer (*find_layout)(void *state, const struct hook_frame *frame,
					unsigned attempt, struct frame_layout *layout);
	bool defers_rules; /* as in struct unwind_hook */

	/*
	 * Optional. Whether the frame @record belongs to one of its functions, with a frame that
	 * begins at @stack_pointer. The return addresses into it and out of it are then believed,
	 * even if they follow no call. In generated code, it is left by its frame pointer, without
	 * any analysis.
	 */
	bool (*owns_record)(const void *state, uint64_t stack_pointer, uint64_t record);

	/* Optional. Sees all of the native stack, before the first of its frames is expanded. */
	struct error *(*survey)(void *state, const struct unwound *native);

	/*
	 * Adds the frames that @native stands for, from the innermost out, each with its language
	 * and name: the calls that an interpreter runs, or the functions in generated code. If it
	 * adds none, @native stays. To keep it beside them, for `script`, add it last.
	 */
	struct error *(*expand)(void *state, const struct native_frame *native, frame_list *frames);

	/*
	 * Optional. Says whether a native @frame, of any process, is this runtime's machinery. It
	 * is asked once, when the frame has been named, if it can be: @frame->symbol or its name
	 * may be NULL. @build is NULL unless the frame is in the file that has it, and that file is
	 * at hand.
	 */
	enum machinery (*find_machinery)(const struct runtime_build *build,
					 const struct frame *frame);

	/*
	 * Optional, and asked at the same time. If @frame is in a function of the language that was
	 * compiled to native code, sets *@own to the frame, with that language, to show in its
	 * place.
	 */
	struct error *(*translate)(struct catalog *catalog, struct frame *frame,
				   struct frame **own);
};

/* The rows of the table, from 0; NULL after the last. */
const struct runtime *runtime_at(size_t index);

/* Whether is_own_file() of any row says so. */
bool runtime_owns_file(const char *path);

/* Those of all the rows, for unwinder_new(). */
struct unwind_extensions runtime_extensions(void);

/*
 * Gives the first of the builds in @image, or NULL. Only the first call for an image looks, and
 * adds notes about the languages that are not in the mask @hidden. Any thread may call it.
 */
MUST_CHECK struct error *runtime_find_builds(struct image *image, uint32_t hidden,
					     struct notes *notes,
					     const struct runtime_build **first);

/* Whether @mapping has the code that @build claims, and if so, where. */
bool runtime_build_locate(const struct runtime_build *build, const struct mapping_event *mapping,
			  uint64_t *code_address);
