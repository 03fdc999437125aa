/*
 * A small JIT compiler that takes its steps from the command line. Its code is a function with a
 * frame pointer, NAME_outer, that calls one without a frame, NAME_leaf.
 *
 *   anon, memfd   make the code in new memory of that kind
 *   remap         move it with mremap(), which the kernel tells nobody
 *   map=NAME      append it to the perf map
 *   dump          start a jitdump file
 *   load=NAME     announce it there, with the leaf at line 7 of NAME.src
 *   move          copy it to new memory, and announce the move
 *   veil          make and announce code that hides its return address from all but its CFI
 *   run           run it for a while; "serve" prints the PID and runs it for good
 *   fork          go on in a child, and wait for that
 *   user=ID       become that user
 *
 * Then it works in linger(), and stays until its input ends, so that its code can still be read.
 */
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "program.h"

#define ROOM 65536
#define RUN_MS 80

extern const char outer[], leaf[], leaf_end[], veiled[], veiled_end[];

#ifdef __x86_64__
__asm__(".text; outer: push %rbp; mov %rsp,%rbp; call leaf; pop %rbp; ret\n"
	"leaf: dec %rdi; jnz leaf; ret; leaf_end:\n"
	"veiled: notq (%rsp); 1: dec %rdi; jnz 1b; notq (%rsp); ret; veiled_end:");
#define RETURN_COLUMN "\x10"
#define AT_ENTRY "\x0c\x07\x08\x90\x01" /* CFA = rsp + 8, and the return address is below it */
#define VEIL "\x44\x16\x10\x04\x77\x00\x06\x20" /* 4 bytes on, that is ~*rsp... */
#define UNVEIL "\x49\xd0\0\0\0\0\0"		/* ...for 9 bytes */
#else
__asm__(".text; outer: stp x29,x30,[sp,-16]!; mov x29,sp; bl leaf; ldp x29,x30,[sp],16; ret\n"
	"leaf: subs x0,x0,1; b.ne leaf; ret; leaf_end:\n"
	"veiled: mvn x30,x30; 1: subs x0,x0,1; b.ne 1b; mvn x30,x30; ret; veiled_end:");
#define RETURN_COLUMN "\x1e"
#define AT_ENTRY "\x0c\x1f\x00\x08\x1e"
#define VEIL "\x44\x16\x1e\x03\x8e\x00\x20\0"
#define UNVEIL "\x4c\xde\0\0\0\0\0"
#endif

#define LEAF_OFFSET ((uintptr_t)leaf - (uintptr_t)outer)
#define LEAF_SIZE ((uintptr_t)leaf_end - (uintptr_t)leaf)

static char *code;
static int dump;
static uint64_t next_index;

static struct {
	uint32_t type, size;
	uint64_t time_ns;
	char body[512];
} record;

static void check(int is_good)
{
	if (!is_good) {
		perror("jit");
		exit(1);
	}
}

static char *map_memory(int protection, int fd)
{
	char *memory = mmap(NULL, ROOM, protection,
			    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	check(memory != MAP_FAILED);
	return memory;
}

static void make_code(int fd, const char *start, const char *end)
{
	size_t size = (uintptr_t)end - (uintptr_t)start;

	if (fd < 0) {
		code = memcpy(map_memory(PROT_READ | PROT_WRITE | PROT_EXEC, -1), start, size);
	} else {
		check(ftruncate(fd, ROOM) == 0);
		code = map_memory(PROT_READ | PROT_EXEC, fd);
		memcpy(map_memory(PROT_READ | PROT_WRITE, fd), start, size);
	}
	__builtin___clear_cache(code, code + size);
}

static const char *map_path(void)
{
	static char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	return path;
}

/* An earlier process with this id may have left a map, and one of another user's is not trusted. */
static void remove_earlier_map(void)
{
	unlink(map_path());
}

static void append_to_map(const char *name)
{
	FILE *map = fopen(map_path(), "a");

	check(map != NULL);
	fprintf(map, "%lx %lx %s_outer\n", (uintptr_t)code, LEAF_OFFSET, name);
	fprintf(map, "%lx %lx %s_leaf\n", (uintptr_t)code + LEAF_OFFSET, LEAF_SIZE, name);
	fclose(map);
}

static void add(const void *bytes, size_t size)
{
	memcpy(record.body + record.size, bytes, size);
	record.size += size;
}

#define ADD(type, ...) add((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }))

static void send_record(uint32_t type)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	record.type = type;
	record.size += sizeof(record) - sizeof(record.body);
	record.time_ns = now.tv_sec * 1000000000ULL + now.tv_nsec;
	check(write(dump, &record, record.size) == record.size);
	record.size = 0;
}

