#include "pipeline/unwind/code_pages.h"

#include "modules/jit/jit.h"
#include "modules/process_memory.h"

#define CODE_PAGE_SIZE SNAPSHOT_PAGE_SIZE

/* An expired copy is kept this long: a process may be gone before its last samples are unwound. */
#define KEEP_NS (2 * NS_PER_S)

struct code_page {
	uint32_t pid;
	uint32_t size; /* 0 if it could not be read */
	uint64_t address;
	struct code_page *next; /* with the same hash */
	uint64_t fetched_ns;
	bool has_expired;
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
	return process_memory_read(tid, page->address, page->bytes, CODE_PAGE_SIZE) ==
	       CODE_PAGE_SIZE;
}

/* Either thread may have exited since the sample. If both have, an older copy stays as it is. */
static void fetch(struct code_pages *pages, struct code_page *page)
{
	if (read_memory(pages->tid, page) || read_memory(pages->pid, page))
		page->size = CODE_PAGE_SIZE;
	if (page->size && !vector_push(&pages->fetched, page))
		page->size = 0;
	page->fetched_ns = pages->time_ns;
	page->has_expired = false;
}

static struct code_page *get(struct code_pages *pages, uint64_t address)
{
	struct code_page *page = find(pages, pages->pid, address);

	if (!pages->is_live || (page && !page->has_expired))
		return page;
	if (!page)
		page = add(pages, pages->pid, address);
	if (page)
		fetch(pages, page);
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

static bool find_in_jitdump(struct code_pages *pages, uint64_t address, struct eh_frame *found)
{
	const struct jit_code *code =
		has_current_log(pages) ? jit_find(pages->jit, address, pages->time_ns) : NULL;

	if (!code || !code->details || !code->details->eh_frame_size)
		return false;
	*found = (struct eh_frame){ code->details->eh_frame, code->details->eh_frame_size,
				    code->start + (code->size + 7) / 8 * 8 };
	return recorded_cfi_use(&pages->cfi, code->start, code->size, found);
}

static bool find_in_object(struct code_pages *pages, uint64_t address, struct eh_frame *found)
{
	const struct debug_function *function =
		jit_find_function(pages->jit, address, pages->time_ns);
	const struct object_cfi *cfi = function ? &function->object->cfi : NULL;
	const struct object_fde *fde = cfi ? object_cfi_find(cfi, address) : NULL;

	if (!fde)
		return false;
	*found = (struct eh_frame){ cfi->tables.bytes + fde->table_offset, fde->table_size };
	return recorded_cfi_use(&pages->cfi, fde->start, fde->size, found);
}

static bool find_eh_frame(struct code_source *source, uint64_t address, struct eh_frame *found)
{
	struct code_pages *pages = container_of(source, struct code_pages, source);

	return find_in_jitdump(pages, address, found) || find_in_object(pages, address, found) ||
	       recorded_cfi_find(&pages->cfi, pages->pid, address, pages->time_ns, found);
}

static size_t read_code(struct code_source *source, uint64_t address, void *to, size_t size)
{
	struct code_pages *pages = container_of(source, struct code_pages, source);
	size_t done = 0;

	while (done < size) {
		size_t offset = (address + done) % CODE_PAGE_SIZE;
		size_t piece = MIN(size - done, CODE_PAGE_SIZE - offset);
		const struct code_page *page = get(pages, address + done - offset);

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

/* Compilers fill unused memory with zeros, or on x86-64 with int3. */
bool code_pages_are_blank(const struct code_pages *pages, uint64_t address)
{
	size_t offset = MIN(address % CODE_PAGE_SIZE, CODE_PAGE_SIZE - sizeof(uint32_t));
	const struct code_page *page = find(pages, pages->pid, address - address % CODE_PAGE_SIZE);
	uint32_t word;

	if (!page || !page->size || page->has_expired)
		return false;
	memcpy(&word, page->bytes + offset, sizeof(word));
	return word == 0 || word == 0xcccccccc;
}

/* The part of some sampled code that is in one page. */
struct overlap {
	uint8_t *copy; /* NULL if the page could not be read */
	const uint8_t *sampled;
	size_t size;
};

static struct overlap overlap_at(struct code_pages *pages, const struct code_event *code,
				 size_t done)
{
	size_t offset = (code->address + done) % CODE_PAGE_SIZE;
	struct code_page *page = get(pages, code->address + done - offset);

	return (struct overlap){ page && page->size ? page->bytes + offset : NULL,
				 code->bytes + done,
				 MIN(code->size - done, CODE_PAGE_SIZE - offset) };
}

bool code_pages_match(struct code_pages *pages, const struct code_event *code)
{
	struct overlap part;

	for (size_t done = 0; done < code->size; done += part.size) {
		part = overlap_at(pages, code, done);
		if (part.copy && memcmp(part.copy, part.sampled, part.size) != 0)
			return false;
	}
	return true;
}

void code_pages_patch(struct code_pages *pages, const struct code_event *code)
{
	struct overlap part;

	for (size_t done = 0; done < code->size; done += part.size) {
		part = overlap_at(pages, code, done);
		if (part.copy)
			memcpy(part.copy, part.sampled, part.size);
	}
}

void code_pages_expire_range(struct code_pages *pages, uint64_t start, uint64_t end)
{
	for (uint64_t address = start; address < end; address += CODE_PAGE_SIZE) {
		struct code_page *page = find(pages, pages->pid, address);

		if (page)
			page->has_expired = true;
	}
}

void code_pages_init(struct code_pages *pages, bool is_live)
{
	*pages = (struct code_pages){ .source = { read_code, find_eh_frame }, .is_live = is_live };
}

void code_pages_deinit(struct code_pages *pages)
{
	pages->is_live = false;
	code_pages_expire(pages);
	vector_deinit(&pages->fetched);
	recorded_cfi_deinit(&pages->cfi);
}

void code_pages_expire(struct code_pages *pages)
{
	struct map kept = { 0 };

	map_for_each(slot, &pages->pages) {
		for (struct code_page *page = slot->pointer, *next; page; page = next) {
			next = page->next;
			page->next = map_get(&kept, slot->key);
			page->has_expired = true;
			if (!pages->is_live || page->fetched_ns + KEEP_NS < pages->time_ns ||
			    !map_set(&kept, slot->key, page))
				free(page);
		}
	}
	map_deinit(&pages->pages);
	pages->pages = kept;
	pages->fetched.count = 0;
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
	return code->cfi.size ? recorded_cfi_add(&pages->cfi, event) : NULL;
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
	return recorded_cfi_announce(&pages->cfi, pages->pid, time_ns, stage);
}
