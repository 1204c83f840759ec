// Package specfile reads job and plan files as people save them, and writes job files.
//
// A file is YAML or JSON, with any number of documents (or of JSON values), in
// UTF-8 or UTF-16, with or without a byte-order mark, and with any line ends.
// A number may be quoted, and a keyword spelt NO_SHUFFLE or no-shuffle. What
// could be read in two ways is refused, not guessed, and so is a value that
// was left blank.
//
// Every error gives the file and the line, and an unknown name comes with the
// nearest known one. A file may have 80 MiB (128 with its aliases written out)
// and a million lines, commas and brackets, and be nested 100 deep.
//
// The package checks form only. Whether a graph, a name or a count makes sense
// is for the daemon to say.
package specfile
