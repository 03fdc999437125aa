#include "formats/tracepoint_guard.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* The kernel's own formats stay far below these. */
#define MAX_DEPTH 512
#define MAX_WIDTH 4096
#define MAX_PARSE_S 2

struct hit {
	struct tep_event *event;
	struct cursor payload;
};

static bool fields_fit(const struct tep_format_field *field)
{
	for (; field; field = field->next) {
		if ((unsigned)field->offset > TRACEPOINT_MAX_PAYLOAD_SIZE ||
		    (unsigned)field->size > TRACEPOINT_MAX_PAYLOAD_SIZE ||
		    ((field->flags & TEP_FIELD_IS_DYNAMIC) && field->size != sizeof(uint32_t)))
			return false;
	}
	return true;
}

static struct tep_event *parse(struct tep_handle *parser, const char *format)
{
	const struct tep_format_field *type;
	struct tep_event *event = NULL;

	if (tep_parse_format(parser, &event, format, strlen(format), "") || !event ||
	    !fields_fit(event->format.common_fields) || !fields_fit(event->format.fields))
		return NULL;
	type = tep_find_common_field(event, "common_type");
	if (!type || type->offset || type->size != sizeof(uint16_t))
		return NULL;
	return (unsigned)event->id <= UINT16_MAX ? event : NULL;
}

/* The child process. It writes a byte to @verdict if the format parses; a crash leaves no core. */
__attribute__((noreturn)) static void run_trial(struct tep_handle *parser, const char *format,
						int verdict)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT };
	bool is_good;

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		signal(faults[i], SIG_DFL);
	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CPU, &(struct rlimit){ MAX_PARSE_S, MAX_PARSE_S });
	if (verdict != STDERR_FILENO)
		close(STDERR_FILENO);
	is_good = parse(parser, format);
	tep_free(parser);
	_exit(!is_good || write(verdict, "", 1) != 1);
}

struct error *tracepoint_guard_parse(struct tep_handle *parser, const char *format,
				     struct tep_event **event)
{
	OWNED(close) int from_child = -1;
	OWNED(close) int to_parent = -1;
	bool is_good;
	int ends[2];
	pid_t child;
	char byte;

	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot make a pipe");
	from_child = ends[0];
	to_parent = ends[1];
	child = fork();
	if (child < 0)
		return error_system(errno, "cannot start a process to try its format");
	if (!child)
		run_trial(parser, format, to_parent);
	close_cleanup(&to_parent);
	is_good = TEMP_FAILURE_RETRY(read(from_child, &byte, 1)) == 1;
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	*event = is_good ? parse(parser, format) : NULL;
	return NULL;
}

static bool read_field(const struct hit *hit, const struct tep_format_field *field, uint64_t *value)
{
	struct cursor payload = hit->payload;

	if (!field || __builtin_popcount(field->size) != 1 || (size_t)field->size > sizeof(*value))
		return false;
	cursor_seek(&payload, field->offset);
	*value = cursor_uint(&payload, field->size);
	return !payload.failed;
}

static bool apply(const char *op, uint64_t left, uint64_t right, uint64_t *value)
{
	if (strcmp(op, "+") == 0)
		*value = left + right;
	else if (strcmp(op, "-") == 0)
		*value = left - right;
	else if (strcmp(op, "*") == 0)
		*value = left * right;
	else if (strcmp(op, "/") == 0 && right)
		*value = left / right;
	else if (strcmp(op, "<<") == 0 && right < 64)
		*value = left << right;
	else
		return false;
	return true;
}

/* What the library will make of a safe @arg, if it is as simple as lengths and divisors are. */
static bool foresee(const struct hit *hit, const struct tep_print_arg *arg, uint64_t *value)
{
	uint64_t left, right;

	switch (arg->type) {
	case TEP_PRINT_ATOM:
		*value = strtoull(arg->atom.atom, NULL, 0);
		return true;
	case TEP_PRINT_FIELD:
		return read_field(hit, tep_find_any_field(hit->event, arg->field.name), value);
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		if (!read_field(hit, arg->dynarray.field, &left))
			return false;
		*value = left >> 16;
		return (left & UINT16_MAX) + *value <= hit->payload.size;
	case TEP_PRINT_TYPE:
		return foresee(hit, arg->typecast.item, value) &&
		       *value <= (strcmp(arg->typecast.type, "int") ? UINT8_MAX : INT32_MAX);
	case TEP_PRINT_OP:
		return foresee(hit, arg->op.left, &left) && foresee(hit, arg->op.right, &right) &&
		       apply(arg->op.op, left, right, value);
	default:
		return false;
	}
}

static bool is_within(const struct hit *hit, const struct tep_print_arg *arg, uint64_t least,
		      uint64_t most)
{
	uint64_t value;

	return foresee(hit, arg, &value) && value >= least && value <= most;
}

static bool is_safe(const struct hit *hit, const struct tep_print_arg *arg, unsigned depth);

