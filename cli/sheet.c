#include "cli/sheet.h"

#include "core/cleanup.h"
#include "core/text.h"

static void end_line(struct sheet *sheet, struct sheet_line line)
{
	line.start = sheet->ended;
	buffer_u8(&sheet->text, '\0');
	if (sheet->text.failed || !vector_push(&sheet->lines, line))
		sheet->text.failed = true;
	sheet->ended = sheet->text.size;
}

void sheet_end_line(struct sheet *sheet, double percent)
{
	end_line(sheet, (struct sheet_line){ .percent = percent });
}

void sheet_end_heading(struct sheet *sheet)
{
	end_line(sheet, (struct sheet_line){ .is_heading = true });
}

void sheet_add_text(struct sheet *sheet, const char *text)
{
	OWNED(free) char *copy = strdup(text);

	sheet->text.failed |= !copy;
	for (char *rest = copy; rest && *rest;) {
		text_escape(&sheet->text, strsep(&rest, "\n"));
		sheet_end_line(sheet, 0);
	}
}

void sheet_deinit(struct sheet *sheet)
{
	buffer_deinit(&sheet->text);
	vector_deinit(&sheet->lines);
}
