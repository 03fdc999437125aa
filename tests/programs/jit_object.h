/* A JIT compiler's side of gdb's interface, with the fields that ART adds. */
#pragma once

#include <elf.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

struct jit_entry {
	struct jit_entry *volatile next, *volatile previous;
	const void *file;
	uint64_t size;
	uint64_t time_ns;
	volatile uint32_t lock; /* even while it is in the list */
};

struct jit_descriptor {
	uint32_t version;
	volatile uint32_t action;
	struct jit_entry *volatile relevant, *volatile first;
	char magic[8]; /* "Android1", "Android2", or else the rest is ignored */
	uint32_t flags, descriptor_size, entry_size;
	volatile uint32_t sequence;
	volatile uint64_t time_ns;
};

static inline uint64_t jit_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static inline void jit_end_action(struct jit_descriptor *list, struct jit_entry *entry, int action)
{
	list->relevant = entry;
	list->action = action;
	list->time_ns = jit_now_ns();
	list->sequence++;
}

static inline void jit_register(struct jit_descriptor *list, struct jit_entry *entry,
				const void *file, size_t size)
{
	*entry = (struct jit_entry){ list->first, NULL, file, size, jit_now_ns(), 2 };
	__sync_synchronize();
	list->sequence++;
	if (list->first)
		list->first->previous = entry;
	list->first = entry;
	jit_end_action(list, entry, 1);
}

static inline void jit_unregister(struct jit_descriptor *list, struct jit_entry *entry)
{
	list->sequence++;
	*(entry->previous ? &entry->previous->next : &list->first) = entry->next;
	if (entry->next)
		entry->next->previous = entry->previous;
	jit_end_action(list, entry, 2);
	entry->lock++;
	__sync_synchronize();
}

/* The CFI of a function that makes no frame: its CFA, and where its return address is. */
#ifdef __x86_64__
#define JIT_MACHINE EM_X86_64
#define JIT_CIE                                        \
	{                                              \
		1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1 \
	}
#else
#define JIT_MACHINE EM_AARCH64
#define JIT_CIE                                          \
	{                                                \
		1, 0, 4, 0x78, 30, 0x0c, 31, 0, 0x08, 30 \
	}
#endif

#define JIT_MAX_FUNCTIONS 2
#define JIT_NAME_SIZE 32
#define JIT_SECTION_NAMES "\0.text\0.symtab\0.strtab\0.debug_frame"

/* An ELF file as ART makes them. */
struct jit_object {
	Elf64_Ehdr header;
	Elf64_Shdr sections[5];
	Elf64_Sym symbols[1 + JIT_MAX_FUNCTIONS];
	struct {
		char sections[48];
		char functions[JIT_MAX_FUNCTIONS][JIT_NAME_SIZE];
	} names;
	struct {
		uint32_t length, id;
		uint8_t cie[16];
		struct {
			uint32_t length, cie;
			uint64_t start, size;
		} fdes[JIT_MAX_FUNCTIONS];
	} frames;
};

#define JIT_SECTION(name, type, member, ...)                                                    \
	{                                                                                       \
		name, type, .sh_offset = offsetof(struct jit_object, member),                   \
			    .sh_size = sizeof(((struct jit_object *)NULL)->member), __VA_ARGS__ \
	}

/* Describes @count functions of @size bytes each, one after the other. */
static inline void jit_describe(struct jit_object *object, uint64_t start, uint64_t size,
				const char *const *names, unsigned count)
{
	*object = (struct jit_object){
		.header = { { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    ET_DYN,
			    JIT_MACHINE,
			    EV_CURRENT,
			    .e_shoff = offsetof(struct jit_object, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 5,
			    .e_shstrndx = 3 },
		.sections = { { 0 },
			      { 1, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, start, 0, count * size },
			      JIT_SECTION(7, SHT_SYMTAB, symbols, .sh_link = 3,
					  .sh_entsize = sizeof(Elf64_Sym)),
			      JIT_SECTION(15, SHT_STRTAB, names),
			      JIT_SECTION(23, SHT_PROGBITS, frames) },
		.names.sections = JIT_SECTION_NAMES,
		.frames = { 20, UINT32_MAX, JIT_CIE },
	};
	for (unsigned i = 0; i < count; i++) {
		snprintf(object->names.functions[i], JIT_NAME_SIZE, "%s", names[i]);
		object->symbols[1 + i] =
			(Elf64_Sym){ object->names.functions[i] - object->names.sections,
				     ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
				     0,
				     1,
				     start + i * size,
				     size };
		object->frames.fdes[i].length = 20;
		object->frames.fdes[i].start = start + i * size;
		object->frames.fdes[i].size = size;
	}
}
