// Package cli tests the metad binary as people use it. Each script in testdata
// is a story, told against real daemon and compute processes on free ports.
//
// Scripts have testscript's own commands, and these:
//
//	metad ARGS...           run metad, which must exit with 0
//	fails CODE ARGS...      run metad, which must exit with CODE and give a hint
//	until REGEXP ARGS...    run metad again and again, until its output matches
//	json PATH VALUE         check the last output; * in PATH takes every item, length counts them
//	start NAME ARGS...      run metad in the background, with its output in NAME.log
//	await FILE REGEXP [VAR] wait until FILE matches, and set VAR to the first group
//	end NAME SIGNAL CODE    send a signal such as TERM, or none, and expect the exit code: -1 if a signal ends it
//	cluster [WORKER...]     start a daemon, and workers of parallelism 2 in turn
//	closedport VAR          set VAR to a loopback address at which nothing listens
//	counted INPUT OUTPUT    check that OUTPUT is the exact word count of INPUT
//	examples                check that every command's help has examples, and that their flags exist
//	certs NAME              write an authority's NAME-ca.pem, and its NAME.pem and NAME.key for 127.0.0.1
//	etcd NAME PASSWORD      start an etcd at $ETCD with those certificates, and the user metad
package cli
