# Writes dwprof.1, and a page for each command, into `folder`. The input is the body of dwprof.1.

function put(line) {
	print line > page
}

# Hyphens and quotes must stay those of the keyboard, so that they can be searched for and pasted.
function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/`/, "\\(ga", text)
	gsub(/\^/, "\\(ha", text)
	gsub(/~/, "\\(ti", text)
	return "\\&" text
}

function bold(text) {
	return "\\fB" roff(text) "\\fR"
}

function put_lines(text, separator,    lines, count, i) {
	count = split(text, lines, "\n") - 1
	for (i = 1; i <= count; i++)
		put((i > 1 ? separator : "") roff(lines[i]))
}

function begin_page(title, c,    summary) {
	page = folder "/" title ".1"
	summary = tolower(substr(purpose[c], 1, 1)) substr(purpose[c], 2)
	sub(/\.$/, "", summary)
	put(".TH " toupper(title) " 1 " date " \"" version "\" \"dwprof manual\"")
	put(".nh\n.ad l\n.SH NAME\n" title " \\- " summary "\n.SH SYNOPSIS")
	put_lines(usage[c], ".br\n")
}

function spelling(o,    text) {
	text = letter[o] ? bold("-" letter[o]) : ""
	if (name[o])
		text = text (text ? ", " : "") bold("--" name[o])
	if (!value[o])
		return text
	text = text (is_optional[o] ? "[" : "") (name[o] ? "=" : is_optional[o] ? "" : " ")
	return text "\\fI" roff(value[o]) "\\fR" (is_optional[o] ? "]" : "")
}

function write_command(c,    i) {
	begin_page("dwprof-" c, c)
	put(".SH DESCRIPTION")
	put_lines(about[c] notes[c], ".PP\n")
	put(".SH OPTIONS")
	for (i = 1; i <= options[c]; i++) {
		if (group[c, i])
			put(".SS " roff(group[c, i]))
		else if (name[c, i] == "help" && i > 4)
			put(".SS Help")
		put(".TP\n" spelling(c SUBSEP i) "\n" roff(meaning[c, i]))
	}
	put(".SH EXAMPLES\n.EX")
	put_lines(examples[c])
	put(".EE\n.SH SEE ALSO\n.BR dwprof (1)")
}

BEGIN {
	for (i = 1; i <= commands; i++)
		write_command(command[i])
	begin_page("dwprof", "")
}

$0 == "@COMMANDS@" {
	for (i = 1; i <= commands; i++) {
		put(".TP\n" bold("dwprof-" command[i]) "(1)\n" roff(purpose[command[i]] ":"))
		put(".EX\n" roff(example[command[i]]) "\n.EE")
	}
	next
}

{
	put($0)
}
