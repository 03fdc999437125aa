#include "pipeline/code_pages.h"

#include <sys/uio.h>

#include "modules/jit/jit.h"

#define CODE_PAGE_SIZE SNAPSHOT_PAGE_SIZE

struct code_page {
	uint32_t pid;
	uint32_t size; /* 0 if it could not be read */
	uint64_t address;
	struct code_page *next; /* with the same hash */
	uint8_t bytes[CODE_PAGE_SIZE];
};

static struct code_page *find(const struct code_pages *pages, uint32_t pid, uint64_t address)
{
	struct code_page *page = map_get(&pages->pages, hash_pair(address, pid));

	while (page && (page->pid != pid || page->address != address))
		page = page->next;
	return page;
}

static struct code_page *add(struct code_pages *pages, uint32_t pid, uint64_t address)
{
	OWNED(free) struct code_page *page = malloc(sizeof(*page));
	uint64_t hash = hash_pair(address, pid);

	if (!page)
		return NULL;
	*page = (struct code_page){ pid, 0, address, map_get(&pages->pages, hash) };
	return map_set(&pages->pages, hash, page) ? TAKE(page) : NULL;
}

static bool read_memory(uint32_t tid, struct code_page *page)
{
	const struct iovec to = { page->bytes, CODE_PAGE_SIZE };
	const struct iovec from = { (void *)page->address, CODE_PAGE_SIZE };

	return process_vm_readv((pid_t)tid, &to, 1, &from, 1, 0) == CODE_PAGE_SIZE;
}

/* Either thread may have exited since the sample. */
static struct code_page *fetch(struct code_pages *pages, uint64_t address)
{
	struct code_page *page = add(pages, pages->pid, address);

	if (page && (read_memory(pages->tid, page) || read_memory(pages->pid, page)) &&
	    vector_push(&pages->fetched, page))
		page->size = CODE_PAGE_SIZE;
	return page;
}

/* A file that lags may have only what was at an address before. */
static bool has_current_log(const struct code_pages *pages)
{
	return pages->jit && !(pages->is_live && jit_lags(pages->jit));
}

static size_t read_logged(const struct code_pages *pages, uint64_t address, void *to, size_t size)
{
	return has_current_log(pages) ? jit_read_code(pages->jit, address, pages->time_ns, to, size)
				      : 0;
}

static bool find_eh_frame(struct code_source *source, uint64_t address, struct eh_frame *found)
{
	const struct code_pages *pages = container_of(source, struct code_pages, source);
	const struct jit_code *code =
		has_current_log(pages) ? jit_find(pages->jit, address, pages->time_ns) : NULL;

	if (!code || !code->details || !code->details->eh_frame_size)
		return false;
	*found = (struct eh_frame){ code->details->eh_frame, code->details->eh_frame_size,
				    code->start + (code->size + 7) / 8 * 8 };
	return true;
}

static size_t read_code(struct code_source *source, uint64_t address, void *to, size_t size)
{
	struct code_pages *pages = container_of(source, struct code_pages, source);
	size_t done = 0;

	while (done < size) {
		size_t offset = (address + done) % CODE_PAGE_SIZE;
		size_t piece = MIN(size - done, CODE_PAGE_SIZE - offset);
		const struct code_page *page = find(pages, pages->pid, address + done - offset);

		if (!page && pages->is_live)
			page = fetch(pages, address + done - offset);
		if (page && page->size)
			memcpy((uint8_t *)to + done, page->bytes + offset, piece);
		else
			piece = read_logged(pages, address + done, (uint8_t *)to + done, piece);
		if (!piece)
			break;
		done += piece;
	}
	return done;
}

void code_pages_init(struct code_pages *pages, bool is_live)
{
	*pages = (struct code_pages){ .source = { read_code, find_eh_frame }, .is_live = is_live };
}

void code_pages_clear(struct code_pages *pages)
{
	map_for_each(slot, &pages->pages) {
		for (struct code_page *page = slot->pointer, *next; page; page = next) {
			next = page->next;
			free(page);
		}
	}
	map_deinit(&pages->pages);
	vector_deinit(&pages->fetched);
}

struct error *code_pages_add(struct code_pages *pages, const struct event *event)
{
	const struct code_event *code = &event->code;

	for (size_t done = 0; code->size - done >= CODE_PAGE_SIZE; done += CODE_PAGE_SIZE) {
		struct code_page *page = find(pages, event->pid, code->address + done);

		if (!page)
			page = add(pages, event->pid, code->address + done);
		TRY_ALLOC(page);
		memcpy(page->bytes, code->bytes + done, CODE_PAGE_SIZE);
		page->size = CODE_PAGE_SIZE;
	}
	return NULL;
}

struct error *code_pages_announce(struct code_pages *pages, uint64_t time_ns, struct stage *stage)
{
	while (pages->fetched.count) {
		const struct code_page *page = pages->fetched.items[--pages->fetched.count];
		struct event event = {
			.type = EVENT_CODE,
			.pid = page->pid,
			.tid = page->pid,
			.time_ns = time_ns,
			.code = { .address = page->address,
				  .bytes = page->bytes,
				  .size = page->size },
		};

		TRY(stage_pass(stage, &event));
	}
	return NULL;
}
