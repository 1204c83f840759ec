// Package engine is the reference compute node: a small stream processor, written against
// package compute alone. It runs the operators below, and any that a program adds: see Operator.
// A record is a key and a value, each any bytes. Unless a source or an operator gives it a key,
// its value is its key.
//
//	pass       forwards its input; the default
//	words      emits each run of bytes between ASCII white space
//	delay      forwards each record after being busy for each, such as 2ms, without using the CPU
//	count      emits each key, a tab, and how often it has come; needs hashed input, or one actor
//	sink       writes values as lines to *.out files under path, as their epochs commit
//	files      a source: the lines of each file under path; follow looks for new files,
//	           skip_missing passes over those that are deleted before they are read, and
//	           skip_lost goes on with those that change while they are read
//	sequence   a source: splits (1) splits of records (0: endless) numbers, modulo keys
//
// Every source takes a rate, in records a second for each actor.
//
// Results are exact through reschedules and failures, provided that all workers share
// StateDir or StateURL, and FilesRoot, and that an input file does not change once it is there.
// During a reschedule, only the records of vnodes that change worker wait for the commit.
package engine
