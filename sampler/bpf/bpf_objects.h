/*
 * The BPF objects of one sampler, which share their maps.
 *
 * Their programs have only the walkers that are needed (bpf/walkers.bpf.h). To add one, a thread
 * loads the programs that write samples again, with the same maps, and swaps them for the old ones.
 */
#pragma once

#include <pthread.h>

#include "core/error.h"
#include "core/vector.h"
#include "sampler/bpf/bpf_image.h"
#include "sampler/bpf/kernel_layout.h"

struct bpf_program;

struct opened_object {
	struct bpf_object *object;
	struct bpf_image image;
	int types_fd; /* the BTF by which it is relocated; or -1 */
};

/* The owner sets the first two, and leaves the rest zeros. */
struct bpf_objects {
	struct notes *notes;
	uint32_t walkers; /* a mask of those that are loaded, or being loaded */
	VECTOR(struct opened_object) opened;
	struct kernel_layout layout; /* empty if the kernel has BTF */
	pthread_t reloader;
	bool has_reloader;
};

/*
 * Opens a copy of @image, which @objects owns. Set its constants and choose its programs, and then
 * load it, before another is opened.
 */
MUST_CHECK struct error *bpf_objects_open(struct bpf_objects *objects, struct bpf_image image,
					  struct bpf_object **object);
MUST_CHECK struct error *bpf_object_load_chosen(struct bpf_object *object);
void bpf_objects_deinit(struct bpf_objects *objects);

/* The descriptor of the array through which @stub jumps to its writer. */
int bpf_object_writer_array(struct bpf_object *object, const struct bpf_program *stub);

/* Gives -1 if no object has such a map. */
int bpf_objects_map_fd(const struct bpf_objects *objects, const char *name);

/* Begins to load a walker, unless that has been done. No object may be opened after this. */
void bpf_objects_add_walker(struct bpf_objects *objects, uint32_t number);
