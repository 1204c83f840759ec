// Package upgrade brings a store to the format of this release, for a daemon or for a command.
//
//   - A store in a newer format is refused before anything is written, and before any election.
//   - A daemon cannot lead in an older format. So while a live daemon could not read the result,
//     newer ones do not stand for election, and the older ones go on leading.
//   - All the steps that are due land in one fenced, atomic write, and only if the result loads.
//   - An embedded store is backed up first, and engines keep the state that this backup needs.
package upgrade
