// Package durable has the few file operations that state and output need to outlast a
// crash of the machine. A new file is durable once both it and its folder are synced.
// All paths are within an os.Root, which neither ".." nor a link can leave.
package durable
