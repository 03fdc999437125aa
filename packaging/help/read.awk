# Reads the help of the dwprof at `program`, for the writers beside this file. C is a command's name,
# or "" for dwprof itself, and O is C and a number from 1.
#
#   version, command[1..commands], purpose[C], example[C]
#   usage[C], about[C], notes[C], examples[C]      text, with a newline after each line
#   options[C]                                     how many it has
#   group[O]                                       the heading before it, if any
#   letter[O], name[O], value[O], is_optional[O]   as in -o, --output[=FILE]
#   meaning[O]

function fail(message) {
	print "cannot read the help of " program ": " message > "/dev/stderr"
	exit 1
}

# A wide margin puts each paragraph on one line.
function invocation(words) {
	return "LC_ALL=C ARGP_HELP_FMT=rmargin=2000,no-dup-args-note '" program "' " words
}

function take(pattern,    taken) {
	if (!match($0, "^" pattern))
		return ""
	taken = substr($0, 1, RLENGTH)
	$0 = substr($0, RLENGTH + 1)
	return taken
}

function read_option(o) {
	take(" +")
	letter[o] = substr(take("-[A-Za-z]"), 2)
	take(", ")
	name[o] = substr(take("--[a-z0-9_-]+"), 3)
	is_optional[o] = take("\\[=?") != ""
	if (is_optional[o] || take("=") || (!name[o] && take(" ")))
		value[o] = take("[^ ]*")
	if (is_optional[o])
		sub(/\]$/, "", value[o])
	if (!take(" +"))
		fail("an option has an unknown form, before: " $0)
	meaning[o] = $0
}

function read_command(c,    from, in_examples) {
	from = invocation(c " --help")
	while ((from | getline) > 0) {
		if (in_examples) {
			examples[c] = examples[c] substr($0, 3) "\n"
		} else if (take("(Usage|  or): +")) {
			usage[c] = usage[c] $0 "\n"
		} else if (/^Examples?:$/) {
			in_examples = 1
		} else if (/^(  |      )-/) {
			read_option(c SUBSEP (++options[c]))
		} else if (/^ [^ ].*:$/) {
			group[c, options[c] + 1] = substr($0, 2, length($0) - 2)
		} else if (NF && options[c]) {
			notes[c] = notes[c] $0 "\n"
		} else if (NF) {
			about[c] = about[c] $0 "\n"
		}
	}
	if (close(from) || !options[c])
		fail(c " lists no options")
}

function read_overview(    from, c) {
	from = invocation("--help")
	while ((from | getline) > 0) {
		if (take("Usage: ")) {
			usage[""] = $0 "\n"
		} else if (take(" +\\$ ")) {
			example[c] = $0
		} else if (take("  ")) {
			command[++commands] = c = take("[a-z-]+")
			take(" +")
			purpose[c] = $0
		} else if (NF && !commands) {
			purpose[""] = $0
		}
	}
	if (close(from) || !commands)
		fail("it lists no commands")
}

# What a shell can offer for an option's value, by the word that the help has for it.
function value_kind(o) {
	if (value[o] ~ /^FILE/)
		return "file"
	if (value[o] ~ /^PID/)
		return "pid"
	if (value[o] ~ /^(DIR|PROGRAM|HOST)$/)
		return tolower(value[o])
	return value[o] ? "other" : ""
}

# The same for the words after the options.
function operand_kind(c) {
	return usage[c] ~ /COMMAND/ ? "command" : usage[c] ~ /OLD NEW/ ? "file" : ""
}

BEGIN {
	invocation("--version") | getline version
	read_overview()
	for (i = 1; i <= commands; i++)
		read_command(command[i])
}
