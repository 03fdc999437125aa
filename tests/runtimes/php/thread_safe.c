/*
 * A stand-in for a thread-safe PHP 8.2, which Debian does not build. It has the
 * engine's symbols and structs, and two threads that each wait in a function of their own.
 *
 * With -DENGINE it is only the engine, for a library; with -DPROGRAM, only what embeds that.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtimes/php/layouts.h"

#define VERSION php_versions[1]

void *run_function(void *name);

#ifndef PROGRAM
struct string {
	struct php_string head;
	char text[16];
};

struct entry {
	struct php_thread_entry head;
	char globals[2048];
};

unsigned module_entry[PHP_MODULE_ENTRY_SIZE / 4] = { PHP_MODULE_ENTRY_SIZE, 20220829 };
size_t executor_globals_offset = offsetof(struct entry, globals);

/* The entry is not the only pointer there. */
static __thread __attribute__((tls_model("initial-exec"))) void *volatile thread_data[3];

__attribute__((noipa)) void execute_ex(struct php_frame *frame)
{
	write(1, "\n", 1);
	pause();
}

__attribute__((noipa)) void zend_execute(struct php_frame *frame)
{
	execute_ex(frame);
	frame->function = 0;
}

static void put(void *object, size_t offset, const void *pointer)
{
	memcpy((char *)object + offset, &pointer, sizeof(pointer));
}

void *run_function(void *name)
{
	static __thread __attribute__((tls_model("initial-exec"))) struct php_frame frame;
	struct string file = { { 1, PHP_STRING_TYPE, 0, 6 }, "/a.php" };
	struct string text = { { 1, PHP_STRING_TYPE, 0, strlen(name) } };
	struct entry entry = { { 0, 1, pthread_self() } };
	char function[PHP_MAX_FUNCTION_SIZE] = { PHP_FUNCTION_USER };

	strcpy(text.text, name);
	put(function, offsetof(struct php_function, name), &text);
	put(function, VERSION.layout.function_file, &file);
	put((char *)&entry + executor_globals_offset, VERSION.layout.globals_frame, &frame);
	frame = (struct php_frame){ .function = (uintptr_t)function, .flags = PHP_FRAME_IS_TOP };
	thread_data[1] = &text;
	thread_data[2] = &entry;
	zend_execute(&frame);
	thread_data[1] = thread_data[2] = NULL;
	return NULL;
}
#endif

#ifndef ENGINE
int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run_function, "second");
	run_function("first");
}
#endif