static void start_dump(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	check(write(dump, header, sizeof(header)) == sizeof(header));
	check(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) != MAP_FAILED);
}

static void add_text(const char *start, const char *end)
{
	add(start, strlen(start));
	add(end, strlen(end) + 1);
}

static void send_load(const char *start, size_t size, const char *name, const char *suffix)
{
	ADD(uint32_t, getpid(), gettid());
	ADD(uint64_t, (uintptr_t)start, (uintptr_t)start, size, next_index);
	next_index++;
	add_text(name, suffix);
	add(start, size);
	send_record(0);
}

static void load(const char *name)
{
	send_load(code, LEAF_OFFSET, name, "_outer");
	ADD(uint64_t, (uintptr_t)code + LEAF_OFFSET, 1, (uintptr_t)code + LEAF_OFFSET);
	ADD(uint32_t, 7, 0);
	add_text(name, ".src");
	send_record(2);
	send_load(code + LEAF_OFFSET, LEAF_SIZE, name, "_leaf");
}

static void send_move(uintptr_t from, uintptr_t to, size_t size, uint64_t index)
{
	ADD(uint32_t, getpid(), gettid());
	ADD(uint64_t, to, from, to, size, index);
	send_record(1);
}

static void move(void)
{
	uintptr_t from = (uintptr_t)code;

	make_code(-1, outer, leaf_end);
	send_move(from, (uintptr_t)code, LEAF_OFFSET, next_index - 2);
	send_move(from + LEAF_OFFSET, (uintptr_t)code + LEAF_OFFSET, LEAF_SIZE, next_index - 1);
}

/* One CIE of 24 bytes and one FDE of 32, as if they followed the code, and then their end. */
static void veil(void)
{
	const int32_t size = (uintptr_t)veiled_end - (uintptr_t)veiled;

	make_code(-1, veiled, veiled_end);
	ADD(uint64_t, 60, 0, 0);
	ADD(int32_t, 20, 0);
	add("\1zR\0\1\x78" RETURN_COLUMN "\1\x1b" AT_ENTRY "\0\0", 16);
	ADD(int32_t, 28, 28, -(size + 7) / 8 * 8 - 32, size);
	add("\0" VEIL UNVEIL, 16);
	ADD(int32_t, 0);
	send_record(4);
	send_load(code, size, "veiled", "");
}

FRAME void run(void)
{
	for (long end = cpu_ms() + RUN_MS; cpu_ms() < end;)
		((void (*)(long))code)(1000000);
	clobber_frame_pointer();
}

FRAME void linger(void)
{
	burn(30);
	while (getchar() != EOF)
		continue;
}

static void go_on_in_child(void)
{
	int status;

	if (fork() == 0) {
		remove_earlier_map();
		return;
	}
	wait(&status);
	exit(status != 0);
}

INLINE void take_step(const char *step, const char *value)
{
	if (!strcmp(step, "anon"))
		make_code(-1, outer, leaf_end);
	else if (!strcmp(step, "memfd"))
		make_code(memfd_create("code", 0), outer, leaf_end);
	else if (!strcmp(step, "remap"))
		code = mremap(code, ROOM, ROOM, MREMAP_MAYMOVE | MREMAP_FIXED,
			      map_memory(PROT_NONE, -1));
	else if (!strcmp(step, "map"))
		append_to_map(value);
	else if (!strcmp(step, "dump"))
		start_dump();
	else if (!strcmp(step, "load"))
		load(value);
	else if (!strcmp(step, "move"))
		move();
	else if (!strcmp(step, "veil"))
		veil();
	else if (!strcmp(step, "fork"))
		go_on_in_child();
	else if (!strcmp(step, "user"))
		check(setuid(atoi(value)) == 0);
	else if (!strcmp(step, "run"))
		run();
	else
		for (ready();;)
			run();
}

int main(int argc, char **argv)
{
	remove_earlier_map();
	for (int i = 1; i < argc; i++) {
		char *value = argv[i];
		const char *step = strsep(&value, "=");

		take_step(step, value);
	}
	linger();
}
