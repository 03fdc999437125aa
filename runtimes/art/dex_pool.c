#include "runtimes/art/dex_pool.h"

#include <fcntl.h>

#include "modules/file.h"

struct pooled_dex {
	struct dex dex;
	dev_t device;
	ino_t inode;
	unsigned references;
	struct pooled_dex *next;
};

/* Owns the descriptor or the memory of @made. */
static struct error *add(struct dex_pool *pool, struct pooled_dex made, struct dex **dex)
{
	struct error *error = dex_index(&made.dex);
	struct pooled_dex *pooled = error ? NULL : malloc(sizeof(*pooled));

	if (!pooled) {
		dex_deinit(&made.dex);
		return error ?: error_no_memory();
	}
	*pooled = made;
	pooled->references = 1;
	pooled->next = pool->first;
	pool->first = pooled;
	*dex = &pool->first->dex;
	return NULL;
}

static bool has_header(int fd, uint64_t file_offset, const struct dex_header *header)
{
	uint8_t bytes[DEX_HEADER_SIZE];
	size_t size = file_read_at(fd, file_offset + header->offset, bytes, sizeof(bytes));

	return hash_bytes(bytes, size) == header->hash;
}

struct error *dex_pool_open(struct dex_pool *pool, int fd, uint64_t file_offset,
			    const struct dex_header *header, struct dex **dex)
{
	struct pooled_dex made = { { *header, .file_offset = file_offset } };
	struct stat status;

	*dex = NULL;
	if (fstat(fd, &status) || !has_header(fd, file_offset, header))
		return NULL;
	for (struct pooled_dex *each = pool->first; each; each = each->next) {
		if (each->inode == status.st_ino && each->device == status.st_dev &&
		    each->dex.file_offset == file_offset && each->dex.header.hash == header->hash) {
			each->references++;
			*dex = &each->dex;
			return NULL;
		}
	}
	made.device = status.st_dev;
	made.inode = status.st_ino;
	made.dex.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return made.dex.fd < 0 ? NULL : add(pool, made, dex);
}

struct error *dex_pool_adopt(struct dex_pool *pool, uint8_t *memory,
			     const struct dex_header *header, struct dex **dex)
{
	return add(pool, (struct pooled_dex){ { *header, -1, memory } }, dex);
}

void dex_pool_release(struct dex_pool *pool, struct dex *dex)
{
	struct pooled_dex **link = &pool->first, *pooled;

	if (!dex)
		return;
	pooled = container_of(dex, struct pooled_dex, dex);
	if (--pooled->references)
		return;
	while (*link != pooled)
		link = &(*link)->next;
	*link = pooled->next;
	dex_deinit(dex);
	free(pooled);
}