static bool is_safe_op(const struct hit *hit, const struct tep_print_arg_op *op, unsigned depth)
{
	if (!op->op || !is_safe(hit, op->left, depth) || !is_safe(hit, op->right, depth))
		return false;
	switch (op->op[0]) {
	case '/':
	case '%':
		return is_within(hit, op->right, 1, UINT64_MAX);
	case '[':
		return is_within(hit, op->right, 0, hit->payload.size / sizeof(uint16_t));
	case '?':
		return op->right->type == TEP_PRINT_OP;
	default:
		return true;
	}
}

static bool is_safe_array(const struct hit *hit, const struct tep_print_arg *array,
			  const struct tep_print_arg *count, uint64_t item_size, unsigned depth)
{
	return is_safe(hit, array, depth) && is_safe(hit, count, depth) && item_size &&
	       (array->type == TEP_PRINT_FIELD || array->type == TEP_PRINT_DYNAMIC_ARRAY) &&
	       is_within(hit, count, 0, hit->payload.size / item_size);
}

static bool has_names(const struct tep_print_flag_sym *name)
{
	while (name && name->value && name->str)
		name = name->next;
	return !name;
}

static bool is_dynamic(const struct tep_format_field *field)
{
	return field && field->size == sizeof(uint32_t);
}

/* A field without a size is the rest of the payload. */
static bool is_safe_field(const struct hit *hit, const char *name)
{
	const struct tep_format_field *field = name ? tep_find_any_field(hit->event, name) : NULL;

	return name && (!field || field->size || (size_t)field->offset <= hit->payload.size);
}

static bool is_safe(const struct hit *hit, const struct tep_print_arg *arg, unsigned depth)
{
	uint64_t size;

	if (!arg || ++depth > MAX_DEPTH)
		return false;
	switch (arg->type) {
	case TEP_PRINT_NULL:
		return true;
	case TEP_PRINT_ATOM:
		return arg->atom.atom;
	case TEP_PRINT_FIELD:
		return is_safe_field(hit, arg->field.name);
	case TEP_PRINT_STRING:
		return is_dynamic(tep_find_any_field(hit->event, arg->string.string));
	case TEP_PRINT_DYNAMIC_ARRAY:
		return is_dynamic(arg->dynarray.field);
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		/* For a __rel_loc field the library adds to an offset through a null pointer. */
		return is_dynamic(arg->dynarray.field) &&
		       !(arg->dynarray.field->flags & TEP_FIELD_IS_RELATIVE);
	case TEP_PRINT_TYPE:
		return arg->typecast.type && is_safe(hit, arg->typecast.item, depth);
	case TEP_PRINT_FLAGS:
		return has_names(arg->flags.flags) && is_safe(hit, arg->flags.field, depth);
	case TEP_PRINT_SYMBOL:
		return has_names(arg->symbol.symbols) && is_safe(hit, arg->symbol.field, depth);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return is_safe_array(hit, arg->hex.field, arg->hex.size, 1, depth);
	case TEP_PRINT_INT_ARRAY:
		return is_safe(hit, arg->int_array.el_size, depth) &&
		       foresee(hit, arg->int_array.el_size, &size) &&
		       is_safe_array(hit, arg->int_array.field, arg->int_array.count, size, depth);
	case TEP_PRINT_OP:
		return is_safe_op(hit, &arg->op, depth);
	case TEP_PRINT_BITMASK:
	case TEP_PRINT_CPUMASK:
		return is_dynamic(tep_find_any_field(hit->event, arg->bitmask.bitmask));
	default:
		return false;
	}
}

/* Moves past a width or a precision. One that is a star takes an argument. */
static bool take_width(const struct hit *hit, const char **text, const struct tep_print_arg **arg,
		       unsigned *stars)
{
	const struct tep_print_arg *width = *arg;

	if (isdigit((unsigned char)**text))
		return strtoull(*text, (char **)text, 10) <= MAX_WIDTH;
	if (**text != '*')
		return true;
	if (!width || ++*stars > 1)
		return false;
	++*text;
	*arg = width->next;
	return is_within(hit, width, 0, MAX(MAX_WIDTH, hit->payload.size));
}

/* The library hands each conversion to printf(3) much as it is. */
static bool has_safe_conversions(const struct hit *hit)
{
	const struct tep_print_arg *arg = hit->event->print_fmt.args;
	const char *text = hit->event->print_fmt.format;

	while (text && (text = strpbrk(text, "%\\"))) {
		unsigned stars = 0;

		if (text[0] == '\\' || text[1] == '%') {
			text += text[1] ? 2 : 1;
			continue;
		}
		text += 1 + strspn(text + 1, "-+ #0");
		if (!take_width(hit, &text, &arg, &stars))
			return false;
		text += *text == '.';
		if (!take_width(hit, &text, &arg, &stars))
			return false;
		if (*text != 's')
			text += strspn(text, "hlLzZ");
		if (!arg || !*text || !strchr(text[-1] == 'l' ? "diouxX" : "cdiouxXps", *text))
			return false;
		arg = arg->next;
	}
	return true;
}

bool tracepoint_guard_allows(struct tep_event *event, struct cursor payload)
{
	const struct hit hit = { event, payload };

	for (const struct tep_print_arg *arg = event->print_fmt.args; arg; arg = arg->next) {
		if (!is_safe(&hit, arg, 0))
			return false;
	}
	return has_safe_conversions(&hit);
}
