#include "annotate/objdump.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/wait.h>

#include "core/number.h"
#include "core/text.h"

#define READ_SIZE (64 * KIB)

#define X86_STYLES                                                                      \
	"att,intel,att-mnemonic,intel-mnemonic,suffix,x86-64,i386,i8086,amd64,intel64," \
	"addr64,addr32,addr16,data32,data16"

/* The styles are those of `objdump --help`. It ignores any other, so they are checked here. */
static const struct {
	const char *program, *styles;
} targets[ARCH_COUNT] = {
	[ARCH_X86] = { NULL, X86_STYLES },
	[ARCH_X86_64] = { "x86_64-linux-gnu-objdump", X86_STYLES },
	[ARCH_ARM64] = { "aarch64-linux-gnu-objdump", "aliases,no-aliases,notes,no-notes" },
	[ARCH_ARM] = { "arm-linux-gnueabihf-objdump",
		       "force-thumb,no-force-thumb,reg-names-raw,reg-names-gcc,reg-names-std,"
		       "reg-names-apcs,reg-names-atpcs,reg-names-special-atpcs" },
};

/* @rest has styles with commas between them, or is NULL. */
static struct error *check_styles(const char *rest, enum arch arch)
{
	const char *known = targets[arch].styles;

	for (size_t length; rest && known; rest = rest[length] ? rest + length + 1 : NULL) {
		length = strcspn(rest, ",");
		if (!length || !text_list_has(known, rest, length))
			return error_new(EINVAL,
					 "-M has no style '%.*s' for this code\nIts styles are %s.",
					 (int)length, rest, known);
	}
	return NULL;
}

/*
 * objdump reads the very file whose build id was checked, as its standard input. So no name from a
 * recording is among its arguments.
 */
static int spawn(const char *program, const struct objdump_request *request, int output, pid_t *pid)
{
	const char *thumb =
		strstr(program, "llvm") ? "--triple=thumbv7" : "--disassembler-options=force-thumb";
	char from[48], to[48];
	char *words[] = { (char *)program,
			  "-d",
			  request->is_thumb ? (char *)thumb : "-d",
			  "-z",
			  "-C",
			  "--no-show-raw-insn",
			  from,
			  to,
			  "/proc/self/fd/0",
			  request->style ? "-M" : NULL,
			  (char *)request->style,
			  NULL };
	posix_spawn_file_actions_t actions;
	int code = posix_spawn_file_actions_init(&actions);

	if (code)
		return code;
	snprintf(from, sizeof(from), "--start-address=0x%" PRIx64, request->start);
	snprintf(to, sizeof(to), "--stop-address=0x%" PRIx64, request->end);
	code = posix_spawn_file_actions_adddup2(&actions, request->image->fd, STDIN_FILENO);
	code = code ?: posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	code = code
		       ?: posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null",
							   O_WRONLY, 0);
	code = code ?: posix_spawnp(pid, program, &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

static void read_all(int fd, struct buffer *output)
{
	uint8_t *room;
	ssize_t size;

	while ((room = buffer_room(output, READ_SIZE)) &&
	       (size = TEMP_FAILURE_RETRY(read(fd, room, READ_SIZE))) > 0)
		output->size += size;
}

/* An instruction is "  4011a3:\tret". Addresses must rise, whatever a symbol's name holds. */
static bool parse(struct objdump_listing *listing, uint64_t start, uint64_t end)
{
	buffer_u8(&listing->output, '\0');
	for (char *rest = (char *)listing->output.bytes; rest && !listing->output.failed;) {
		char *line = strsep(&rest, "\n");
		const char *after = line + strspn(line, " ");
		struct objdump_line found;

		if (!number_take_hex(&after, &found.address) || *after != ':' ||
		    found.address < start || found.address >= end)
			continue;
		found.text = line + (after - line) + 1 + strspn(after + 1, " \t");
		start = found.address + 1;
		if (!vector_push(&listing->lines, found))
			return false;
	}
	return !listing->output.failed;
}

/* It is no failure that @program cannot be run, unless the user asked for it. */
static struct error *try_program(const char *program, const struct objdump_request *request,
				 struct objdump_listing *listing)
{
	int fds[2], code;
	pid_t pid;

	if (pipe2(fds, O_CLOEXEC))
		return error_system(errno, "cannot run %s", program);
	code = spawn(program, request, fds[1], &pid);
	close(fds[1]);
	listing->output.size = 0;
	read_all(fds[0], &listing->output);
	close(fds[0]);
	if (code)
		return request->program ? error_system(code, "cannot run %s", program) : NULL;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	TRY_ALLOC(parse(listing, request->start, request->end));
	return NULL;
}

struct error *objdump_run(const struct objdump_request *request, struct objdump_listing *listing)
{
	enum arch arch = request->image->arch;
	const char *programs[] = { targets[arch].program, "objdump", "llvm-objdump" };

	TRY(check_styles(request->style, arch));
	if (request->program)
		return try_program(request->program, request, listing);
	for (size_t i = 0; i < ARRAY_SIZE(programs) && !listing->lines.count; i++) {
		if (programs[i])
			TRY(try_program(programs[i], request, listing));
	}
	return NULL;
}

void objdump_listing_deinit(struct objdump_listing *listing)
{
	vector_deinit(&listing->lines);
	buffer_deinit(&listing->output);
}
