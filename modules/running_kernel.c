#include "modules/running_kernel.h"

#include <elf.h>
#include <fcntl.h>

#include "core/cursor.h"
#include "core/text.h"

#define KERNEL_NOTES_PATH "/sys/kernel/notes"

/* The list is long and slow to make. Only per-CPU variables come before _text. */
#define MAX_SYMBOLS_BEFORE_TEXT 4096

struct build_id running_kernel_build(void)
{
	OWNED(close) int fd = open(KERNEL_NOTES_PATH, O_RDONLY | O_CLOEXEC);
	uint8_t bytes[4 * KIB];
	ssize_t size = fd < 0 ? 0 : read(fd, bytes, sizeof(bytes));
	struct cursor notes = cursor_over(bytes, MAX(size, 0));

	while (cursor_left(&notes)) {
		const void *owner, *contents;
		Elf64_Nhdr note;

		cursor_copy(&notes, &note, sizeof(note));
		owner = cursor_bytes(&notes, align_up(note.n_namesz, sizeof(Elf64_Word)));
		contents = cursor_bytes(&notes, align_up(note.n_descsz, sizeof(Elf64_Word)));
		if (owner && contents && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(owner, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			return build_id_from(contents, note.n_descsz);
	}
	return (struct build_id){ 0 };
}

static uint64_t find_text(void)
{
	OWNED(fclose) FILE *list = fopen("/proc/kallsyms", "re");
	char line[KIB];

	for (int i = 0; list && i < MAX_SYMBOLS_BEFORE_TEXT && fgets(line, sizeof(line), list);
	     i++) {
		if (text_ends_with(line, " _text\n"))
			return strtoull(line, NULL, 16);
	}
	return 0;
}

struct mapping_event running_kernel_mapping(void)
{
	uint64_t text = find_text();

	return (struct mapping_event){ .start = text ? text : KERNEL_HALF,
				       .end = UINT64_MAX,
				       .file_offset = text,
				       .path = MODULE_KERNEL,
				       .build_id = running_kernel_build(),
				       .kind = FRAME_KERNEL };
}
