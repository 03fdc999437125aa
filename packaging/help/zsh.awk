# Copies its input, dwprof.zsh.in, with the commands and their options filled in.

function quoted(text) {
	gsub(/'/, "'\"'\"'", text)
	return "'" text "'"
}

function escaped(text) {
	gsub(/[\[\]:\\]/, "\\\\&", text)
	return text
}

# The forms are those of _arguments, in zshcompsys(1). An option may be repeated.
function put_option(flag, o, required_form, optional_form,    spec) {
	spec = "*" flag (!value[o] ? "" : is_optional[o] ? optional_form : required_form)
	spec = spec "[" escaped(meaning[o]) "]"
	if (value[o])
		spec = spec (is_optional[o] ? "::" : ":") escaped(value[o]) ":" action[value_kind(o)]
	print "\t\t" quoted(spec)
}

function describe(c,    i) {
	print "\t" c ") specs=("
	for (i = 1; i <= options[c]; i++) {
		if (letter[c, i])
			put_option("-" letter[c, i], c SUBSEP i, "+", "-")
		if (name[c, i])
			put_option("--" name[c, i], c SUBSEP i, "=", "=-")
	}
	if (operand_kind(c))
		print "\t\t" quoted(operands[operand_kind(c)])
	print "\t) ;;"
}

BEGIN {
	action["file"] = "_files"
	action["dir"] = "_files -/"
	action["pid"] = "_sequence _pids"
	action["host"] = "_hosts"
	action["program"] = "_command_names -e"
	action["other"] = " "
	operands["file"] = "*:recording:_files"
	operands["command"] = "(-)*::command:_normal"
}

$1 == "@COMMANDS@" {
	for (i = 1; i <= commands; i++)
		print "\t" quoted(command[i] ":" purpose[command[i]])
	next
}

$1 == "@OPTIONS@" {
	for (i = 1; i <= commands; i++)
		describe(command[i])
	next
}

{
	print
}
